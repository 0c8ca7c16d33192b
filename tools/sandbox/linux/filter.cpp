#include "sandbox/linux/filter.h"

#include "sandbox/descriptor.h"

#include <cstddef>

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

namespace oomlint::sandbox {
namespace {

#ifdef __x86_64__
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#else
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#endif
// Calls since Linux 5.1 have one number on all architectures, which older headers lack.
constexpr long kIoUringSetup = 425;
constexpr std::uint32_t kLastKnownCall = 462;

sock_filter load(std::size_t offset) {
  return {BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<std::uint32_t>(offset)};
}
sock_filter loadNumber() { return load(offsetof(seccomp_data, nr)); }
sock_filter loadArgument(int index, bool upperHalf = false) {
  return load(offsetof(seccomp_data, args) + sizeof(std::uint64_t) * index + (upperHalf ? 4 : 0));
}
sock_filter skipUnless(std::uint16_t test, std::uint32_t value, std::size_t steps) {
  return {static_cast<std::uint16_t>(BPF_JMP | test | BPF_K), 0, static_cast<std::uint8_t>(steps),
          value};
}
sock_filter skipOneIf(std::uint32_t value) { return {BPF_JMP | BPF_JEQ | BPF_K, 1, 0, value}; }
sock_filter decide(std::uint32_t action) { return {BPF_RET | BPF_K, 0, 0, action}; }
sock_filter fail(int error) { return decide(SECCOMP_RET_ERRNO | static_cast<unsigned>(error)); }

} // namespace

Filter::Filter(bool strict) {
  const sock_filter unknown = strict ? fail(ENOSYS) : decide(SECCOMP_RET_ALLOW);
  program_ = {load(offsetof(seccomp_data, arch)),
              skipOneIf(kArchitecture),
              unknown,
              loadNumber(),
              skipUnless(BPF_JGT, kLastKnownCall, 1),
              unknown};
  if (strict) refuse(kIoUringSetup, ENOSYS);
}

void Filter::onCall(long call, const std::vector<sock_filter> &steps) {
  program_.push_back(skipUnless(BPF_JEQ, static_cast<std::uint32_t>(call), steps.size()));
  program_.insert(program_.end(), steps.begin(), steps.end());
}

void Filter::trace(long call) { onCall(call, {decide(SECCOMP_RET_TRACE)}); }

void Filter::traceUnlessNull(long call, int argument) {
  onCall(call, {loadArgument(argument), skipUnless(BPF_JEQ, 0, 2), loadArgument(argument, true),
                skipOneIf(0), decide(SECCOMP_RET_TRACE), loadNumber()});
}

void Filter::traceIfAny(long call, int argument, std::uint32_t bits) {
  onCall(call, {loadArgument(argument), skipUnless(BPF_JSET, bits, 1), decide(SECCOMP_RET_TRACE),
                loadNumber()});
}

void Filter::refuse(long call, int error) { onCall(call, {fail(error)}); }

void Filter::refuseIf(long call, int argument, std::uint32_t value, int error) {
  onCall(call, {loadArgument(argument), skipUnless(BPF_JEQ, value, 1), fail(error), loadNumber()});
}

std::vector<sock_filter> Filter::program() && {
  program_.push_back(decide(SECCOMP_RET_ALLOW));
  return std::move(program_);
}

void Filter::install() && {
  std::vector<sock_filter> steps = std::move(*this).program();
  const sock_fprog whole{static_cast<unsigned short>(steps.size()), steps.data()};
  if (::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, kKeepSpeculation, &whole) != 0)
    require(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &whole), "seccomp");
}

} // namespace oomlint::sandbox
