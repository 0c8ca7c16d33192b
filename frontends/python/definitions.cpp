// Functions, classes and imports.

#include "python/lowering.h"

#include "support/input_error.h"
#include "support/text.h"

#include <algorithm>
#include <ranges>

namespace oomlint::python {
namespace {

constexpr int kMaxNesting = 500;

ir::FunctionKind kindOf(const Node &definition, bool outermost) {
  if (outermost) return ir::FunctionKind::Module;
  return definition.kind == Kind::ClassDefinition ? ir::FunctionKind::Class
                                                  : ir::FunctionKind::Function;
}

std::string withoutBlanks(std::string_view text) {
  std::string result(text);
  std::erase_if(result, [](char c) { return c == '\\' || static_cast<unsigned char>(c) <= ' '; });
  return result;
}

} // namespace

Lowering::Nested::Nested(FileContext &file) : file_(file) {
  if (++file.nesting > kMaxNesting) throw InputError("code is nested more than 500 levels deep");
}

Lowering::Lowering(FileContext &file, ir::FunctionId id, ir::Function header, const Lowering *outer)
    : file_(file), id_(id), scope_(file.text, header.kind, outer ? &outer->scope_ : nullptr),
      out_(std::move(header)), outer_(outer) {}

ir::FunctionId Lowering::lower(FileContext &file, const Node &definition, const Lowering *outer) {
  const std::size_t index = file.module.functions.size();
  const auto id = static_cast<ir::FunctionId>(file.firstId + index);
  if (const auto [known, isNew] = file.lowered.try_emplace(&definition, id); !isNew)
    return known->second;
  file.module.functions.emplace_back();
  Lowering self(file, id,
                {.kind = kindOf(definition, !outer),
                 .parent = outer ? outer->id_ : ir::kNone,
                 .span = {0, definition.begin, definition.end}},
                outer);
  ir::Function &function = self.out_.function();
  function.damaged = outer && file.damagedDefinitions.contains(definition.begin);
  const bool isLambda = definition.kind == Kind::Lambda;
  if (outer)
    function.name = isLambda ? Symbol("<lambda>") : self.symbol(definition.child(Field::Name));

  const bool isAsync = function.isCallable() && self.text(definition).starts_with("async");
  if (isAsync) function.kind = ir::FunctionKind::Coroutine;
  if (auto stub = file.stubs.extract(outer ? definition.begin : ir::kNone)) {
    stub.mapped().function = id;
    function.deferred = static_cast<std::uint32_t>(file.module.deferred.size());
    function.blocks.clear();
    file.module.functions[index] = std::move(function);
    file.module.functions.resize(index + 1 + stub.mapped().nested);
    file.module.deferred.push_back(std::move(stub.mapped()));
    return id;
  }

  const Node &body = outer ? definition.child(Field::Body) : definition;
  self.declareParameters(definition.child(Field::Parameters));
  const std::size_t parameterCount = self.scope_.names().size();
  self.scope_.collect(body);
  for (const Symbol name : self.scope_.names() | std::views::drop(parameterCount))
    function.variables.add({.name = name});
  if (function.isCallable() && self.scope_.yields()) function.kind = ir::FunctionKind::Generator;

  if (isLambda)
    self.out_.returnValue(self.expression(body), self.span(body));
  else
    self.block(body);
  self.loseBrokenStatements(ir::kNone);
  for (const ir::Variable &variable : function.variables)
    if (const Symbol *type = self.declaredTypes_.find(variable.name))
      function.variables.find(variable.name)->type = *type;
  file.module.functions[index] = self.out_.finish();
  return id;
}

void Lowering::lowerOutermost(FileContext &file, const Node &definition, ir::FunctionId parent) {
  const Lowering module(file, parent, {.kind = ir::FunctionKind::Module}, nullptr);
  lower(file, definition, &module);
}

void Lowering::declareParameters(const Node &parameters) {
  auto kind = ir::VariableKind::Parameter;
  for (const Node &parameter : parameters.children()) {
    const Node &core = parameter.kind == Kind::TypedParameter || parameter.child(Field::Name)
                           ? parameter.child()
                           : parameter;
    ir::Variable variable{.type = typeName(parameter.child(Field::Type)), .kind = kind};
    if (core.kind == Kind::ListSplatPattern || core.kind == Kind::KeywordSeparator)
      kind = ir::VariableKind::KeywordOnly;
    if (core.kind == Kind::Identifier) {
      variable.name = symbol(core);
    } else if (core.kind == Kind::ListSplatPattern || core.kind == Kind::DictionarySplatPattern) {
      variable = {.name = symbol(core.child()),
                  .kind = core.kind == Kind::ListSplatPattern ? ir::VariableKind::ExtraItems
                                                              : ir::VariableKind::ExtraKeywords};
    }
    if (variable.name.empty()) continue;
    scope_.bind(variable.name);
    out_.function().variables.add(variable);
  }
}

void Lowering::declareType(const Node &name, const Node &annotation) {
  declaredTypes_[symbol(name)] = typeName(annotation);
}

Symbol Lowering::typeName(const Node &annotation) const {
  if (!annotation) return {};
  std::string spelled = withoutBlanks(text(annotation));
  std::erase_if(spelled, [](char c) { return c == '"' || c == '\''; });
  // Parentheses that only group. After a name they are a call, whose result is not known.
  const auto opensCall = [](char before, char c) { return isWordByte(before) && c == '('; };
  if (std::ranges::adjacent_find(spelled, opensCall) == spelled.end())
    std::erase_if(spelled, [](char c) { return c == '(' || c == ')'; });
  std::string_view type = spelled;
  // "May be None" says nothing about the value when there is one.
  if (const std::size_t open = type.find('[');
      open != std::string_view::npos && type.substr(0, open).ends_with("Optional"))
    type = type.substr(open + 1, type.size() - open - 2);
  if (type.ends_with("|None")) type.remove_suffix(5);
  if (hasText(type, "|")) return {};
  type = type.substr(0, type.find('['));
  return std::ranges::all_of(type, [](char c) { return isWordByte(c) || c == '.'; }) ? Symbol(type)
                                                                                     : Symbol();
}

ir::Register Lowering::closure(const Node &definition) {
  std::vector<ir::Operand> operands;
  if (definition.kind == Kind::ClassDefinition) {
    for (const Node &base : definition.child(Field::Superclasses).children())
      operands.push_back(element(base));
    return out_.value(Op::Class, span(definition), std::move(operands), {},
                      lower(file_, definition, this));
  }
  for (const Node &parameter : definition.child(Field::Parameters).children())
    if (const Node &fallback = parameter.child(Field::Value))
      operands.emplace_back(expression(fallback), symbol(parameter.child(Field::Name)));
  return out_.value(Op::Closure, span(definition), std::move(operands), {},
                    lower(file_, definition, this));
}

void Lowering::definition(const Node &node) {
  const Node &inner = node.kind == Kind::Decorated ? node.child(Field::Definition) : node;
  if (!inner) return;
  std::vector<std::pair<Register, ir::Span>> decorators;
  for (const Node &child : node.children())
    if (child.kind == Kind::Decorator)
      decorators.emplace_back(expression(child.child()), span(child.child()));
  Register value = closure(inner);
  for (const auto &[decorator, where] : decorators | std::views::reverse)
    value = out_.value(Op::Decorate, where, {decorator, value});
  store(inner.child(Field::Name), value, span(inner.child(Field::Name)));
}

void Lowering::importStatement(const Node &node) {
  for (const Node &item : node.children()) {
    // `import a.b` binds a; `import a.b as c` binds a.b.
    const bool aliased = item.kind == Kind::AliasedImport;
    const Node &module = item.child();
    if (!aliased && item.childCount() > 1)
      out_.value(Op::Import, span(item), {}, Symbol(withoutBlanks(text(item))));
    const Register value =
        out_.value(Op::Import, span(item), {}, Symbol(withoutBlanks(text(module))));
    store(aliased ? item.child(Field::Alias) : module, value, span(item));
  }
}

void Lowering::importFrom(const Node &node) {
  const Node &from = node.child(Field::ModuleName);
  const Symbol name(withoutBlanks(text(from)));
  Register module = out_.value(Op::Import, span(from), {}, name);
  // A register's definition is found by looking back, so it is kept near.
  constexpr std::size_t kItemsPerImport = 256;
  std::size_t count = 0;
  for (const Node &item : node.children()) {
    if (++count % kItemsPerImport == 0) module = out_.value(Op::Import, span(from), {}, name);
    if (item.kind == Kind::WildcardImport) file_.module.wildcards.push_back(name);
    if (item.field != Field::Name) continue;
    const ir::Builder::Temporaries temporaries(out_);
    const bool aliased = item.kind == Kind::AliasedImport;
    const Register value = out_.value(Op::GetField, span(item), {module}, symbol(item.child()));
    store(aliased ? item.child(Field::Alias) : item.child(), value, span(item));
  }
}

} // namespace oomlint::python
