#include "flow/value.h"

namespace oomlint::flow {

std::optional<bool> Value::asBool() const {
  if (truthy) return true;
  if (isExactly(Kind::Null)) return false;
  if (!constant) return std::nullopt;
  return kind == Kind::Number ? number != 0 : !text.empty();
}

Value Value::loosened() const {
  Value loose = *this;
  loose.constant = loose.truthy = false;
  loose.number = 0;
  loose.text = {};
  loose.inexact = kind == Kind::Object || kind == Kind::Tensor || inexact;
  if (kind == Kind::Null) loose.kind = Kind::Unknown;
  return loose;
}

Value join(const Value &a, const Value &b, IdSets &sets) {
  if (a == b || !b.isSet()) return a;
  if (!a.isSet()) return b;
  // Kinds are ordered by how much they say; the stronger one stays, marked inexact.
  Value both{.kind = std::max(a.kind, b.kind)};
  if (a.kind != b.kind && both.kind < Kind::Array) both.kind = Kind::Unknown;
  both.inexact = both.kind != Kind::Unknown && (a.inexact || b.inexact || a.kind != b.kind);
  both.truthy = a.asBool() == true && b.asBool() == true;
  both.counter = a.counter || b.counter;
  both.leaf = a.leaf || b.leaf;
  both.objects = sets.unite(a.objects, b.objects);
  both.graphs = sets.unite(a.graphs, b.graphs);
  // A size must hold on every path that has a value at all.
  if (a.size == b.size || b.kind == Kind::Null)
    both.size = a.size;
  else if (a.kind == Kind::Null)
    both.size = b.size;
  both.owner = std::max(a.owner, b.owner);
  both.listed = a.listed || b.listed;
  both.oneExample = a.oneExample || b.oneExample;
  both.decoded = std::max(a.decoded, b.decoded);
  if (a.buffer == b.buffer || a.kind == Kind::Null || b.kind == Kind::Null)
    both.buffer = std::max(a.buffer, b.buffer);
  return both;
}

Symbol field::index(std::int64_t position) {
  const auto spell = [](std::int64_t number) { return Symbol('#' + std::to_string(number)); };
  static const std::array kFirst{spell(0), spell(1), spell(2), spell(3), spell(4), spell(5)};
  return position >= 0 && position < std::ssize(kFirst) ? kFirst[static_cast<std::size_t>(position)]
                                                        : spell(position);
}

} // namespace oomlint::flow
