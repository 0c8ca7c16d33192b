#pragma once

#include "index/import_graph.h"

#include <deque>

namespace oomlint::index {

/// Finds the definitions that no chain of mentions leads to from an entry point. It goes by names
/// alone, which errs towards use. The search stops as soon as it has an answer, and goes on from
/// there for the next question, so most bodies of a large project are never parsed for it.
class UnusedCode {
public:
  UnusedCode(Summaries &summaries, const ImportGraph &graph);

  /// Never true in a project that may use its code in ways out of sight.
  bool contains(Place place);

private:
  struct Bearers {
    std::vector<Place> places; ///< The definitions of top levels that have one name, sorted.
    bool areUsedAbroad = false;
  };
  struct File {
    std::vector<bool> isUsed; ///< By definition.
    bool isStarted = false;
    bool isOpened = false;
    bool areImportersStarted = false;
  };

  void start(FileId file);
  void use(Place place);
  void useAllOf(FileId file);
  void useName(Name name, FileId user);
  void open(FileId first);
  void follow(Place from);
  /// Makes more work ready. False if the search is at its end.
  bool refill();
  /// Only for when the search is at its end.
  bool isMostlyUsed(FileId member);

  Summaries &summaries_;
  const ImportGraph &graph_;
  std::vector<File> files_;
  std::unordered_map<Name, Bearers> bearers_;
  std::vector<Place> ready_;  ///< Used, and not yet followed.
  std::deque<Place> waiting_; ///< The same, but their files' bodies are still to be parsed.
  std::unordered_map<FileId, bool> isMostlyUsed_; ///< By the first file of a program.
  FileId nextToStart_ = 0;
  bool isOutOfSight_ = false;
};

/// By definition: whether it is a function of the top level that nothing mentions which runs when
/// the file is the main module. Empty if the file then runs no function of its own, or may reach
/// any. The summary must be complete.
std::vector<bool> leftOutOfScript(const Summary &summary);

} // namespace oomlint::index
