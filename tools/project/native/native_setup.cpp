#include "project/native/native_setup.h"

#include "project/files/discovery.h"
#include "project/files/paths.h"
#include "project/native/native_scan.h"
#include "support/input_error.h"
#include "support/text.h"

#include <algorithm>

namespace oomlint {
namespace {

namespace fs = std::filesystem;

/// A project's own `math.h` is not what `<math.h>` means.
bool isSystemHeader(const scan::Include &include) {
  static const std::set<std::string_view> kNames{
      "assert.h", "complex.h", "ctype.h",  "errno.h",  "float.h",   "limits.h",
      "math.h",   "memory.h",  "signal.h", "stdarg.h", "stdbool.h", "stddef.h",
      "stdint.h", "stdio.h",   "stdlib.h", "string.h", "time.h",    "unistd.h"};
  return !include.quoted && (kNames.contains(include.name) || !hasText(include.name, "."));
}

bool isInside(const std::string &path, const fs::path &folder) {
  return (path + '/').starts_with((folder / "").string());
}

std::ptrdiff_t commonPrefix(const std::string &a, const std::string &b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

} // namespace

NativeSetup::NativeSetup(const fs::path &root, const Config &config,
                         const std::vector<std::string> &projectFiles, const Sources &sources)
    : config_(config), sources_(sources) {
  for (const std::string &path : projectFiles)
    byFileName_.emplace(fs::path(path).filename().string(), path);
  const fs::path file =
      config.compileCommands.empty() ? findCompileDatabase(root) : config.compileCommands;
  if (!file.empty()) database_ = readCompileDatabase(file, root);
  // Headers of the toolkit and of frameworks take many seconds, and the models replace them.
  const auto isOutside = [&](const std::string &path) {
    return fs::path(path).is_absolute() && !isInside(path, root) &&
           !isInside(path, file.parent_path());
  };
  for (auto &[path, flags] : database_) {
    std::erase_if(flags.includeFolders, isOutside);
    std::erase_if(flags.firstHeaders, isOutside);
  }
}

const NativeSetup::Includes &NativeSetup::includesOfProject() const {
  std::call_once(includesRead_, [&] {
    for (const auto &[name, path] : byFileName_) {
      if (isPython(path)) continue;
      try {
        const auto source = sources_.read(path);
        for (const scan::Include &include : scan::includes(source->text()))
          if (!isSystemHeader(include) && byFileName_.contains(nameOf(include.name)))
            includes_.emplace(nameOf(include.name), Inclusion{path, std::string(include.name)});
      } catch (const InputError &) {
        continue; // it is reported if it is among the files to check
      }
    }
  });
  return includes_;
}

std::string NativeSetup::includerOf(const std::string &path) const {
  const auto merit = [&](const std::string &includer) {
    return std::pair(fs::path(includer).stem() == fs::path(path).stem(),
                     commonPrefix(includer, path));
  };
  std::string best;
  for (auto [it, end] = includesOfProject().equal_range(nameOf(path)); it != end; ++it) {
    const auto &[includer, name] = it->second;
    const std::string beside =
        (fs::path(includer).parent_path() / name).lexically_normal().string();
    if (includer != path && (beside == path || findHeader(includer, name) == path) &&
        (best.empty() || merit(includer) > merit(best)))
      best = includer;
  }
  return best;
}

std::string NativeSetup::hostOf(const std::string &path) const {
  std::set<std::string> seen{path};
  std::string host = includerOf(path);
  while (isHeaderPart(host) && seen.insert(host).second) {
    std::string outer = includerOf(host);
    if (outer.empty() || outer == path) break;
    host = std::move(outer);
  }
  return host;
}

std::string NativeSetup::findHeader(const std::string &includer, std::string_view name) const {
  // Of the files whose path ends with the name, the one nearest to the includer.
  std::string best;
  for (auto [it, end] = byFileName_.equal_range(nameOf(name)); it != end; ++it)
    if (it->second.ends_with('/' + std::string(name)) && it->second != includer &&
        (best.empty() || commonPrefix(it->second, includer) > commonPrefix(best, includer)))
      best = it->second;
  return best;
}

std::set<std::string> NativeSetup::followIncludes(const std::string &path,
                                                  BuildFlags &flags) const {
  const std::vector<std::string> given = flags.includeFolders;
  std::set<std::string> switches;
  std::set<std::string> seen{path};
  for (std::vector work{path}; !work.empty();) {
    const std::string includer = std::move(work.back());
    work.pop_back();
    std::shared_ptr<const SourceFile> source;
    try {
      std::string stored = sources_.readStored(includer);
      if (isUtf16(stored)) flags.headersToDecode.push_back(includer);
      source = decodeStored(includer, std::move(stored), sources_.mediumOf(includer));
    } catch (const InputError &) {
      if (includer == path) throw;
      continue;
    }
    switches.merge(scan::gpuSwitches(source->text()));
    // A file is built only if its own header declares what it defines.
    if (includer != path && fs::path(includer).stem() == fs::path(path).stem())
      if (const std::string_view name = scan::enclosingSwitch(source->text()); !name.empty())
        switches.emplace(name);
    for (const scan::Include &include : scan::includes(source->text())) {
      std::string header;
      const auto holds = [&](const fs::path &folder) {
        std::error_code ignored;
        header = (folder / include.name).lexically_normal().string();
        return fs::is_regular_file(header, ignored);
      };
      if (!(include.quoted && holds(fs::path(includer).parent_path())) &&
          std::ranges::none_of(given, holds)) {
        header = isSystemHeader(include) ? "" : findHeader(includer, include.name);
        if (header.empty()) continue;
        std::string folder = header.substr(0, header.size() - include.name.size());
        if (std::ranges::count(flags.includeFolders, folder) == 0)
          flags.includeFolders.push_back(std::move(folder));
      }
      if (seen.insert(header).second) work.push_back(header);
    }
  }
  return switches;
}

std::vector<BuildFlags> NativeSetup::configurations(const std::string &path) const {
  const auto built = database_.find(path);
  BuildFlags plain = built == database_.end() ? BuildFlags{} : built->second;
  plain.includeFolders.insert(plain.includeFolders.begin(), config_.includeDirs.begin(),
                              config_.includeDirs.end());
  plain.defines.insert(plain.defines.end(), config_.defines.begin(), config_.defines.end());
  std::set<std::string> switches = followIncludes(path, plain);
  const auto source = sources_.read(path);
  // A file that asks for the CUDA compiler is built with it too, whatever its extension.
  if (const std::string compiler = "__CUDACC__";
      !path.ends_with(".cu") && !path.ends_with(".cuh") && hasWord(source->text(), compiler))
    switches.insert(compiler);

  BuildFlags withGpu = plain;
  bool hasOtherSide = false;
  for (const std::string &name : switches) {
    const auto sets = [&](const std::string &flag) {
      return flag.substr(0, flag.find('=')) == name;
    };
    if (std::ranges::any_of(plain.defines, sets) || std::ranges::any_of(plain.undefines, sets))
      continue;
    withGpu.defines.push_back(name);
    plain.undefines.push_back(name);
    hasOtherSide |= hasWord(source->text(), name) &&
                    (hasText(source->text(), "#else") || hasText(source->text(), "ndef " + name));
  }
  if (hasOtherSide) return {withGpu, plain};
  return {withGpu};
}

} // namespace oomlint
