#pragma once

// Making one file or folder look like another.

#include <string>

namespace oomlint::sandbox {

/// Copies the owner, mode, times and attributes. Where this user cannot give the copy away, its
/// owner's rights become those that the user has to the original.
void copyMetadata(const std::string &original, const std::string &copy);

/// Fills an empty file, and keeps the holes. Throws std::system_error.
void copyContent(const std::string &original, const std::string &copy);

} // namespace oomlint::sandbox
