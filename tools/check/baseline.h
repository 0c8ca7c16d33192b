#pragma once

#include "check/checker.h"

namespace oomlint {

/// The findings that a team has accepted for now. docs/configuration.md gives the format.
class Baseline {
public:
  /// Throws InputError if the file is no baseline, or is missing and `mustExist` is set.
  Baseline(const std::filesystem::path &file, bool mustExist);

  /// Moves the known findings out of the result. Each entry hides as many as it has counted.
  void hideKnown(CheckResult &result);
  /// After hideKnown(): these are not shown, but still there.
  void keep(const std::vector<Finding> &findings);
  /// Drops what the last hideKnown() showed to be gone. Returns how many findings that is.
  std::size_t prune(const CheckResult &result);
  /// Adds the result's findings.
  void record(const CheckResult &result);
  std::size_t size() const;
  /// Throws InputError.
  void save() const;

private:
  struct Key {
    std::string file; ///< From the baseline's folder.
    std::string code;
    std::string function;
    std::string source;
    auto operator<=>(const Key &) const = default;
  };
  struct Counts {
    std::size_t known = 0;
    std::size_t seen = 0;
  };

  Key keyOf(const Finding &finding) const;

  std::filesystem::path file_;
  std::map<Key, Counts> entries_;
};

/// Those that the settings of the checked projects name, each of which has hidden what it knows.
/// Throws InputError.
std::vector<Baseline> applyConfiguredBaselines(CheckResult &result);

/// Code without what formatters change: space, comments, the kind of quote, round brackets that
/// only group, and commas before a closing bracket.
std::string withoutLayout(std::string_view code, bool isPython);

} // namespace oomlint
