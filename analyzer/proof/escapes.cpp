// What unknown code can do with the things that it is given: read and replace all that they hold,
// and call all that can be called.

#include "proof/program.h"

#include <utility>

namespace oomlint::proof {

void Program::escape(Node node) {
  if (graph_.mark(node, kEscaped)) graph_.watch(node, [this](AtomId atom) { escapeAtom(atom); });
}

void Program::escapeAtom(AtomId id) {
  Atom &atom = atoms_[id];
  if (atom.sort <= Sort::Tensor || std::exchange(atom.isEscaped, true)) return;
  const At outside{&outside_};
  switch (atom.sort) {
  case Sort::Instance: escapeInstance(id, atom.owner); [[fallthrough]];
  case Sort::Data:
  case Sort::Layer:
  case Sort::Container:
    if (atom.shape != Shape::Tuple) add(anywhere(id), Sort::Unknown);
    if (atom.shape == Shape::Dict) add(lazily(id, &Atom::keys), Sort::Unknown);
    for (const auto field : {&Atom::everything, &Atom::keys, &Atom::inner})
      escape(lazily(id, field));
    break;
  case Sort::Function:
  case Sort::Method:
  case Sort::Partial:
    callAtom(outside, id, unknownArguments(), escaped_);
    if (atom.sort != Sort::Partial) break;
    [[fallthrough]];
  case Sort::Iterator:
    for (const Argument &each : atom.arguments) escape(each.node);
    break;
  case Sort::Class:
    escapeAtom(construct(outside, id, unknownArguments()));
    graph_.watch(lazily(id, &Atom::inner), [this](AtomId subclass) {
      if (sortOf(subclass) == Sort::Class) escapeAtom(subclass);
    });
    break;
  case Sort::Generator: escape(atom.activation->yields); break;
  case Sort::Descriptor: escape(lazily(id, &Atom::inner)); break;
  case Sort::Super: escapeAtom(atom.owner); break;
  case Sort::Module: escapeModule(id); [[fallthrough]];
  case Sort::Scope: escape(everything(id)); break;
  case Sort::Figure: figureUses_.emplace(atom.origin, outside); break;
  default: break;
  }
}

void Program::escapeInstance(AtomId instance, AtomId type) {
  if (!isFirst(holding(instance), type)) return;
  graph_.watch(everything(type),
               [=, this](AtomId found) { bind({&outside_}, found, instance, escaped_); });
  for (const Argument &base : atoms_[type].arguments)
    graph_.watch(base.node, [=, this](AtomId parent) {
      if (sortOf(parent) == Sort::Class) escapeInstance(instance, parent);
    });
}

void Program::escapeModule(AtomId module) {
  const std::string_view path = atoms_[module].name.view();
  if (Activation *top = atoms_[module].activation)
    for (const Symbol wildcard : top->unit->module().wildcards) import({top}, wildcard, escaped_);
  const std::string folder =
      std::string(path.ends_with("/__init__.py") ? path.substr(0, path.rfind('/')) : path) + '/';
  for (const std::string &file : files_)
    if (file.starts_with(folder)) escapeAtom(moduleAt(file));
}

} // namespace oomlint::proof
