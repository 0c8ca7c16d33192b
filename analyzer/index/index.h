#pragma once

#include "index/framework_reach.h"
#include "index/unused_code.h"

#include <set>

namespace oomlint::index {

/// Answers questions about a project's Python files as a whole, from their summaries. Files are
/// named by their paths. It lowers no more than each question needs, and no answer depends on what
/// was asked before. Safe to use from several threads, but for `update`.
class Index {
public:
  /// A definition that mentions a name.
  struct Caller {
    std::string_view file;
    Name name = kNoName;
    Definition::Kind kind = Definition::Kind::TopLevel;
  };

  /// The files are sorted.
  Index(std::vector<std::string> files, Workspace &workspace, const model::Hints &hints)
      : summaries_(std::move(files), workspace, hints) {}

  std::size_t size() const { return summaries_.size(); }
  /// The file's text has changed.
  void update(const std::string &file);
  /// Makes the file's summary now if it has none. Called before the file is analysed, it lets the
  /// two share one unit.
  void prepare(const std::string &file, Detail detail);
  /// Outlines every file, on all threads, before a question is asked of each in turn.
  void prepareAll() { summaries_.outlineAll(); }

  // These read only the file, and at most what it imports.

  /// Why the file could not be lowered; empty if it could.
  std::string error(const std::string &file);
  /// It imports a modelled framework, or a file that does, directly or not.
  bool usesFramework(const std::string &file);
  /// The same, for the frameworks that may record autograd graphs.
  bool mayUseAutograd(const std::string &file);
  /// False only if a wildcard import of the module cannot provide the name.
  bool mayDefine(const std::string &module, std::string_view name);
  /// Whether the file uses a function of that name, and refers to one of the modules by an import,
  /// a variable or a string.
  bool mayCallExtension(const std::string &file, std::string_view function,
                        const std::vector<std::string> &modules);

  // These need the outline of every file.

  /// The files that these import, directly or not, and that could not be lowered.
  std::vector<std::string> unreadableImports(const std::set<std::string> &files);
  /// The files themselves, and all whose analysis may run code of theirs.
  std::set<std::string> withUsers(std::set<std::string> files);
  /// All the other files that may import the file, directly or not, in any way. Nothing if there
  /// are more than `most`.
  std::optional<std::vector<std::string>> possibleImporters(const std::string &file,
                                                            std::size_t most);
  /// The files that import this name from the file, or the file as a whole; sorted.
  std::vector<std::string> importersOfName(const std::string &file, std::string_view name);
  /// Whether one program may hold code of both files.
  bool areConnected(const std::string &one, const std::string &other);
  /// The definitions that use a function or a method of that name, in no set order.
  std::vector<Caller> callersOf(Name name);
  /// Whether `test` holds for one of those. It tries first the files whose bodies are known.
  bool anyCallerOf(Name name, const std::function<bool(const Caller &)> &test);
  /// Whether files that are connected with this one define methods of that name, and none of those
  /// uses one of the words, itself or through the methods of its file that it calls.
  bool definesMethodsWithout(const std::string &file, Name name, const std::vector<Name> &words);
  /// How many files imports connect with this one, in either direction, with itself.
  std::size_t sizeOfProgram(const std::string &file);
  /// Whether the offset lies in a function that no entry point leads to.
  bool isUnused(const std::string &file, std::uint32_t offset);

  /// The same for a script that nothing imports, by its own mentions alone.
  bool isUnusedInScript(const std::string &file, std::uint32_t offset);

private:
  const ImportGraph &graph();

  Summaries summaries_;
  FrameworkReach anyFramework_{summaries_, Frameworks::Data};
  FrameworkReach autograd_{summaries_, Frameworks::Autograd};

  std::mutex mutex_; ///< Guards the making of all below, and the use of `unused_`.
  std::unique_ptr<ImportGraph> graph_;

  std::unique_ptr<UnusedCode> unused_;
  std::unordered_map<FileId, std::vector<bool>> leftOutOfScripts_;
};

} // namespace oomlint::index
