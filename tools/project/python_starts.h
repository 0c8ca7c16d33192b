#pragma once

#include "project/python_survey.h"

namespace oomlint {

/// The pieces of one file from which an analysis may lead to a finding, or bear on one.
struct Starts {
  bool everywhere = false;
  bool topLevel = false;
  std::vector<std::uint32_t> functions; ///< Outermost ones, by offset, in order.

  bool empty() const { return !everywhere && !topLevel && functions.empty(); }
  bool operator==(const Starts &) const = default;
};

struct Prospects {
  Starts starts;
  /// The outermost functions that have no cue, nor call one that has, by offset.
  std::vector<std::uint32_t> barren;
  std::uint64_t digest = 0; ///< Of the names of the others.
};

/// A name that a file takes from another.
struct Binding {
  static constexpr bool kIsPlain = true; ///< The cache may copy its bytes.
  /// It takes the module itself, or uses a wildcard. No name is odd.
  static constexpr std::uint32_t kEveryName = 1;

  std::uint32_t file = 0;
  std::uint32_t name = kEveryName;
};

struct SurveyedFile {
  const Survey *survey = nullptr;
  std::span<const std::size_t> imports; ///< As positions among the files.
  std::span<const std::size_t> importers;
  std::span<const Binding> bindings;
  bool isPackage = false;
  bool isTest = false;
};

/// Hands the cues of each piece on to those that mention it, across the project.
std::vector<Prospects> findProspects(const std::vector<SurveyedFile> &files, bool withNotes,
                                     unsigned threads);

} // namespace oomlint
