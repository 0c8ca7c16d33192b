#include "sandbox/linux/privileges.h"

#include "sandbox/descriptor.h"

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <fstream>

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

namespace oomlint::sandbox {
namespace {

struct Capabilities {
  Capabilities() { ::syscall(SYS_capget, &header, sets.data()); }

  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{}; ///< The first has those numbered below 32.
};

constexpr std::uint32_t bit(unsigned capability) { return 1U << capability; }

constexpr std::uint32_t kHarmless = bit(CAP_CHOWN) | bit(CAP_DAC_OVERRIDE) | bit(CAP_FOWNER) |
                                    bit(CAP_FSETID) | bit(CAP_KILL) | bit(CAP_SETGID) |
                                    bit(CAP_SETUID) | bit(CAP_NET_BIND_SERVICE) |
                                    bit(CAP_IPC_LOCK) | bit(CAP_SYS_NICE) | bit(CAP_SYS_RESOURCE);

bool writeSetting(int process, std::string_view name, const std::string &value) {
  const Descriptor file(
      ::open(fmt::format("/proc/{}/{}", process, name).c_str(), O_WRONLY | O_CLOEXEC));
  return file && ::write(file.get(), value.data(), value.size()) > 0;
}

/// Maps each ID that this process knows to itself.
std::string wholeMap(std::string_view name) {
  std::ifstream own(fmt::format("/proc/self/{}", name));
  std::string map;
  for (std::string first, outside, count; own >> first >> outside >> count;)
    map += fmt::format("{0} {0} {1}\n", first, count);
  return map;
}

} // namespace

bool isPrivileged() { return (Capabilities().sets[0].effective & bit(CAP_SYS_ADMIN)) != 0; }

void mapUsers(int child) {
  const auto map = [&](std::string_view name, unsigned own) {
    // Root has no power over the files of a user who is not mapped.
    if (::geteuid() == 0 && writeSetting(child, name, wholeMap(name))) return true;
    writeSetting(child, "setgroups", "deny");
    return writeSetting(child, name, fmt::format("{0} {0} 1", own));
  };
  if (!map("uid_map", ::geteuid()) || !map("gid_map", ::getegid())) require(-1, "user namespaces");
}

void dropPrivileges(bool keepTracing) {
  // With this, no program that is started gets a capability back, not even for root.
  require(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "dropping privileges");
  const std::uint32_t kept =
      ::geteuid() != 0 ? 0 : kHarmless | (keepTracing ? bit(CAP_SYS_PTRACE) : 0);
  Capabilities own;
  own.sets = {{{own.sets[0].effective & kept, own.sets[0].permitted & kept, 0}, {}}};
  require(::syscall(SYS_capset, &own.header, own.sets.data()), "dropping privileges");
}

} // namespace oomlint::sandbox
