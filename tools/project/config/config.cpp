#include "project/config/config.h"

#include "project/config/setting_values.h"
#include "project/files/decoding.h"
#include "support/input_error.h"
#include "support/text.h"
#include "system/system.h"

#include <fmt/core.h>
#include <toml++/toml.h>

namespace oomlint {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxConfigBytes = 10'000'000;

std::string read(const fs::path &file) {
  try {
    return system::readFile(file, kMaxConfigBytes);
  } catch (const InputError &error) {
    throw InputError(fmt::format("{}: {}", file.generic_string(), error.what()));
  }
}

bool hasOwnTable(std::string pyproject) {
  std::erase(pyproject, '\0'); // so that a table in UTF-16 is refused, and not passed over
  if (!hasText(pyproject, "oomlint")) return false;
  try {
    return static_cast<bool>(toml::parse(pyproject).at_path("tool.oomlint"));
  } catch (const toml::parse_error &) {
    return hasText(pyproject, "tool.oomlint"); // then reading it reports the error
  }
}

void checkSelector(const std::string &selector) { expandSelectors({selector}); }

/// Reads one file over what the files that it extends have set.
class ConfigReader {
public:
  ConfigReader(fs::path file, Config &config, std::set<fs::path> &seen)
      : file_(std::move(file)), config_(config), seen_(seen) {}

  void run() {
    const std::string text = read(file_);
    if (isUtf16(text))
      throw InputError(fmt::format("{}: it is UTF-16; save it as UTF-8", file_.generic_string()));
    config_.text += text;
    toml::table document;
    try {
      document = toml::parse(text);
    } catch (const toml::parse_error &error) {
      fail(error.source(), error.description());
    }
    const std::string section = file_.filename() == "pyproject.toml" ? "tool.oomlint" : "";
    const toml::table *settings =
        section.empty() ? &document : document.at_path(section).as_table();
    if (!settings) return;
    // First, since a file for a later version may well have keys that this one lacks.
    if (const toml::node *required = settings->get("required-version")) checkVersion(*required);
    if (const toml::node *base = settings->get("extend")) extend(*base);
    for (const auto &[key, value] : *settings) set(key, value);
    if (settings->contains("model") || settings->contains("shippers"))
      config_.models.push_back({file_.generic_string(), text, section});
  }

private:
  using Check = void (*)(const std::string &);

  [[noreturn]] void fail(const toml::source_region &where, std::string_view cause) const {
    throw InputError(fmt::format("{}:{}:{}: {}", file_.generic_string(), where.begin.line,
                                 where.begin.column, cause));
  }

  /// Gives an error of `work` its position.
  template <typename Work>
  auto at(const toml::source_region &where, Work work) const {
    try {
      return work();
    } catch (const InputError &error) {
      fail(where, error.what());
    }
  }

  std::string string(const toml::node &node) const {
    if (!node.is_string()) fail(node.source(), "expected a string");
    return node.value_or(std::string());
  }
  const toml::table &table(const toml::node &node) const {
    if (!node.is_table()) fail(node.source(), "expected a table");
    return *node.as_table();
  }
  fs::path resolve(const std::string &path) const {
    return (file_.parent_path() / path).lexically_normal();
  }

  std::vector<std::string> strings(const toml::node &node, Check check = nullptr) const {
    if (!node.is_array()) fail(node.source(), "expected a list of strings");
    std::vector<std::string> values;
    for (const toml::node &item : *node.as_array()) {
      values.push_back(string(item));
      if (check) at(item.source(), [&] { check(values.back()); });
    }
    return values;
  }

  void checkVersion(const toml::node &node) const {
    const std::string required = string(node);
    if (!at(node.source(), [&] { return meetsRequirement(OOMLINT_VERSION, required); }))
      fail(node.source(),
           fmt::format("this needs oomlint {}, but this is {}", required, OOMLINT_VERSION));
  }

