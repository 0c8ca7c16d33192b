#pragma once

#include <string>
#include <vector>

namespace oomlint::sandbox {

/// From now on, this process and all that it starts can write only below these folders, to these
/// pipes, to character devices and to /proc. Landlock does not cover modes, owners, times and
/// attributes. Throws InputError.
void restrictWrites(const std::vector<std::string> &folders, const std::vector<std::string> &pipes);

/// Where the kernel can, it keeps this process and all that it starts from signalling any other.
void restrictSignals();

/// Whether a restricted process can still move a file from one folder to another.
bool landlockAllowsMoves();

} // namespace oomlint::sandbox
