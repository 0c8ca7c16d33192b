#include "models.h"

#include "domains/frameworks/effects.h"
#include "domains/ownership/effects.h"
#include "support/embedded_file.h"
#include "toml_reader.h"

#include <fmt/core.h>

#include <algorithm>

namespace oomlint::embedded {
std::span<const EmbeddedFile> models();
} // namespace oomlint::embedded

namespace oomlint::rules {
namespace {

/// C++ names may be written with `::`.
std::string dotted(std::string name) {
  for (std::size_t at = name.find("::"); at != std::string::npos; at = name.find("::"))
    name.replace(at, 2, ".");
  return name;
}

class Loader : TomlReader {
public:
  Loader(std::string_view source, model::Library &library, bool isUsers = false)
      : TomlReader(source), library_(library), isUsers_(isUsers) {}

  void load(const toml::table &file) {
    if (!isUsers_) allowOnly(file, {"hints", "names", "priors", "remedies", "shippers", "model"});
    if (const toml::node *models = file.get("model"); models && !models->is_array())
      fail(*models, "expected [[model]] entries");
    if (const toml::table *hints = file["hints"].as_table()) loadHints(*hints);
    if (const toml::table *names = file["names"].as_table()) loadLists(*names, library_.nameLists);
    if (const toml::table *priors = file["priors"].as_table())
      loadLists(*priors, library_.priorLists);
    if (const toml::table *remedies = file["remedies"].as_table())
      library_.remedies = {text(*remedies, "detach"),          text(*remedies, "module"),
                           text(*remedies, "no-grad"),         text(*remedies, "cpp-guard"),
                           text(*remedies, "clear-gradients"), text(*remedies, "save-output"),
                           text(*remedies, "copy-tensor"),     text(*remedies, "copy-array"),
                           text(*remedies, "copy-message"),    text(*remedies, "copy-table"),
                           text(*remedies, "freeze"),          text(*remedies, "load-to-host")};
    if (const toml::table *shippers = file["shippers"].as_table())
      for (const auto &[key, node] : *shippers) loadShipper(key.str(), table(node));
    if (const toml::array *models = file["model"].as_array())
      for (const toml::node &node : *models) loadModel(table(node));
  }

private:
  void loadLists(const toml::table &entry, model::Library::Lists &lists) const {
    for (const auto &[key, node] : entry)
      for (const std::string &word : words(entry, key.str()))
        lists[std::string(key.str())].all.emplace_back(word);
  }

  void loadHints(const toml::table &entry) {
    model::Hints &hints = library_.hints;
    const std::map<std::string_view, std::vector<std::string> *> lists{
        {"libraries", &hints.libraries},          {"reflection", &hints.reflection},
        {"code-loaders", &hints.codeLoaders},     {"near-reflection", &hints.nearReflection},
        {"data-words", &hints.dataWords},         {"allocating", &hints.allocating},
        {"releasing", &hints.releasing},          {"header-words", &hints.headerWords},
        {"member-lookups", &hints.memberLookups}, {"search-paths", &hints.searchPaths},
        {"entry-words", &hints.entryWords},       {"release-verbs", &hints.releaseVerbs}};
    for (const auto &[key, node] : entry) {
      if (!lists.contains(key.str())) fail(node, fmt::format("unknown key '{}'", key.str()));
      std::ranges::copy(words(entry, key.str()), std::back_inserter(*lists.at(key.str())));
    }
  }

  void loadShipper(std::string_view key, const toml::table &entry) {
    allowOnly(entry, {"name", "help", "argument-help", "refuses-above", "functions-by-value",
                      "shares-arrays", "traces-scalars", "compiles", "defaults-to-threads"});
    library_.shippers[std::string(key)] = library_.add(model::Shipper{
        text(entry, "name"), text(entry, "help"), text(entry, "argument-help"),
        entry["refuses-above"].value_or(0.0), entry["functions-by-value"].value_or(true),
        entry["shares-arrays"].value_or(false), entry["traces-scalars"].value_or(false),
        entry["compiles"].value_or(false), entry["defaults-to-threads"].value_or(false)});
  }

  model::Model readModel(const toml::table &entry) const {
    model::Model model{.effect = model::effectNamed(text(entry, "effect")),
                       .argument = text(entry, "argument") == "result"
                                       ? model::Model::kResult
                                       : entry["argument"].value_or(0),
                       .keyword = Symbol(text(entry, "keyword")),
                       .variant = entry["variant"].value_or(false),
                       .keepsSize = entry["keeps-size"].value_or(false),
                       .integral = entry["integral"].value_or(false),
                       .tensor = entry["tensor"].value_or(false),
                       .existing = entry["existing"].value_or(false),
                       .copiesSlices = entry["copies-slices"].value_or(false),
                       .elementBytes = entry["element-bytes"].value_or(0),
                       .elementType = text(entry, "element-type"),
                       .resource = text(entry, "resource"),
                       .release = text(entry, "release")};
    if (isUsers_ && model.resource.empty()) model.resource = "the resource";
    if (isUsers_ && model.release.empty()) model.release = "its deallocator";
    for (const std::string &family : words(entry, "families")) model.families.emplace_back(family);
    if (const toml::array *shape = entry["shape"].as_array())
      for (const toml::node &extent : *shape) model.shape.push_back(extent.value_or(0.0));
    if (model.effect == effect::kShip || model.effect == effect::kShipOnCall ||
        entry.contains("shipper")) {
      if (!entry.contains("shipper")) fail(entry, "this effect needs a 'shipper', from [shippers]");
      const auto shipper = library_.shippers.find(text(entry, "shipper"));
      if (shipper == library_.shippers.end())
        fail(entry, fmt::format("unknown shipper '{}'", text(entry, "shipper")));
      model.shipper = shipper->second;
    }
    return model;
  }

