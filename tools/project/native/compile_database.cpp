#include "project/native/compile_database.h"

#include "project/files/decoding.h"
#include "project/files/paths.h"
#include "support/input_error.h"
#include "support/scoped_value.h"
#include "support/text.h"
#include "system/system.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

namespace oomlint {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxDatabaseBytes = 200'000'000;
constexpr std::size_t kMaxOptionsFileBytes = 1'000'000;

/// The items of one of nvcc's lists. A comma that is escaped or in double quotes parts none.
std::vector<std::string> listItems(std::string_view list) {
  std::vector<std::string> items(1);
  bool quoted = false;
  for (std::size_t at = 0; at < list.size(); ++at) {
    quoted ^= list[at] == '"';
    if (list.substr(at).starts_with("\\,"))
      items.back() += list[++at];
    else if (list[at] == ',' && !quoted)
      items.emplace_back();
    else
      items.back() += list[at];
  }
  std::erase(items, "");
  return items;
}

/// One flag that matters, with one value.
struct Option {
  /// The folders are in the order in which they are searched.
  enum class Kind : std::uint8_t { Quoted, Folder, System, Last, Define, Undefine, Header };

  Kind kind;
  std::string value;
  bool isPassedOn; ///< By nvcc to the host's compiler, which gets these before all others.
};

class CommandReader {
public:
  CommandReader(const fs::path &folder, bool isNvcc) : folder_(folder), isNvcc_(isNvcc) {}

  void read(std::vector<std::string> words) {
    using Kind = Option::Kind;
    std::erase_if(words, [](const std::string &word) {
      return isAnyOf(word, {"-Xclang", "-Xpreprocessor"});
    });
    for (std::size_t at = 0; at < words.size(); ++at) {
      // A value is joined to its flag, follows it after '=', or is the next word.
      std::vector<std::string> values;
      const auto takes = [&](std::initializer_list<std::string_view> flags) {
        for (const std::string_view flag : flags) {
          if (!words[at].starts_with(flag)) continue;
          std::string value = words[at].substr(flag.size());
          if (value.empty() && at + 1 < words.size()) value = words[++at];
          if (value.starts_with('=')) value.erase(0, 1);
          values = isNvcc_ ? listItems(value) : std::vector{value};
          return true;
        }
        return false;
      };
      const auto keeps = [&](Kind kind, std::initializer_list<std::string_view> flags) {
        if (!takes(flags)) return false;
        for (const std::string &each : values) options_.push_back({kind, each, isPassedOn_});
        return true;
      };
      // The first are for other tools than the preprocessor.
      if (takes({"-include-pch", "-Xptxas", "--ptxas-options", "-Xlinker", "--linker-options",
                 "-Xnvlink", "--nvlink-options", "-Xarchive", "--archive-options", "-Xcudafe",
                 "-Xassembler"}) ||
          keeps(Kind::Quoted, {"-iquote"}) || keeps(Kind::Folder, {"-I", "--include-path"}) ||
          keeps(Kind::System, {"-isystem", "--system-include"}) ||
          keeps(Kind::Last, {"-idirafter"}) || keeps(Kind::Define, {"-D", "--define-macro"}) ||
          keeps(Kind::Undefine, {"-U", "--undefine-macro"}) ||
          keeps(Kind::Header, {"-include", "--pre-include", "-imacros"}))
        continue;
      if (words[at].starts_with("-Wp,")) {
        readNested(listItems(words[at].substr(4)), false);
      } else if (takes({"-Xcompiler", "--compiler-options"})) {
        const ScopedValue passedOn(isPassedOn_, true);
        readNested(splitCommand(fmt::format("{}", fmt::join(values, " "))), false);
      } else if (takes({"--options-file", "-optf", "@"})) {
        for (const std::string &each : values) readOptionsFile(absolute(each));
      }
    }
  }

  BuildFlags finish() && {
    using Kind = Option::Kind;
    std::ranges::stable_partition(options_, &Option::isPassedOn);
    std::map<Kind, std::vector<std::string>> folders;
    for (const Option &option : options_) {
      const std::string &value = option.value;
      if (option.kind == Kind::Define) {
        // Clang is given the undefinitions last, so one that came earlier must go.
        std::erase(flags_.undefines, value.substr(0, value.find_first_of("=(")));
        flags_.defines.push_back(value);
      } else if (option.kind == Kind::Undefine) {
        flags_.undefines.push_back(value);
      } else if (option.kind == Kind::Header) {
        flags_.firstHeaders.push_back(isFile(absolute(value)) ? absolute(value) : value);
      } else {
        folders[option.kind].push_back((fs::path(absolute(value)) / "").parent_path().string());
      }
    }
    for (const std::string &folder : folders[Kind::System])
      std::erase(folders[Kind::Folder], folder);
    for (const auto &[kind, paths] : folders)
      std::ranges::copy(paths, std::back_inserter(flags_.includeFolders));
    return std::move(flags_);
  }

private:
  static bool isFile(const std::string &path) {
    std::error_code ignored;
    return fs::is_regular_file(path, ignored);
  }
  std::string absolute(const std::string &path) const {
    return (folder_ / path).lexically_normal().string();
  }

