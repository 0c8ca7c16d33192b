#pragma once

#include "model/library.h"

#include <bitset>
#include <cstdint>
#include <span>

namespace oomlint {

/// What a piece of Python mentions of the things that findings are made of.
using Cues = std::uint32_t;
namespace cue {
constexpr Cues kAlone = 1U << 0U;   ///< Such as a backward pass, `eval()` or `empty_cache()`.
constexpr Cues kMoves = 1U << 1U;   ///< `x.cpu()` as a statement, or `x = x.cpu()`.
constexpr Cues kNetwork = 1U << 2U; ///< It builds one, or names its type.
constexpr Cues kNetworkMethod = 1U << 3U;
constexpr Cues kCallsValue = 1U << 4U; ///< A variable or a field, which may hold a network.
constexpr Cues kCallsField = 1U << 5U; ///< The same, of `self`.
constexpr Cues kBulk = 1U << 6U;       ///< A data set, a decoded file, a figure or a session's run.
constexpr Cues kAllocates = 1U << 7U;
constexpr Cues kLargeNumber = 1U << 8U;
constexpr Cues kRepeats = 1U << 9U; ///< A loop, or something that keeps what it is given.
constexpr Cues kShips = 1U << 10U;
constexpr Cues kSwitchesGrad = 1U << 11U;
constexpr Cues kBuffer = 1U << 12U;
constexpr Cues kTrainingFlag = 1U << 13U;
constexpr Cues kSetsField = 1U << 14U;    ///< Of a parameter such as `self`, also in place.
constexpr Cues kForward = 1U << 15U;      ///< It is a network's `forward`.
constexpr Cues kHelps = 1U << 16U;        ///< Such as parsing options or closing a figure.
constexpr Cues kBelow = 1U << 17U;        ///< Something that it calls has cues that suffice.
constexpr Cues kModelled = 1U << 18U;     ///< Of a word: it is a method of some library.
constexpr Cues kBuiltIn = 1U << 19U;      ///< Of a word: it is a function of the language.
constexpr Cues kReflects = 1U << 20U;     ///< It may reach code by a name that it computes.
constexpr Cues kRunsPass = 1U << 21U;     ///< It may call a network, or something that does.
constexpr Cues kGivesNothing = 1U << 22U; ///< A function that returns no object, and sets no field.
constexpr Cues kEvaluates = 1U << 23U;    ///< It calls `eval()`, or is for inference.
constexpr Cues kLooksUp = 1U << 24U;      ///< It calls `getattr` on something imported.
constexpr Cues kReflectsNearby = 1U << 25U; ///< As `kReflects`, among the names of its file.
constexpr Cues kEvaluatesBelow = 1U << 26U; ///< Something that it calls does.
} // namespace cue

/// The cues in single words, worked out from the models. Safe to use from several threads.
class CueBook {
public:
  /// A library's function or type, which counts only in a file that imports the library.
  struct Member {
    std::string pattern;
    std::string literal; ///< A part of the pattern, for a quick look.
    std::string library;
    Cues cues = 0;
    bool needsCall = false;
  };
  struct Word {
    Cues asMethod = 0;
    Cues asOverride = 0;
    Cues anywhere = 0;
    std::vector<const Member *> members;
  };

  explicit CueBook(const model::Library &library);

  /// With its `quickHash`. Null if it means nothing. Valid until the next call on this thread.
  const Word *find(std::string_view word, std::uint64_t hash) const;
  const model::Hints &hints() const { return library_.hints; }

private:
  /// Patterns by two adjacent bytes that a word must have.
  class ByPair {
  public:
    void add(std::string_view pair, const Member &member) {
      isUsed_[keyOf(pair)] = true;
      members_.emplace(keyOf(pair), &member);
    }
    void forEach(std::string_view pair, const auto &visit) const {
      if (!isUsed_[keyOf(pair)]) return;
      for (auto [at, end] = members_.equal_range(keyOf(pair)); at != end; ++at) visit(at->second);
    }

  private:
    static constexpr std::size_t kAscii = 128;
    static std::size_t keyOf(std::string_view pair) {
      return static_cast<unsigned char>(pair[0]) % kAscii * kAscii +
             static_cast<unsigned char>(pair[1]) % kAscii;
    }

    std::bitset<kAscii * kAscii> isUsed_;
    std::multimap<std::size_t, const Member *> members_;
  };

  void addFunction(std::string_view dotted, const model::Model &model);
  void addPattern(const Member &member);
  Word &entryOf(std::string_view word);

  const model::Library &library_;
  std::deque<Member> members_;
  std::vector<std::pair<std::uint64_t, Word>> words_{1}; ///< With their hashes.
  IdIndex index_;
  ByPair byHead_;
  ByPair byTail_;
  ByPair byInside_;
  std::vector<const Member *> vague_; ///< The patterns that have no such pair.
};

} // namespace oomlint
