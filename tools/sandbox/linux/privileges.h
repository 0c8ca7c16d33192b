#pragma once

namespace oomlint::sandbox {

/// Whether this process can make namespaces without a user namespace.
bool isPrivileged();

/// Gives up, for good, every capability that could undo the confinement. Root keeps its access to
/// files. Throws InputError.
void dropPrivileges(bool keepTracing);

} // namespace oomlint::sandbox
