#include "project/python_vocabulary.h"

#include <algorithm>
#include <utility>

namespace oomlint {

Vocabulary::Vocabulary(std::size_t textBytes, const CueBook &book, Survey &survey,
                       std::vector<Import> &imports)
    : book_(book), survey_(survey), imports_(imports) {
  constexpr std::size_t kBytesPerWord = 48;
  words_.reserve(textBytes / kBytesPerWord);
  index_.reserve(words_.capacity() / 2);
}

bool Vocabulary::isImported(std::string_view library) const {
  const auto matches = [&](std::string_view name) { return matchGlob(library, name, '.'); };
  if (library.starts_with('*')) return library != "**" && std::ranges::any_of(libraries_, matches);
  const std::uint64_t hash = quickHash(library);
  return words_[index_.find(hash, [&](Id id) { return words_[id].hash == hash; })].isInImport;
}

void Vocabulary::describe(Word &word, std::string_view spelled, std::uint64_t hash) const {
  word.described = true;
  if (spelled.empty()) return;
  const CueBook::Word *known = book_.find(spelled, hash);
  if (!known) return;
  word.asMethod = known->asMethod;
  word.asOverride = known->asOverride;
  word.anywhere = known->anywhere;
  for (const CueBook::Member *member : known->members)
    if (survey_.hasWildcard || member->library.empty() || isImported(member->library))
      (member->needsCall ? word.asCalledMember : word.asMember) |= member->cues;
}

void Vocabulary::noteLibraries(std::string_view statement) {
  const model::Hints &hints = book_.hints();
  for (std::size_t at = 0; at < statement.size(); ++at) {
    if (!isWordByte(statement[at])) continue;
    const std::string_view name = firstWord(statement.substr(at));
    at += name.size();
    if (std::exchange((*this)[quickHash(name)].isInImport, true)) continue;
    libraries_.push_back(name);
    survey_.namesAutograd = survey_.namesAutograd || model::isAnyOf(name, hints.entryWords);
    survey_.namesFramework = survey_.namesFramework || survey_.namesAutograd ||
                             model::isAnyOf(name, hints.dataWords) || name.ends_with("_capnp");
  }
}

void Vocabulary::readImport(std::string_view statement) {
  constexpr std::size_t kNowhere = std::string_view::npos;
  noteLibraries(statement);
  std::string from;
  std::string_view module;
  const std::size_t first = imports_.size();
  if (statement.starts_with("from")) {
    const std::size_t keyword =
        std::min(findText(statement, " import"), findText(statement, ".import"));
    if (keyword == kNowhere) return;
    from = module = trim(statement.substr(4, keyword - 3));
    std::erase_if(from, [](char c) { return c == '\\' || static_cast<unsigned char>(c) <= ' '; });
    statement.remove_prefix(keyword + 1);
    imports_.push_back({from});
    if (!from.ends_with('.')) from += '.';
  }
  for (std::string_view item : split(statement.substr(6), ',')) {
    item = trim(item.substr(skipAll<' ', '('>(item, 0)));
    survey_.hasWildcard |= item == "*";
    const std::string_view dotted = item.substr(0, findAny<' ', '\t', ')', '*'>(item, 0));
    if (dotted.empty()) continue;
    imports_.push_back({from + std::string(dotted)});
    if (!from.empty())
      imports_[first].names.push_back(Survey::nameOf(dotted));
    else if (hasText(dotted, "."))
      imports_.push_back({std::string(firstWord(dotted))});
    const std::size_t alias = findText(item, " as ");
    const std::string_view local = firstWord(alias == kNowhere ? item : item.substr(alias + 4));
    const std::string_view original =
        alias == kNowhere ? local : dotted.substr(dotted.rfind('.') + 1);
    if (original.empty()) continue;
    (*this)[quickHash(local)].importedAs = Survey::nameOf(original);
    if (original != local) aliases_.emplace_back(local, original);
    if (!module.empty()) taken_.emplace_back(local, module.substr(module.rfind('.') + 1));
  }
}

void Vocabulary::describeImports() {
  for (const auto &[local, original] : aliases_)
    describe((*this)[quickHash(local)], original, quickHash(original));
  // Where a model covers a whole module, only the module's name has the cue.
  for (const auto &[local, module] : taken_) {
    Word covering;
    describe(covering, module, quickHash(module));
    (*this)[quickHash(local)].asCalledMember |= covering.asMember;
  }
}

} // namespace oomlint