  void extend(const toml::node &node) {
    std::error_code error;
    const fs::path base = fs::canonical(resolve(string(node)), error);
    if (error)
      fail(node.source(), fmt::format("cannot extend '{}': {}", string(node), error.message()));
    if (!seen_.insert(base).second)
      fail(node.source(), "the config files extend one another in a circle");
    ConfigReader(base, config_, seen_).run();
  }

  void setSeverities(const toml::node &node) {
    static const std::map<std::string, Severity> kSeverities{
        {"note", Severity::Note}, {"warning", Severity::Warning}, {"error", Severity::Error}};
    for (const auto &entry : table(node)) {
      const auto severity = kSeverities.find(string(entry.second));
      if (severity == kSeverities.end())
        fail(entry.second.source(), R"(expected "note", "warning" or "error")");
      const std::string selector(entry.first.str());
      for (const std::string_view rule :
           at(entry.first.source(), [&] { return expandSelectors({selector}); }))
        config_.severities[rule] = severity->second;
    }
  }

  void set(const toml::key &key, const toml::node &value) {
    static const std::vector<std::string_view> kKeys{
        "baseline",         "compile-commands", "defines", "exclude",      "extend",
        "extend-exclude",   "extend-select",    "ignore",  "include-dirs", "model",
        "per-file-ignores", "required-version", "select",  "severity",     "shippers",
        "size-threshold"};
    if (key == "tool")
      fail(key.source(),
           "only pyproject.toml has [tool.oomlint]; here the settings stand at the top");
    if (std::ranges::count(kKeys, key.str()) == 0)
      fail(key.source(),
           fmt::format("unknown setting '{}'{}", key.str(), suggestion(key.str(), kKeys)));
    const auto append = [](std::vector<std::string> &list, std::vector<std::string> more) {
      std::ranges::move(more, std::back_inserter(list));
    };
    // Keys come in alphabetical order, so `exclude` is set before `extend-exclude` adds to it.
    if (key == "select") config_.select = strings(value, checkSelector);
    if (key == "extend-select") append(config_.extendSelect, strings(value, checkSelector));
    if (key == "ignore") append(config_.ignore, strings(value, checkSelector));
    if (key == "exclude") config_.exclude = strings(value);
    if (key == "extend-exclude") append(config_.exclude, strings(value));
    if (key == "defines") append(config_.defines, strings(value, checkDefine));
    if (key == "compile-commands") config_.compileCommands = resolve(string(value));
    if (key == "baseline") config_.baseline = resolve(string(value));
    if (key == "severity") setSeverities(value);
    if (key == "include-dirs")
      for (const std::string &folder : strings(value))
        config_.includeDirs.push_back(resolve(folder).generic_string());
    if (key == "per-file-ignores")
      for (const auto &[pattern, selectors] : table(value))
        config_.perFileIgnores.emplace_back(pattern.str(), strings(selectors, checkSelector));
    if (key == "size-threshold") {
      const std::string size =
          value.is_integer() ? std::to_string(value.value_or(std::int64_t{0})) : string(value);
      config_.rules.sizeThreshold = at(value.source(), [&] { return parseSize(size); });
    }
  }

  fs::path file_;
  Config &config_;
  std::set<fs::path> &seen_;
};

} // namespace

fs::path configFileIn(const fs::path &folder) {
  std::error_code ignored;
  for (const char *name : {".oomlint.toml", "oomlint.toml"})
    if (fs::is_regular_file(folder / name, ignored)) return folder / name;
  const fs::path pyproject = folder / "pyproject.toml";
  return fs::is_regular_file(pyproject, ignored) && hasOwnTable(read(pyproject)) ? pyproject
                                                                                 : fs::path();
}

fs::path ConfigChoice::fileFor(const fs::path &folder) const {
  return isolated || !file.empty() ? file : configFileIn(folder);
}

Config readConfig(const fs::path &file) {
  Config config;
  std::set<fs::path> seen{fs::weakly_canonical(file)};
  ConfigReader(file, config, seen).run();
  return config;
}

} // namespace oomlint
