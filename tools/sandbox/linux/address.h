#pragma once

#include "sandbox/linux/call.h"

#include <netinet/in.h>
#include <sys/un.h>

namespace oomlint::sandbox {

/// The address of a socket, as a traced call gives it.
class Address {
public:
  /// Throws std::system_error if it cannot be read.
  Address(const Call &call, std::uint64_t pointer, std::uint64_t size);

  int family() const { return size_ >= sizeof(sa_family_t) ? bytes_.local.sun_family : AF_UNSPEC; }
  bool isInternet() const { return family() == AF_INET || family() == AF_INET6; }
  const void *data() const { return &bytes_; }
  socklen_t size() const { return size_; }

  /// Of a Unix socket. An abstract one starts with a null byte.
  std::string name() const;
  /// False if it is too long.
  bool setName(const std::string &name);

  /// An IPv4 address reads the same in both families.
  std::string host() const;
  unsigned port() const { return ntohs(bytes_.four.sin_port); }
  bool isLoopback() const;
  bool isWildcard() const;
  void setLoopback(unsigned port);
  std::string inWords() const;

private:
  union {
    sockaddr_un local;
    sockaddr_in four;
    sockaddr_in6 six;
  } bytes_{};
  socklen_t size_;
};

} // namespace oomlint::sandbox
