#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace oomlint {

/// Patterns in the syntax of .gitignore, each relative to the folder that it came from.
class IgnoreRules {
public:
  void add(std::string_view folder, std::string_view pattern);
  /// A pattern of oomlint's own settings, which may also be written as `./a.py` or in full.
  void addSetting(std::string_view folder, std::string_view pattern);
  void addLines(std::string_view folder, std::string_view text);
  /// Whether the last pattern that matches this very path ignores it, if one matches. Parents are
  /// not considered.
  std::optional<bool> verdictOn(std::string_view path, bool isFolder) const;
  bool ignores(std::string_view path, bool isFolder) const {
    return verdictOn(path, isFolder).value_or(false);
  }

  std::size_t size() const { return rules_.size(); }
  void truncate(std::size_t size) { rules_.resize(size); }

private:
  struct Rule {
    std::string folder; ///< Ends with '/'.
    std::string pattern;
    bool negated = false;
    bool foldersOnly = false;
    bool anchored = false;
  };

  std::vector<Rule> rules_;
};

} // namespace oomlint
