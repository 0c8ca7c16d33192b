#pragma once

#include "engine/shared.h"
#include "support/symbol.h"

#include <algorithm>
#include <iterator>
#include <vector>

namespace oomlint::engine {

/// A map that is cheap to copy and to walk in order. Nearly all are one short sorted vector. A
/// large one is cut into such runs, which its copies share, so that a change costs only one run.
template <typename Key, typename Mapped>
class SortedMap {
  using Entry = std::pair<Key, Mapped>;
  using Run = std::vector<Entry>;

public:
  class Iterator {
  public:
    // NOLINTBEGIN(readability-identifier-naming): the standard library asks for these
    using iterator_category = std::forward_iterator_tag;
    using value_type = Entry;
    using difference_type = std::ptrdiff_t;
    using pointer = const Entry *;
    using reference = const Entry &;
    // NOLINTEND(readability-identifier-naming)

    Iterator() = default;
    explicit Iterator(const SortedMap &map) : map_(&map) {
      if (!map.empty()) enter(map.first_);
    }

    const Entry &operator*() const { return *at_; }
    const Entry *operator->() const { return at_; }
    Iterator &operator++() {
      if (++at_ == end_) skipRun();
      return *this;
    }
    Iterator operator++(int) { return std::exchange(*this, ++Iterator(*this)); }
    /// Those of two maps are equal within a run that the maps share.
    bool operator==(const Iterator &other) const { return at_ == other.at_; }
    void skipRun() {
      if (next_ < map_->later_->size())
        enter(*(*map_->later_)[next_++]);
      else
        at_ = nullptr;
    }

  private:
    void enter(const Run &run) {
      at_ = run.data();
      end_ = at_ + run.size();
    }

    const SortedMap *map_ = nullptr;
    const Entry *at_ = nullptr;
    const Entry *end_ = nullptr;
    std::size_t next_ = 0;
  };

  SortedMap() = default;
  /// A copy is made in order to be changed, so it has room for more.
  SortedMap(const SortedMap &other) : later_(other.later_) {
    if (other.empty()) return;
    first_.reserve(other.first_.size() + 1 + other.first_.size() / 8);
    first_.assign(other.first_.begin(), other.first_.end());
  }
  SortedMap(SortedMap &&) noexcept = default;
  SortedMap &operator=(const SortedMap &) = default;
  SortedMap &operator=(SortedMap &&) noexcept = default;

  const Mapped *find(Key key) const {
    const std::size_t index = runFor(key);
    const Run &run = index == 0 ? first_ : *(*later_)[index - 1];
    const auto at = isScanned(run) ? scan(run, key) : lowerBound(run, key);
    return at != run.end() && at->first == key ? &at->second : nullptr;
  }
  /// With whether it is new.
  std::pair<Mapped &, bool> obtain(Key key) {
    constexpr std::size_t kFirstCapacity = 4;
    const std::size_t index = runFor(key);
    Run &run = editRun(index);
    auto at = isScanned(run) ? scan(run, key) : run.cend();
    if (at == run.cend()) at = lowerBound(run, key);
    const auto place = at - run.cbegin();
    if (at != run.cend() && at->first == key) return {run.begin()[place].second, false};
    if (run.size() == kLongestRun) {
      split(index);
      return obtain(key);
    }
    if (run.empty()) run.reserve(kFirstCapacity);
    return {run.insert(run.begin() + place, {key, Mapped{}})->second, true};
  }
  Mapped &operator[](Key key) { return obtain(key).first; }
  void reserve(std::size_t count) { first_.reserve(std::min(count, kLongestRun)); }
  void erase(Key key) {
    if (!find(key)) return;
    Run &run = editRun(runFor(key));
    run.erase(lowerBound(run, key));
    if (run.empty()) dropEmptyRuns();
  }
  template <typename Drop>
  void eraseIf(Drop drop) {
    for (std::size_t index = 0; index < runCount(); ++index) std::erase_if(editRun(index), drop);
    dropEmptyRuns();
  }
  /// Calls `change` with each key and its value.
  template <typename Change>
  void editEach(Change change) {
    for (std::size_t index = 0; index < runCount(); ++index)
      for (auto &[key, mapped] : editRun(index)) change(std::as_const(key), mapped);
  }

  Iterator begin() const { return Iterator(*this); }
  Iterator end() const { return {}; }
  bool empty() const { return first_.empty(); }
  std::size_t size() const {
    std::size_t count = first_.size();
    for (const Shared<Run> &run : *later_) count += run->size();
    return count;
  }
  std::size_t runCount() const { return 1 + later_->size(); }

private:
  static constexpr std::size_t kLongestRun = 256;

  std::size_t runFor(Key key) const {
    if (!later_.isSet()) return 0;
    const auto startsBefore = [&](const Shared<Run> &run) { return !(key < run->front().first); };
    return static_cast<std::size_t>(std::ranges::partition_point(*later_, startsBefore) -
                                    later_->begin());
  }
  Run &editRun(std::size_t index) { return index == 0 ? first_ : later_.edit()[index - 1].edit(); }
  void split(std::size_t index) {
    Run &full = editRun(index);
    Shared<Run> upper;
    upper.edit().assign(full.begin() + kLongestRun / 2, full.end());
    full.resize(kLongestRun / 2);
    std::vector<Shared<Run>> &later = later_.edit();
    later.insert(later.begin() + static_cast<std::ptrdiff_t>(index), std::move(upper));
  }
  void dropEmptyRuns() {
    if (!later_.isSet()) return;
    std::vector<Shared<Run>> &later = later_.edit();
    std::erase_if(later, [](const Shared<Run> &run) { return run->empty(); });
    if (!first_.empty() || later.empty()) return;
    first_ = *later.front();
    later.erase(later.begin());
  }

  /// The order of two symbols takes a look at both their texts, unlike their equality.
  static bool isScanned(const Run &run) {
    constexpr std::size_t kFew = 48;
    return std::is_same_v<Key, Symbol> && run.size() <= kFew;
  }
  static auto scan(const Run &run, Key key) {
    auto at = run.begin();
    while (at != run.end() && at->first != key) ++at;
    return at;
  }
  /// No branch in it depends on the keys, which no processor could predict.
  static auto lowerBound(const Run &run, Key key) {
    auto at = run.begin();
    if (run.empty()) return at;
    for (std::ptrdiff_t left = std::ssize(run); left > 1; left -= left / 2)
      at += at[left / 2 - 1].first < key ? left / 2 : 0;
    return at + (at->first < key ? 1 : 0);
  }

  Run first_; ///< Empty only if the map is.
  Shared<std::vector<Shared<Run>>> later_;
};

} // namespace oomlint::engine
