#pragma once

namespace oomlint::sandbox {

/// Whether this process can make namespaces without a user namespace.
bool isPrivileged();

/// Gives a child's new user namespace the IDs that this process has: all for root, if it may, and
/// else only its own. Throws InputError.
void mapUsers(int child);

/// Gives up, for good, every capability that could undo the confinement. Root keeps its access to
/// files. Throws InputError.
void dropPrivileges(bool keepTracing);

} // namespace oomlint::sandbox
