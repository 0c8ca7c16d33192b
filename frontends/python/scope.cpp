#include "python/scope.h"

#include <utility>

namespace oomlint::python {

void forEachBoundName(const Node &target, const std::function<void(const Node &)> &visit) {
  for (const Node *node = &target; node < &target + target.size;) {
    if (node->kind == Kind::Identifier) visit(*node);
    node += node->kind == Kind::Attribute || node->kind == Kind::Subscript ? node->size : 1;
  }
}

void Scope::bind(Symbol name) {
  if (!name.empty() && !globals_.contains(name) && !nonlocals_.contains(name) &&
      !std::exchange(bound_[name], true))
    ordered_.push_back(name);
}

void Scope::bindTarget(const Node &target) {
  forEachBoundName(target, [this](const Node &name) { bind(nameOf(name)); });
}

void Scope::bindImports(const Node &statement) {
  for (const Node &item : statement.children())
    if (item.field == Field::Name)
      bind(nameOf(item.kind == Kind::AliasedImport ? item.child(Field::Alias) : item.child()));
}

void Scope::bindCaptures(const Node &pattern) {
  for (const Node *node = &pattern; node < &pattern + pattern.size; ++node) {
    if (node->kind == Kind::ClassPattern)
      node += node->child().size; // the class is read, not bound
    else if (node->kind == Kind::SplatPattern ||
             (node->kind == Kind::DottedName && node->size == 2))
      bind(nameOf(node->child()));
    else if (node->kind == Kind::AsPattern)
      bind(nameOf(node->child(Kind::Identifier)));
  }
}

void Scope::collect(const Node &body) {
  for (const Node *node = &body; node < &body + body.size;) {
    bool enter = true;
    switch (node->kind) {
    case Kind::FunctionDefinition:
    case Kind::ClassDefinition:
      bind(nameOf(node->child(Field::Name)));
      enter = false;
      break;
    case Kind::Lambda: enter = false; break;
    case Kind::CasePattern:
      bindCaptures(*node);
      enter = false;
      break;
    case Kind::Assignment:
    case Kind::AugmentedAssignment:
    case Kind::For: bindTarget(node->child(Field::Left)); break;
    case Kind::Walrus: bindTarget(node->child(Field::Name)); break;
    case Kind::AsTarget:
    case Kind::Delete: bindTarget(*node); break;
    case Kind::Import:
    case Kind::ImportFrom: bindImports(*node); break;
    case Kind::Global:
    case Kind::Nonlocal:
      for (const Node &name : node->children())
        if (outer_) (node->kind == Kind::Global ? globals_ : nonlocals_).insert(nameOf(name));
      break;
    case Kind::Yield: yields_ = true; break;
    default: break;
    }
    node += enter ? 1 : node->size;
  }
}

std::int64_t Scope::resolve(Symbol name) const {
  if (!outer_) return 0;
  std::int64_t depth = 0;
  for (const Scope *scope = this; scope->outer_; scope = scope->outer_, ++depth) {
    if (depth > 0 && scope->kind_ == ir::FunctionKind::Class) continue; // methods do not see it
    if (scope->globals_.contains(name)) break;
    if (scope->bound_.find(name)) return depth;
  }
  return ir::kGlobalScope;
}

} // namespace oomlint::python
