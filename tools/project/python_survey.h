#pragma once

#include "project/cues.h"
#include "source/lanes.h"

namespace oomlint {

/// What one pass over the words of a Python file shows: its pieces, their cues, and the names that
/// they mention. Names are hashes, so two may, rarely, be taken for one.
struct Survey {
  enum class Kind : std::uint8_t {
    TopLevel,
    Class,
    Function, ///< An outermost one, with all inside it.
    Constructor,
    Variable, ///< Of the top level.
  };
  struct Piece {
    static constexpr bool kIsPlain = true; ///< The cache may copy its bytes.

    std::uint32_t begin = 0; ///< Of its `def`.
    std::uint32_t end = 0;
    std::uint32_t name = 0;
    std::uint32_t owner = 0; ///< Its class, or the top level, which is piece 0.
    std::uint32_t firstMention = 0;
    std::uint32_t mentionCount = 0;
    Cues cues = 0;
    Kind kind = Kind::TopLevel;
    /// It builds a network or is part of its `forward`, where little can go wrong on its own.
    bool insideNetwork = false;
    /// It runs without being mentioned: a top level, or what a decorator may register.
    bool isExposed = false;
    std::uint8_t typeCount = 0; ///< So many of its last mentions stand in annotations alone.
  };
  /// Added to a name, it makes a mention.
  enum Form : std::uint8_t { kOwn, kImported, kMethod, kOnSelf, kForms };

  static std::uint32_t nameOf(std::uint64_t hash) {
    return static_cast<std::uint32_t>(hash >> 16U) / kForms * kForms;
  }
  static std::uint32_t nameOf(std::string_view spelled) { return nameOf(quickHash(spelled)); }
  static std::uint32_t nameIn(std::uint32_t mention) { return mention - mention % kForms; }
  std::span<const std::uint32_t> mentionsOf(const Piece &piece) const {
    return std::span(mentions).subspan(piece.firstMention, piece.mentionCount);
  }

  std::vector<Piece> pieces;
  std::vector<std::uint32_t> mentions;
  bool isWellFormed = true; ///< Else its pieces mean nothing.
  bool hasWildcard = false;
  bool namesAutograd = false;
  bool namesFramework = false;
};

/// A module that a file may load.
struct Import {
  std::string module;               ///< A relative one has its dots.
  std::vector<std::uint32_t> names; ///< Those that it takes; none if it may use any.
};

Survey survey(std::string_view text, const CueBook &book, std::vector<Import> &imports);

} // namespace oomlint
