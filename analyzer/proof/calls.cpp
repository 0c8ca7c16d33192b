// Calls of anything, and how arguments reach the project's own functions.

#include "proof/program.h"

#include <algorithm>

namespace oomlint::proof {
namespace {

using ir::Spread;
using ir::VariableKind;

Arguments joined(Arguments first, const Arguments &rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

} // namespace

void Program::call(At at, Node callee, const Arguments &arguments, Node result) {
  graph_.watch(callee, [=, this](AtomId atom) { callAtom(at, atom, arguments, result); });
}

void Program::callAtom(At at, AtomId callee, const Arguments &arguments, Node result) {
  const Atom &atom = atoms_[callee];
  switch (atom.sort) {
  case Sort::Function: callFunction(at, callee, kAbsent, arguments, result); break;
  case Sort::Method: callFunction(at, atom.target, atom.owner, arguments, result); break;
  case Sort::Partial:
    call(at, atom.arguments[0].node,
         joined({atom.arguments.begin() + 1, atom.arguments.end()}, arguments), result);
    break;
  case Sort::Class: add(result, construct(at, callee, arguments)); break;
  case Sort::Instance: {
    const Node method = graph_.node();
    loadFromObject(at, callee, ir::protocol::kCall, method, [=, this](AtomId base) {
      if (behaviourOf(atoms_[base].name)->does == Action::NetworkBase)
        callNetwork(at, callee, arguments, result);
    });
    call(at, method, arguments, result);
    break;
  }
  case Sort::Layer: callNetwork(at, callee, arguments, result); break;
  case Sort::Library: {
    const Behaviour *known = behaviourOf(atom.name);
    callLibrary({at, atom.name, known ? *known : Behaviour{}, arguments, result});
    break;
  }
  case Sort::Data:
    if (atom.behaviour.does == Action::Scope || atom.behaviour.does == Action::Autocast) {
      // It decorates a function.
      for (const Argument &each : arguments) {
        graph_.copy(each.node, result);
        if (atom.behaviour.does == Action::Autocast)
          graph_.watch(each.node, [this](AtomId function) {
            if (atoms_[function].function) autocasting_.insert(atoms_[function].function);
          });
      }
    } else {
      callLibrary({at, atom.name, {Action::Holds}, arguments, result});
    }
    break;
  default:
    if (!isPlain(atom.sort) && !isTensor(atom.sort))
      callUnknown(at, joined({{holding(callee)}}, arguments), result);
  }
}

void Program::callFunction(At at, AtomId function, AtomId self, const Arguments &arguments,
                           Node result) {
  const ir::Instruction *site = at.in->body ? &(*at.in->body)[at.step] : nullptr;
  Activation *&callee = called_[{function, self, site, at.in->region}];
  if (!callee) {
    Activation *definer = atoms_[function].origin.in;
    callee = &newActivation({.unit = definer->unit,
                             .function = atoms_[function].function,
                             .outer = definer,
                             .callable = function,
                             .self = self,
                             .module = definer->module,
                             .region = at.in->region});
  }
  callee->callers.push_back(at);
  at.in->activities[at.step].callees.push_back(callee);
  passArguments(at, *callee, self == kAbsent ? arguments : joined({{holding(self)}}, arguments));
  if (callee->function->kind != ir::FunctionKind::Generator) {
    graph_.copy(callee->result, result);
    return;
  }
  const AtomId generator = make({callee}, Sort::Generator);
  atoms_[generator].activation = callee;
  add(result, generator);
}

void Program::passArguments(At at, Activation &callee, const Arguments &arguments) {
  std::vector<Node> placed;
  std::optional<Node> unplaced; // from a `*` on, any argument may land in any later parameter
  for (const Argument &each : arguments) {
    if (!each.keyword.empty() || each.spread == Spread::Keywords) continue;
    if (each.spread == Spread::Items && !unplaced) unplaced = graph_.node();
    if (unplaced)
      graph_.copy(each.isPositional() ? each.node : elementsOf(at, each.node), *unplaced);
    else
      placed.push_back(each.node);
  }
  std::size_t position = 0;
  for (const ir::Variable &variable : callee.function->variables) {
    if (variable.kind == VariableKind::Local) break;
    const Node parameter = callee.parameters.at(variable.name);
    if (variable.kind == VariableKind::ExtraItems) {
      const AtomId rest = container({&callee}, Shape::Tuple, callee.scope);
      add(parameter, rest);
      for (std::size_t index = 0; position < placed.size(); ++position, ++index)
        graph_.copy(placed[position], member(rest, Symbol(std::to_string(index))));
      if (unplaced) insert(rest, *unplaced);
    } else if (variable.kind == VariableKind::ExtraKeywords) {
      const AtomId rest = container({&callee}, Shape::Dict, callee.scope);
      add(parameter, rest);
      add(lazily(rest, &Atom::keys), Sort::Text);
      for (const Argument &each : arguments) {
        const auto named = callee.parameters.find(each.keyword);
        if (each.spread == Spread::Keywords) merge(at, rest, each.node);
        if (!each.keyword.empty() &&
            (named == callee.parameters.end() || named->second == parameter))
          graph_.copy(each.node, member(rest, each.keyword));
      }
    } else if (variable.kind == VariableKind::Parameter && position < placed.size()) {
      graph_.copy(placed[position++], parameter);
    } else if (const auto named = std::ranges::find(arguments, variable.name, &Argument::keyword);
               named != arguments.end()) {
      // A partial function and its call may both name it.
      for (const Argument &each : arguments)
        if (each.keyword == variable.name) graph_.copy(each.node, parameter);
    } else {
      if (unplaced && variable.kind == VariableKind::Parameter) graph_.copy(*unplaced, parameter);
      for (const Argument &each : arguments)
        if (each.spread == Spread::Keywords)
          loadItem(at, each.node, fresh(Sort::Text), variable.name, parameter);
      for (const Argument &fallback : atoms_[callee.callable].arguments)
        if (fallback.keyword == variable.name) graph_.copy(fallback.node, parameter);
    }
  }
}

void Program::callSpecial(At at, AtomId instance, Symbol name, const Arguments &arguments,
                          Node result) {
  const Node method = graph_.node();
  lookUp(
      atoms_[instance].owner, name, [=, this](AtomId found) { bind(at, found, instance, method); },
      [=, this](AtomId base) {
        if (sortOf(base) != Sort::Library || !behaviourOf(atoms_[base].name) ||
            (behaviourOf(atoms_[base].name)->does != Action::NetworkBase &&
             behaviourOf(atoms_[base].name)->does != Action::PlainBase))
          add(method, Sort::Unknown);
      });
  // Unknown code may have been given a subclass's instance in its place.
  graph_.watch(anywhere(instance), [=, this](AtomId stored) {
    if (sortOf(stored) == Sort::Unknown && atoms_[instance].isEscaped) add(method, Sort::Unknown);
  });
  call(at, method, arguments, result);
}

void Program::callMethod(At at, Node holder, Symbol name, const Arguments &arguments, Node result) {
  graph_.watch(holder,
               [=, this](AtomId atom) { callMethodOf(at, holder, atom, name, arguments, result); });
}

void Program::callMethodOf(At at, Node holder, AtomId id, Symbol name, const Arguments &arguments,
                           Node result) {
  const Sort sort = sortOf(id);
  const AtomId self = sort == Sort::Super ? atoms_[id].owner : id;
  const Argument receiver{sort <= Sort::Data ? holder : holding(self),
                          {},
                          Spread::No,
                          at.in->body ? operandsFrom(at, 0)[0].literal : std::nullopt};
  const LibraryCall library{at, name, {}, joined({receiver}, arguments), result, self};
  const auto apply = [=, this](Owner owner) {
    const Behaviour *known = behaviours_.method(owner, name);
    if (known) callLibrary({at, name, *known, library.arguments, result, self});
    return known != nullptr;
  };
  switch (sort) {
  case Sort::Unknown: {
    if (apply(Owner::Anything)) return;
    // A method that tensors have is taken to run no code of another kind, whatever it is called on.
    const Behaviour *known = behaviours_.method(Owner::Tensor, name);
    if (known && known->does == Action::Differentiates) apply(Owner::Tensor);
    if (!known) note(at, kRunsUnknownCode);
    for (const Argument &each : arguments) escape(each.node);
    add(result, known && known->gives == Result::Number ? makeData(at) : idOf(Sort::Unknown));
    return;
  }
  case Sort::Scalar:
  case Sort::Tensor:
    if (!apply(Owner::Tensor)) callUnknown(at, library.arguments, result);
    return;
  case Sort::Container:
    if (!apply(Owner::Container)) callUnknown(at, library.arguments, result);
    return;
  case Sort::Data: return callDataMethod(library);
  case Sort::Layer: return callMemberOfLayer(library);
  case Sort::Figure:
    iterate(at, holder, id, result);
    readArguments(library);
    return;
  case Sort::Class:
  case Sort::Instance:
  case Sort::Super: {
    const Node method = graph_.node();
    loadFromObject(at, id, name, method, [=, this](AtomId base) {
      const bool isNetwork = behaviourOf(atoms_[base].name)->does == Action::NetworkBase;
      if (isNetwork && sortOf(self) == Sort::Instance && apply(Owner::Network))
        add(method, Sort::None);
    });
    if (name == ir::protocol::kConstruct) add(method, Sort::None); // every object has one
    call(at, method, arguments, result);
    fallbacks_.emplace_back(method, [=, this] {
      if (graph_.atoms(result).empty()) callUnknown(at, library.arguments, result);
    });
    return;
  }
  case Sort::Module:
  case Sort::Library: {
    if (sort == Sort::Library && !behaviours_.knowsPackage(atoms_[id].name.view())) return;
    const Node function = graph_.node();
    loadAttribute(at, holding(id), name, function);
    return call(at, function, arguments, result);
  }
  default:
    if (sort != Sort::Iterator && !isPlain(sort)) return callUnknown(at, library.arguments, result);
    if (sort == Sort::None || apply(Owner::Anything)) return;
    // A string's or a progress bar's own.
    show(at, readArguments(library, 1));
    add(result, makeData(at));
  }
}

void Program::callDataMethod(const LibraryCall &call) {
  const Node stored = graph_.node();
  loadMember(call.receiver, call.name, stored);
  graph_.watch(stored, [=, this](AtomId atom) {
    if (sortOf(atom) != Sort::Data)
      callAtom(call.at, atom, {call.arguments.begin() + 1, call.arguments.end()}, call.result);
  });
  bool isKnown = false;
  for (const Owner owner : {Owner::Anything, Owner::Data, Owner::Tensor, Owner::Container}) {
    LibraryCall each = call;
    const Behaviour *known = behaviours_.method(owner, call.name);
    if (!known) continue;
    each.behaviour = *known;
    callLibrary(each);
    isKnown = true;
  }
  if (isKnown) return;
  LibraryCall other = call;
  other.behaviour = {Action::Holds};
  callLibrary(other);
  graph_.mark(call.arguments[0].node, kWritten);
  if (atoms_[call.receiver].behaviour.does == Action::Autocast) note(call.at, kEntersAutocast);
  if (call.name.view().ends_with('_'))
    writeInPlace(call.at, call.arguments[0].node, flatten(call.at, call.arguments));
  loadFromData(call.arguments[0].node, partOf(call.receiver), call.result);
}

void Program::callUnknown(At at, const Arguments &arguments, Node result) {
  note(at, kRunsUnknownCode);
  for (const Argument &each : arguments) escape(each.node);
  add(result, Sort::Unknown);
}

Arguments Program::unknownArguments() {
  const Node unknown = holding(idOf(Sort::Unknown));
  const AtomId items = container({}, Shape::List);
  const AtomId keywords = container({}, Shape::Dict);
  insert(items, unknown);
  insert(keywords, unknown);
  return {{holding(items), {}, Spread::Items}, {holding(keywords), {}, Spread::Keywords}};
}

} // namespace oomlint::proof