  void bind(std::string_view written, const model::Model *model) {
    const std::string name = dotted(std::string(written));
    library_.bindFunction(name, model);
    if (!isUsers_) return;
    library_.bindOverride(Symbol(name), model);
    // The text filters must let through the files and functions that use it.
    const std::string word = name.substr(name.rfind('.') + 1);
    model::Hints &hints = library_.hints;
    for (auto *list : {&hints.dataWords, &hints.allocating})
      if (!word.empty()) list->push_back(word.substr(0, word.find('*')));
  }

  /// The other effects rest on more than a model can say.
  void checkUsersModel(const toml::table &entry) const {
    static const std::vector<std::string_view> kEffects{
        "acquire", "adopt",     "append",         "backward",      "clear",    "collect",
        "cut",     "decode",    "differentiable", "exit",          "grad-off", "inert",
        "listing", "load-file", "network",        "new-reference", "number",   "reallocate",
        "release", "same",      "ship",           "ship-on-call",  "steal"};
    const std::string effect = text(entry, "effect");
    if (std::ranges::count(kEffects, effect) == 0)
      fail(entry, fmt::format("unknown effect '{}'{}", effect, suggestion(effect, kEffects)));
    if (words(entry, "functions").empty() && words(entry, "pairs").empty() &&
        (words(entry, "methods").empty() || words(entry, "on").empty()))
      fail(entry, "a model needs `functions`, `pairs`, or `methods` with `on`");
    if (const toml::node *argument = entry.get("argument");
        argument && argument->value_or(-1) < 0 && text(entry, "argument") != "result")
      fail(*argument, "expected a position from 0, or \"result\"");
  }

  /// Each pair stands for two models: one that acquires, and the one that releases that.
  void loadPairs(const toml::table &entry) {
    for (const std::string &pair : words(entry, "pairs")) {
      const std::string plain = dotted(pair);
      const std::vector<std::string_view> names = split(plain, ':');
      if (names.size() != 2) fail(entry, fmt::format("'{}' is not ACQUIRE:RELEASE", pair));
      model::Model model = readModel(entry);
      // As it was written: each `::` before it became one dot.
      std::size_t colon = pair.find(':');
      while (pair.compare(colon, 2, "::") == 0) colon = pair.find(':', colon + 2);
      model.release = pair.substr(colon + 1);
      bind(names[0], library_.add(model));
      bind(names[1],
           library_.add(
               {.effect = effect::kRelease, .release = model.release, .families = model.families}));
    }
  }

  void loadModel(const toml::table &entry) {
    allowOnly(entry, {"effect",     "in",           "functions",     "on",           "methods",
                      "attributes", "argument",     "keyword",       "variant",      "keeps-size",
                      "integral",   "tensor",       "element-bytes", "element-type", "shape",
                      "resource",   "release",      "shipper",       "families",     "pairs",
                      "existing",   "copies-slices"});
    if (isUsers_) checkUsersModel(entry);
    loadPairs(entry);
    const model::Model *model = library_.add(readModel(entry));
    std::vector<std::string> namespaces = words(entry, "in");
    if (namespaces.empty()) namespaces.emplace_back();
    for (const std::string &prefix : namespaces)
      for (const std::string &name : words(entry, "functions"))
        bind(prefix.empty() || prefix == "." ? name : fmt::format("{}.{}", prefix, name), model);

    for (const std::string &on : words(entry, "on")) {
      const model::Receiver receiver = model::receiverNamed(on);
      if (isUsers_ && !library_.hasReceiver(receiver))
        fail(entry, fmt::format("unknown receiver '{}'", on));
      for (const std::string &name : words(entry, "methods"))
        library_.bindMethod(receiver, Symbol(name), model);
      for (const std::string &name : words(entry, "attributes"))
        library_.bindAttribute(receiver, Symbol(name), model);
    }
  }

  model::Library &library_;
  bool isUsers_;
};

} // namespace

void loadModels(std::string_view toml, std::string_view source, model::Library &library) {
  Loader(source, library).load(TomlReader::parse(toml, source));
}

model::Library libraryWith(std::span<const ModelFile> files) {
  model::Library library;
  for (const EmbeddedFile &file : embedded::models()) loadModels(file.text, file.name, library);
  for (const ModelFile &file : files) {
    const toml::table document = TomlReader::parse(file.text, file.path);
    if (const toml::table *table =
            file.table.empty() ? &document : document.at_path(file.table).as_table())
      Loader(file.path, library, true).load(*table);
  }
  return library;
}

const model::Library &builtinLibrary() {
  static const model::Library library = libraryWith({});
  return library;
}

} // namespace oomlint::rules
