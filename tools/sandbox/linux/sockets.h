#pragma once

#include "sandbox/descriptor.h"
#include "sandbox/linux/address.h"
#include "sandbox/linux/writes.h"

#include <set>

namespace oomlint::sandbox {

/// Handles the calls that name a socket. Without a network namespace it is the *gate*, which lets
/// the command reach only the sockets that it has bound itself. With one, it is that for Unix
/// sockets, and reports what else the command could not reach.
class Sockets {
public:
  /// The first two are null if files are not protected. `addresses` are this machine's.
  Sockets(const Shadow *shadow, Writes *writes, const Job &job, std::set<std::string> addresses);

  static void trace(Filter &filter, const Route &route);
  void handle(Call &call);

private:
  // These tell whether they have changed the address.
  bool bind(Call &call, Address &address);
  bool bindLocal(Call &call, Address &address);
  bool reach(Call &call, Address &address);
  bool reachLocal(Call &call, Address &address);
  bool reachInternet(Call &call, Address &address);

  void sendMessages(Call &call, unsigned count);
  void own(const Call &call);
  void setPath(Address &address, const std::string &actual);
  void report(const std::string &destination);
  unsigned sinkPort();

  const Shadow *shadow_;
  Writes *writes_;
  const Job &job_;
  std::set<std::string> addresses_;
  std::set<std::string> ownInodes_;
  std::set<std::string> ownNames_; ///< Abstract names, and the identities of socket files.
  std::set<std::string> reported_;
  std::map<std::string, std::string> shortcuts_; ///< To folders whose paths are too long.
  Descriptor sink_;
};

} // namespace oomlint::sandbox
