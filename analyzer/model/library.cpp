#include "model/library.h"

#include "source/text.h"

#include <algorithm>

namespace oomlint::model {

std::optional<Effect> parseEffect(std::string_view spelling) {
#define OOMLINT_ENTRY(name, text) {text, Effect::name},
  static const std::unordered_map<std::string_view, Effect> effects{OOMLINT_EFFECTS(OOMLINT_ENTRY)};
  const auto found = effects.find(spelling);
  return found == effects.end() ? std::nullopt : std::optional(found->second);
}

bool Model::releases(const Model &acquisition) const {
  return families.empty() || acquisition.families.empty() ||
         std::ranges::find_first_of(families, acquisition.families) != families.end();
}

bool Hints::mayUseAutograd(std::string_view text, bool python) const {
  return mentions(text, autograd) || (python && !mentions(text, foreign));
}

bool Hints::isModelled(std::string_view module) const {
  return std::ranges::find(libraries, module.substr(0, module.find('.'))) != libraries.end();
}

void Library::bindFunction(std::string_view pattern, const Model *model) {
  const auto wildcards = static_cast<std::size_t>(std::ranges::count(pattern, '*'));
  if (wildcards == 0) {
    functions_[Symbol(pattern)] = model;
    return;
  }
  const std::size_t literals = pattern.size() - wildcards;
  patterns_.insert(
      std::ranges::upper_bound(patterns_, literals, std::greater(), &Pattern::literals),
      {std::string(pattern), literals, pattern.find('*'), pattern.size() - pattern.rfind('*') - 1,
       model});
}

const Model *Library::find(const Table &table, Symbol name) {
  const Model *const *found = table.find(name);
  return found ? *found : nullptr;
}

const Model *Library::function(Symbol name) const {
  if (const Model *exact = exactFunction(name)) return exact;
  const std::string_view text = name.view();
  for (const Pattern &pattern : patterns_) {
    const std::string_view glob = pattern.text;
    // Single bytes first: this runs for every outside name in every file.
    if (text.size() < pattern.literals ||
        (pattern.head > 0 && text[pattern.head - 1] != glob[pattern.head - 1]) ||
        (pattern.tail > 0 && text.back() != glob.back()))
      continue;
    if (text.starts_with(glob.substr(0, pattern.head)) &&
        text.ends_with(glob.substr(glob.size() - pattern.tail)) && matchGlob(glob, text, '.'))
      return pattern.model;
  }
  return nullptr;
}

std::vector<std::string> Library::methodsWith(Receiver on, Effect effect) const {
  std::vector<std::string> names;
  for (const auto &[name, model] : methods_[index(on)])
    if (is(model, effect)) names.push_back(name.str());
  return names;
}

void Library::forEachFunction(
    const std::function<void(std::string_view, const Model &)> &visit) const {
  for (const auto &[name, model] : functions_) visit(name.view(), *model);
  for (const Pattern &pattern : patterns_) visit(pattern.text, *pattern.model);
}

void Library::forEachMethod(
    const std::function<void(Receiver, Symbol, const Model &)> &visit) const {
  for (std::size_t on = 0; on < kReceivers; ++on)
    for (const auto &[name, model] : methods_[on]) visit(static_cast<Receiver>(on), name, *model);
}

bool isAnyOf(std::string_view name, const std::vector<std::string> &words) {
  return std::ranges::find(words, name) != words.end();
}

bool mentions(std::string_view text, const std::vector<std::string> &words) {
  return std::ranges::any_of(words, [&](const std::string &word) { return hasText(text, word); });
}

} // namespace oomlint::model