  void readNested(std::vector<std::string> words, bool isForNvcc) {
    constexpr int kMaxNesting = 8;
    const ScopedValue deeper(nesting_, nesting_ + 1);
    const ScopedValue reader(isNvcc_, isForNvcc);
    if (nesting_ <= kMaxNesting) read(std::move(words));
  }

  void readOptionsFile(const std::string &path) {
    if (std::ranges::count(flags_.optionsFiles, path) > 0) return;
    flags_.optionsFiles.push_back(path);
    if (!isFile(path)) return;
    const auto file =
        decodeStored(path, system::readFile(path, kMaxOptionsFileBytes), Medium::File);
    readNested(splitCommand(file->text().substr(file->lineStart(1))), isNvcc_);
  }

  const fs::path &folder_;
  bool isNvcc_; ///< Its values are lists, where GCC takes `-DF(a,b)=a` whole.
  bool isPassedOn_ = false;
  int nesting_ = 0;
  std::vector<Option> options_;
  BuildFlags flags_;
};

/// Where the project was when the database was made, if that was elsewhere, as in a container.
std::string formerRoot(const nlohmann::json &entries, const fs::path &root) {
  std::error_code ignored;
  std::string best;
  std::size_t longest = 0; // of the paths within the project, which is the least likely by chance
  for (const nlohmann::json &entry : entries) {
    const fs::path source =
        fs::path(entry.at("directory").get<std::string>()) / entry.at("file").get<std::string>();
    const std::string path = source.lexically_normal().string();
    if (source.is_relative() ||
        fs::weakly_canonical(source, ignored).string().starts_with((root / "").string()))
      return "";
    for (std::size_t slash = path.find('/', 1);
         slash < path.size() && path.size() - slash > longest; slash = path.find('/', slash + 1)) {
      if (!fs::is_regular_file(root / path.substr(slash + 1), ignored)) continue;
      best = path.substr(0, slash);
      longest = path.size() - slash;
      break;
    }
  }
  return best;
}

/// `word` is a path, or a flag with paths.
std::string relocated(std::string word, const std::string &from, const std::string &to) {
  for (std::size_t at = 0; !from.empty() && (at = word.find(from, at)) != std::string::npos;) {
    const std::size_t end = at + from.size();
    const std::size_t item = at == 0 ? 0 : word.find_last_of(",= ", at - 1) + 1;
    const bool isWhole =
        word.find('/', item) == at && (end == word.size() || word[end] == '/' || word[end] == ',');
    if (isWhole) word.replace(at, from.size(), to);
    at += isWhole ? to.size() : 1;
  }
  return word;
}

} // namespace

BuildFlags flagsOfCommand(const std::vector<std::string> &words, const fs::path &folder) {
  // A launcher such as ccache may come first.
  CommandReader reader(folder, std::ranges::any_of(words, [](const std::string &word) {
                         return isAnyOf(nameOf(word), {"nvcc", "nvcc.exe"});
                       }));
  reader.read(words);
  return std::move(reader).finish();
}

std::vector<std::string> splitCommand(std::string_view command) {
  std::vector<std::string> words;
  bool inWord = false;
  char quote = 0;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const char c = command[at];
    if (quote == 0 && static_cast<unsigned char>(c) <= ' ') {
      inWord = false;
      continue;
    }
    if (!std::exchange(inWord, true)) words.emplace_back();
    if (c == '\\' && quote != '\'' && at + 1 < command.size())
      words.back() += command[++at];
    else if (c == quote || (quote == 0 && (c == '"' || c == '\'')))
      quote = quote == 0 ? c : '\0';
    else
      words.back() += c;
  }
  return words;
}

fs::path findCompileDatabase(const fs::path &root) {
  std::error_code ignored;
  for (const char *folder : {"", "build", "out", "cmake-build-debug", "cmake-build-release"})
    if (fs::path file = root / folder / "compile_commands.json"; fs::is_regular_file(file, ignored))
      return file;
  return {};
}

std::map<std::string, BuildFlags> readCompileDatabase(const fs::path &file, const fs::path &root) {
  std::map<std::string, BuildFlags> database;
  try {
    const auto entries = nlohmann::json::parse(system::readFile(file, kMaxDatabaseBytes));
    if (!entries.is_array()) throw InputError("expected a list of commands");
    const auto here = [from = formerRoot(entries, root), to = root.string()](std::string word) {
      return relocated(std::move(word), from, to);
    };
    for (const nlohmann::json &entry : entries) {
      const fs::path folder = file.parent_path() / here(entry.at("directory"));
      auto words = entry.contains("arguments")
                       ? entry.at("arguments").get<std::vector<std::string>>()
                       : splitCommand(entry.at("command").get<std::string>());
      std::ranges::transform(words, words.begin(), here);
      std::error_code ignored;
      database.try_emplace(fs::weakly_canonical(folder / here(entry.at("file")), ignored).string(),
                           flagsOfCommand(words, folder));
    }
  } catch (const nlohmann::json::exception &error) {
    const std::string_view cause = error.what();
    throw InputError(fmt::format("{}: {}", file.string(), cause.substr(cause.find(' ') + 1)));
  } catch (const InputError &error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
  return database;
}

} // namespace oomlint
