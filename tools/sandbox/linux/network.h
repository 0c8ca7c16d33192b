#pragma once

// The command's own small network.

#include <set>
#include <string>
#include <vector>

namespace oomlint::sandbox {

/// This machine's IP addresses, as text.
std::set<std::string> ownAddresses();

/// Leaves this process with only a loopback, which also answers to those addresses. Throws
/// InputError.
void enterOwnNetwork(const std::set<std::string> &addresses);

/// A copy of /etc/hosts in which this machine's name resolves without a name server.
void writeHostsFile(const std::string &path);

/// The paths of the Unix sockets that are bound in this network namespace.
std::vector<std::string> boundSockets();

/// Whether it is the socket of a service that only answers questions about users or the GPU.
bool isHarmlessService(const std::string &socket);

/// The inodes of the sockets in this network namespace that would get what is sent to the port.
std::vector<std::string> receiversOn(unsigned port, bool isStream);

} // namespace oomlint::sandbox
