#include "sandbox/linux/sockets.h"

#include "sandbox/channel.h"
#include "sandbox/linux/network.h"
#include "sandbox/paths.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <filesystem>

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

namespace oomlint::sandbox {
namespace {

using Network = Route::Network;

constexpr unsigned kNameServerPort = 53;

/// Empty if there is no such file.
std::string identityOf(const std::string &path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? fmt::format("{}:{}", status.st_dev, status.st_ino)
                                            : "";
}

/// The kernel's name for the protocol of the call's socket, such as "TCPv6".
std::string protocolOf(const Call &call) {
  std::array<char, 32> name{};
  ::getxattr(call.linkTo(call.integer(0)).c_str(), "system.sockprotoname", name.data(),
             name.size() - 1);
  return name.data();
}

/// The path by which this process finds what the thread means by `text`.
std::string seenFromHere(const Call &call, const std::string &text) {
  return text.starts_with('/') ? text : joined(call.linkTo(AT_FDCWD), text);
}

void checkKind(Call &call, bool isGate) {
  const int family = call.integer(0);
  const int type = call.integer(1) & ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
  const int protocol = call.integer(2);
  if (family == AF_UNIX || family == AF_NETLINK || family == AF_ALG) return;
  // Others, such as a virtual machine's sockets, lead out of any namespace.
  if (family != AF_INET && family != AF_INET6) refuse(EAFNOSUPPORT);
  if (isGate && ((type != SOCK_STREAM && type != SOCK_DGRAM) ||
                 (protocol != 0 && protocol != IPPROTO_TCP && protocol != IPPROTO_UDP)))
    refuse(EPROTONOSUPPORT);
}

} // namespace

Sockets::Sockets(const Shadow *shadow, Writes *writes, const Job &job,
                 std::set<std::string> addresses)
    : shadow_(shadow), writes_(writes), job_(job), addresses_(std::move(addresses)) {}

void Sockets::trace(Filter &filter, const Route &route) {
  for (const long call : {SYS_bind, SYS_connect, SYS_sendmsg}) filter.trace(call);
  filter.traceUnlessNull(SYS_sendto, 4);
  if (route.network == Network::Open) return;
  for (const long call : {SYS_socket, SYS_listen, SYS_sendmmsg}) filter.trace(call);
}

void Sockets::handle(Call &call) {
  const auto onAddress = [&](int position, bool (Sockets::*check)(Call &, Address &)) {
    Address address(call, call.argument(position), call.argument(position + 1));
    if (!(this->*check)(call, address)) return;
    call.setArgument(position, call.place(address.data(), address.size()));
    call.setArgument(position + 1, address.size());
  };
  switch (call.number()) {
  case SYS_socket: return checkKind(call, job_.route.network == Network::Gate);
  case SYS_listen: return own(call);
  case SYS_bind: return onAddress(1, &Sockets::bind);
  case SYS_connect: return onAddress(1, &Sockets::reach);
  case SYS_sendto: return onAddress(4, &Sockets::reach);
  case SYS_sendmsg: return sendMessages(call, 1);
  case SYS_sendmmsg: return sendMessages(call, std::min<unsigned>(call.integer(2), IOV_MAX));
  default: return;
  }
}

void Sockets::sendMessages(Call &call, unsigned count) {
  for (unsigned index = 0; index < count; ++index) {
    msghdr message{};
    if (!call.read(call.argument(1) + index * sizeof(mmsghdr), &message, sizeof message))
      refuse(EFAULT);
    if (!message.msg_name) continue;
    Address address(call, reinterpret_cast<std::uint64_t>(message.msg_name), message.msg_namelen);
    if (!reach(call, address)) continue;
    // The kernel writes its results into a list of messages, so a copy of that will not do.
    if (call.number() != SYS_sendmsg) refuse(ECONNREFUSED);
    message.msg_name = std::bit_cast<void *>(call.place(address.data(), address.size()));
    message.msg_namelen = address.size();
    call.setArgument(1, call.place(&message, sizeof message));
  }
}

void Sockets::own(const Call &call) {
  if (struct stat status{}; job_.route.network == Network::Gate &&
                            ::stat(call.linkTo(call.integer(0)).c_str(), &status) == 0)
    ownInodes_.insert(std::to_string(status.st_ino));
}

bool Sockets::bind(Call &call, Address &address) {
  if (address.family() == AF_UNIX) return bindLocal(call, address);
  if (!address.isInternet() || job_.route.network != Network::Gate) return false;
  own(call);
  if (address.isWildcard() && !call.isRepeat()) {
    // Else other machines could connect to it.
    const std::string device = "lo";
    call.replaceWith(SYS_setsockopt, {call.argument(0), SOL_SOCKET, SO_BINDTODEVICE,
                                      call.place(device), device.size() + 1});
    call.repeat();
  }
  if (address.isLoopback() || !addresses_.contains(address.host())) return false;
  address.setLoopback(address.port());
  return true;
}

bool Sockets::bindLocal(Call &call, Address &address) {
  const std::string name = address.name();
  const bool isFile = !name.empty() && name[0] != '\0';
  std::string actual = seenFromHere(call, name);
  bool changes = false;
  if (isFile && shadow_) {
    const Location file = lookUp(*shadow_, call, AT_FDCWD, name, LastLink::AlwaysKeep);
    if (file.type != 0) refuse(EADDRINUSE);
    actual = writes_->placeForNew(call, file);
    changes = file.differs || actual != file.actual;
    if (changes) setPath(address, actual);
  }
  call.then([this, isFile, name, actual](long result) {
    if (result == 0) ownNames_.insert(isFile ? identityOf(actual) : name);
  });
  return changes;
}

void Sockets::setPath(Address &address, const std::string &actual) {
  if (address.setName(actual)) return;
  const auto [shortcut, isNew] = shortcuts_.try_emplace(
      parentOf(actual), joined(job_.privateFolder, std::to_string(shortcuts_.size() + 1) + "s"));
  if (isNew) std::filesystem::create_symlink(shortcut->first, shortcut->second);
  if (!address.setName(joined(shortcut->second, nameOf(actual)))) refuse(ENAMETOOLONG);
}

bool Sockets::reach(Call &call, Address &address) {
  if (address.family() == AF_UNIX) return reachLocal(call, address);
  // UDP takes an address without a family for one of IPv4.
  const bool isInternet =
      address.isInternet() || (address.family() == AF_UNSPEC && call.number() != SYS_connect);
  return isInternet && job_.route.network != Network::Open && reachInternet(call, address);
}

bool Sockets::reachLocal(Call &call, Address &address) {
  const std::string name = address.name();
  const Network network = job_.route.network;
  if (name.empty()) return false;
  if (name[0] == '\0') {
    if (network != Network::Gate || ownNames_.contains(name)) return false;
    refuse(ECONNREFUSED);
  }
  Location file{{seenFromHere(call, name)}};
  if (shadow_)
    file = lookUp(*shadow_, call, AT_FDCWD, name, LastLink::Follow);
  else
    file.path = std::filesystem::canonical(file.actual);
  if (const std::string identity = identityOf(file.actual);
      network != Network::Open && !ownNames_.contains(identity) && !isHarmlessService(file.path)) {
    if (identity.empty()) refuse(ENOENT);
    report(file.path);
    refuse(ECONNREFUSED);
  }
  if (file.differs) setPath(address, file.actual);
  return file.differs;
}

bool Sockets::reachInternet(Call &call, Address &address) {
  const bool isGate = job_.route.network == Network::Gate;
  const unsigned port = address.port();
  const bool isAlias = !address.isLoopback() && addresses_.contains(address.host());
  const bool isHere = address.isLoopback() || address.isWildcard() || isAlias;
  const bool isStream = protocolOf(call).starts_with("TCP");
  const std::string destination = port == kNameServerPort ? "a name server"
                                  : isHere ? fmt::format("port {} of this machine", port)
                                           : address.inWords();
  if (!isStream) own(call);
  const std::vector<std::string> receivers =
      isHere ? receiversOn(port, isStream) : std::vector<std::string>();
  const auto isOwn = [&](const std::string &inode) { return ownInodes_.contains(inode); };
  if (!receivers.empty() && (!isGate || std::ranges::all_of(receivers, isOwn))) {
    if (reported_.erase(destination) > 0) tell(job_.channel, News::Reached, destination);
    if (isGate && isAlias) address.setLoopback(port);
    return isGate && isAlias;
  }
  // A sender of datagrams does not expect an error just because nobody listens.
  if (isHere && !isStream && port != kNameServerPort) {
    if (isGate) address.setLoopback(sinkPort());
    return isGate;
  }
  report(destination);
  if (isGate) refuse(isHere ? ECONNREFUSED : ENETUNREACH);
  return false;
}

void Sockets::report(const std::string &destination) {
  if (reported_.insert(destination).second) tell(job_.channel, News::Unreachable, destination);
}

unsigned Sockets::sinkPort() {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto *generic = reinterpret_cast<sockaddr *>(&address);
  if (!sink_) {
    Descriptor sink(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    if (::bind(sink.get(), generic, size) != 0) refuse(ECONNREFUSED);
    sink_ = std::move(sink);
  }
  ::getsockname(sink_.get(), generic, &size);
  return ntohs(address.sin_port);
}

} // namespace oomlint::sandbox
