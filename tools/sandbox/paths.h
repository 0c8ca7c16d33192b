#pragma once

// Absolute paths without links or dots, as plain strings: the tracer handles thousands a second.

#include <array>
#include <climits>
#include <string>
#include <string_view>

#include <unistd.h>

namespace oomlint::sandbox {

constexpr const char *kSharedMemory = "/dev/shm";

/// Whether it is the folder, or below it.
inline bool isWithin(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder == "/" || path[folder.size()] == '/');
}

inline std::string joined(std::string_view folder, std::string_view below) {
  std::string path(folder);
  if (below.empty()) return path;
  if (!path.ends_with('/')) path += '/';
  return path += below;
}

/// The part of the path after the folder that it is within.
inline std::string_view partBelow(std::string_view path, std::string_view folder) {
  path.remove_prefix(folder.size());
  return path.substr(path.starts_with('/') ? 1 : 0);
}

inline std::string parentOf(std::string_view path) {
  return std::string(path.substr(0, std::max<std::size_t>(path.rfind('/'), 1)));
}

inline std::string nameOf(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

/// Empty if it is no link.
inline std::string targetOf(const std::string &link) {
  std::array<char, PATH_MAX> target; // NOLINT(*-member-init): it is only written
  const ssize_t size = ::readlink(link.c_str(), target.data(), target.size());
  return {target.data(), size > 0 ? static_cast<std::size_t>(size) : 0};
}

/// Whether the kernel's interfaces are there, and not files.
inline bool isSystemPath(std::string_view path) {
  return isWithin(path, "/proc") || isWithin(path, "/sys") ||
         (isWithin(path, "/dev") && !isWithin(path, kSharedMemory));
}

} // namespace oomlint::sandbox
