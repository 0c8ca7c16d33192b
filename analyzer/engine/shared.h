#pragma once

#include <cstdint>
#include <utility>

namespace oomlint::engine {

/// Copy-on-write ownership. States are copied at every branch and differ in a few objects.
/// The count is not atomic: a state never leaves its thread.
template <typename T>
class Shared {
public:
  Shared() = default;
  Shared(const Shared &other) : box_(other.box_) {
    if (box_) ++box_->owners;
  }
  Shared(Shared &&other) noexcept : box_(std::exchange(other.box_, nullptr)) {}
  Shared &operator=(Shared other) noexcept {
    std::swap(box_, other.box_);
    return *this;
  }
  ~Shared() {
    if (box_ && --box_->owners == 0) delete box_;
  }

  const T &operator*() const { return box_ ? box_->value : kEmpty; }
  const T *operator->() const { return &**this; }
  T &edit() {
    if (!box_ || box_->owners > 1) *this = Shared(new Box{**this});
    return box_->value;
  }
  bool isSet() const { return box_ != nullptr; }
  bool sameAs(const Shared &other) const { return box_ == other.box_; }

private:
  struct Box {
    T value;
    std::uint32_t owners = 1;
  };
  explicit Shared(Box *box) : box_(box) {}

  static inline const T kEmpty{};
  Box *box_ = nullptr;
};

} // namespace oomlint::engine
