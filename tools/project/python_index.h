#pragma once

#include "project/python_modules.h"
#include "project/python_survey.h"

#include <functional>
#include <map>
#include <set>
#include <unordered_map>

namespace oomlint {

/// What a scan of the text, without parsing, says about a project's Python files: who imports
/// whom, and who may use what.
class PythonIndex {
public:
  /// What one file's text says.
  struct Scan {
    std::vector<std::size_t> imports; ///< As positions among the files.
    std::vector<Binding> bindings;
    Survey survey;
    /// The parts of the imports that lead to no file, as a survey has names.
    std::vector<std::uint32_t> strayNames;
  };
  /// Where scans outlast the process. Both are called from any thread.
  struct Store {
    std::function<bool(const std::string &file, Scan &)> load;
    std::function<void(const std::string &file, Scan &)> keep;
  };

  PythonIndex(std::vector<std::string> files, PythonModules &modules, const Sources &sources,
              const model::Hints &hints, unsigned threads, const Store &store);

  /// The file's text has changed.
  void update(const std::string &file);

  /// It uses a modelled framework, or imports a file that does, directly or not.
  bool isRelevant(const std::string &file) const;
  /// The same, for the frameworks that may record autograd graphs.
  bool mayUseAutograd(const std::string &file) const;
  /// Whether the offset lies in a function that nothing in the project leads to. For one thread.
  bool isUnused(const std::string &file, std::uint32_t offset) const;
  std::size_t size() const { return files_.size(); }
  bool isImported(const std::string &file) const;
  /// Why the file could not be read; empty if it could.
  std::string readError(const std::string &file) const;
  /// The files themselves and all whose analysis may run code of theirs.
  std::set<std::string> withUsers(const std::set<std::string> &files) const;
  /// All the other files that may import the file, directly or not, in any way. Nothing if there
  /// are more than `most`.
  std::optional<std::vector<std::string>> possibleImporters(const std::string &file,
                                                            std::size_t most) const;
  /// Whether one program may hold code of both files.
  bool areConnected(const std::string &one, const std::string &other) const;
  /// The relevant files in which one of the names, as a survey has them, may be called.
  std::set<std::string> callersOf(const std::set<std::uint32_t> &names) const;
  /// By name, the functions outside tests that may call it. None if other code may too.
  std::map<std::uint32_t, std::set<std::uint32_t>>
  functionsThatMention(const std::set<std::uint32_t> &names) const;

private:
  struct Entry : Scan {
    std::string readError;
    // These follow from the other files.
    std::vector<std::size_t> importers;
    bool relevant = false;
    bool mayUseAutograd = false;
  };

  const Entry *find(std::string_view file) const;
  void scan(std::size_t index);
  std::vector<SurveyedFile> surveyed() const;
  void link();

  PythonModules &modules_;
  const Sources &sources_;
  const model::Hints &hints_;

  std::vector<std::string> files_; ///< Sorted.
  std::vector<Entry> entries_;
  mutable std::optional<std::vector<std::vector<bool>>> unused_; ///< Most runs never ask.
};

} // namespace oomlint
