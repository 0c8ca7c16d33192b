#include "index/index.h"

#include "index/users.h"

namespace oomlint::index {

void Index::update(const std::string &file) {
  const FileId id = summaries_.find(file);
  const std::optional<Summary> before = id == kNoFile ? std::nullopt : summaries_.forget(id);
  if (!before) return;
  unused_.reset();
  leftOutOfScripts_.erase(id);
  // Most edits leave the imports as they are.
  const auto links = [](const Summary &summary) {
    return std::tie(summary.imports, summary.unresolved, summary.frameworks, summary.mayLoadCode);
  };
  summaries_.obtainAll({id}, Detail::ForAnalysis);
  if (links(*before) == links(summaries_.of(id))) return;
  graph_.reset();
  anyFramework_.forget();
  autograd_.forget();
}

void Index::prepare(const std::string &file, Detail detail) {
  if (const FileId id = summaries_.find(file); id != kNoFile) summaries_.of(id, detail);
}

const ImportGraph &Index::graph() {
  const std::scoped_lock lock(mutex_);
  if (!graph_) graph_ = std::make_unique<ImportGraph>(summaries_);
  return *graph_;
}

std::string Index::error(const std::string &file) {
  const FileId id = summaries_.find(file);
  return id == kNoFile ? "" : summaries_.error(id);
}

bool Index::usesFramework(const std::string &file) {
  const FileId id = summaries_.find(file);
  return id != kNoFile && anyFramework_.holdsFor(id);
}

bool Index::mayUseAutograd(const std::string &file) {
  const FileId id = summaries_.find(file);
  return id != kNoFile && autograd_.holdsFor(id);
}

bool Index::mayDefine(const std::string &module, std::string_view name) {
  const FileId id = summaries_.find(module);
  if (id == kNoFile) return true;
  const Summary &summary = summaries_.of(id);
  return summary.hasWildcard || std::ranges::binary_search(summary.globals, nameOf(name));
}

bool Index::mayCallExtension(const std::string &file, std::string_view function,
                             const std::vector<std::string> &modules) {
  const FileId id = summaries_.find(file);
  if (id == kNoFile || !summaries_.of(id).mentioned.mayHold(nameOf(function))) return false;
  return std::ranges::any_of(modules, [&](const std::string &module) {
    const Name name = nameOf(module);
    if (!summaries_.of(id).mentioned.mayHold(name)) return false;
    const Summary &summary = summaries_.of(id, Detail::Complete);
    return summary.uses(nameOf(function)) &&
           std::ranges::any_of(summary.mentions, [&](Mention each) { return each.name == name; });
  });
}

std::vector<std::string> Index::unreadableImports(const std::set<std::string> &files) {
  std::vector<bool> isSeen(summaries_.size());
  std::vector<FileId> work;
  for (const std::string &file : files)
    if (const FileId id = summaries_.find(file); id != kNoFile) {
      isSeen[id] = true;
      work.push_back(id);
    }
  if (work.size() == summaries_.size()) return {}; // No other file is left to be imported.
  std::vector<std::string> unreadable;
  while (!work.empty()) {
    const FileId importer = work.back();
    work.pop_back();
    for (const Import &import : summaries_.of(importer).imports) {
      if (isSeen[import.file]) continue;
      isSeen[import.file] = true;
      work.push_back(import.file);
      if (!summaries_.error(import.file).empty())
        unreadable.push_back(summaries_.path(import.file));
    }
  }
  return unreadable;
}

std::set<std::string> Index::withUsers(std::set<std::string> files) {
  std::vector<FileId> used;
  for (const std::string &file : files)
    if (const FileId id = summaries_.find(file); id != kNoFile) used.push_back(id);
  if (used.empty() || used.size() == summaries_.size()) return files;
  for (const FileId user : findUsers(summaries_, graph(), used))
    files.insert(summaries_.path(user));
  return files;
}

std::optional<std::vector<std::string>> Index::possibleImporters(const std::string &file,
                                                                 std::size_t most) {
  const FileId id = summaries_.find(file);
  const auto found = id == kNoFile ? std::nullopt : graph().withPossibleImporters(id, most);
  if (!found) return std::nullopt;
  std::vector<std::string> importers;
  for (const FileId importer : *found)
    if (importer != id) importers.push_back(summaries_.path(importer));
  return importers;
}

std::vector<std::string> Index::importersOfName(const std::string &file, std::string_view name) {
  const FileId id = summaries_.find(file);
  std::vector<std::string> found;
  if (id == kNoFile) return found;
  const auto takesIt = [&](const Import &import) {
    return import.file == id && (import.member == kNoName || import.member == nameOf(name));
  };
  for (const FileId importer : graph().importersOf(id))
    if (std::ranges::any_of(summaries_.of(importer).imports, takesIt))
      found.emplace_back(summaries_.path(importer));
  return found;
}

bool Index::areConnected(const std::string &one, const std::string &other) {
  const FileId first = summaries_.find(one);
  const FileId second = summaries_.find(other);
  return first == kNoFile || second == kNoFile || graph().areConnected(first, second);
}

std::vector<Index::Caller> Index::callersOf(Name name) {
  std::vector<Caller> callers;
  anyCallerOf(name, [&](const Caller &caller) {
    callers.push_back(caller);
    return false;
  });
  return callers;
}

bool Index::definesMethodsWithout(const std::string &file, Name name,
                                  const std::vector<Name> &words) {
  const auto isMethod = [&](const Definition &each) {
    return each.name == name && each.isCallable() && each.owner != kTopLevel;
  };
  summaries_.outlineAll();
  bool isDefined = false;
  for (FileId other = 0; other < summaries_.size(); ++other) {
    if (std::ranges::none_of(summaries_.of(other).definitions, isMethod) ||
        !areConnected(file, summaries_.path(other)))
      continue;
    isDefined = true;
    const Summary &summary = summaries_.of(other, Detail::Complete);
    for (const Definition &holder : summary.definitions) {
      const auto leadsThere = [&](const Definition &method) {
        return isMethod(method) && (&method == &holder || summary.uses(method, holder.name));
      };
      if (holder.isCallable() &&
          std::ranges::any_of(words, [&](Name word) { return summary.uses(holder, word); }) &&
          std::ranges::any_of(summary.definitions, leadsThere))
        return false;
    }
  }
  return isDefined;
}

bool Index::anyCallerOf(Name name, const std::function<bool(const Caller &)> &test) {
  const auto holdsIn = [&](FileId file) {
    const Summary &summary = summaries_.of(file, Detail::Complete);
    return std::ranges::any_of(summary.definitions, [&](const Definition &definition) {
      return summary.uses(definition, name) &&
             test({summaries_.path(file), definition.name, definition.kind});
    });
  };
  summaries_.outlineAll();
  std::vector<FileId> unparsed;
  for (FileId file = 0; file < summaries_.size(); ++file) {
    const Summary &summary = summaries_.of(file);
    if (!summary.mentioned.mayHold(name)) continue;
    if (!summary.isComplete)
      unparsed.push_back(file);
    else if (holdsIn(file))
      return true;
  }
  summaries_.obtainAll(unparsed, Detail::Complete);
  return std::ranges::any_of(unparsed, holdsIn);
}

bool Index::isUnusedInScript(const std::string &file, std::uint32_t offset) {
  const FileId id = summaries_.find(file);
  if (id == kNoFile) return false;
  const Summary &summary = summaries_.of(id, Detail::Complete);
  {
    const std::scoped_lock lock(mutex_);
    const auto [known, isNew] = leftOutOfScripts_.try_emplace(id);
    if (isNew) known->second = leftOutOfScript(summary);
    if (known->second.empty() || !known->second[summary.definitionAt(offset)]) return false;
  }
  return graph().importersOf(id).empty();
}

bool Index::isUnused(const std::string &file, std::uint32_t offset) {
  const FileId id = summaries_.find(file);
  if (id == kNoFile) return false;
  // A package that gathers names is there for others to call.
  const FileId package = summaries_.find(file.substr(0, file.rfind('/')) + "/__init__.py");
  if (package != kNoFile && !summaries_.of(package).imports.empty()) return false;
  const Summary &summary = summaries_.of(id);
  const DefinitionId definition = summary.definitionAt(offset);
  if (!summary.definitions[definition].isCallable()) return false;
  const ImportGraph &imports = graph();
  const std::scoped_lock lock(mutex_);
  if (!unused_) unused_ = std::make_unique<UnusedCode>(summaries_, imports);
  return unused_->contains({id, definition});
}

std::size_t Index::sizeOfProgram(const std::string &file) {
  const FileId id = summaries_.find(file);
  return id == kNoFile ? 1 : graph().programOf(id).size();
}

} // namespace oomlint::index
