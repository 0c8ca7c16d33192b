#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace oomlint {

/// All that oomlint takes from a build: no other flag reaches Clang, so none can load a plugin or
/// write a file.
struct BuildFlags {
  std::vector<std::string> includeFolders;
  std::vector<std::string> defines; ///< NAME or NAME=VALUE.
  std::vector<std::string> undefines;
  std::vector<std::string> firstHeaders;    ///< Read before the file, as by `-include`.
  std::vector<std::string> optionsFiles;    ///< Where the command says that more flags are.
  std::vector<std::string> headersToDecode; ///< Clang cannot read them as they are stored.
};

/// The flags of a GCC, Clang or nvcc command that was run in `folder`.
BuildFlags flagsOfCommand(const std::vector<std::string> &words,
                          const std::filesystem::path &folder);
/// Splits a command as a POSIX shell would, without expanding anything.
std::vector<std::string> splitCommand(std::string_view command);

/// The project's compile_commands.json, in its root or a build folder; empty if it has none.
std::filesystem::path findCompileDatabase(const std::filesystem::path &root);
/// By absolute source path. Throws InputError, naming the file and the cause.
std::map<std::string, BuildFlags> readCompileDatabase(const std::filesystem::path &file,
                                                      const std::filesystem::path &root);

} // namespace oomlint
