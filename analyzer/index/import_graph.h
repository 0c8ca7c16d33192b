#pragma once

#include "index/summaries.h"

namespace oomlint::index {

/// Who imports each file. It needs the outline of every file.
class ImportGraph {
public:
  explicit ImportGraph(Summaries &summaries);

  /// The direct ones, sorted.
  const std::vector<FileId> &importersOf(FileId file) const { return importers_[file]; }
  /// The file, and all that may import it, directly or not, in any way; sorted. Nothing if there
  /// are more than `most`.
  std::optional<std::vector<FileId>> withPossibleImporters(FileId file, std::size_t most) const;
  /// The files that imports connect with this one, in either direction, and itself.
  const std::vector<FileId> &programOf(FileId file) const { return programs_[programIndex_[file]]; }
  /// Whether one program may hold code of both files.
  bool areConnected(FileId one, FileId other) const;

private:
  void findPrograms();
  /// The `__init__.py` of the outermost package around the file; kNoFile if it is in none.
  FileId outermostPackage(FileId file) const;

  Summaries &summaries_;
  std::vector<std::vector<FileId>> importers_;
  /// By a part of a module's name, the files in which its import may lead anywhere.
  std::unordered_map<Name, std::vector<FileId>> unresolved_;
  std::vector<FileId> codeLoaders_;
  std::vector<std::vector<FileId>> programs_;
  std::vector<std::size_t> programIndex_; ///< By file.
};

} // namespace oomlint::index
