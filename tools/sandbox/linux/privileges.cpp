#include "sandbox/linux/privileges.h"

#include "sandbox/descriptor.h"

#include <array>
#include <cstdint>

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

} // namespace

bool isPrivileged() { return (Capabilities().sets[0].effective & bit(CAP_SYS_ADMIN)) != 0; }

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
