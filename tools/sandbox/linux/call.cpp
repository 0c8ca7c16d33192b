#include "sandbox/linux/call.h"

#include <fmt/core.h>

#include <climits>
#include <cstring>

#include <elf.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

namespace oomlint::sandbox {
namespace {

using Registers = user_regs_struct;

#ifdef __x86_64__
auto &argumentIn(auto &all, int index) {
  return *std::array{&all.rdi, &all.rsi, &all.rdx, &all.r10, &all.r8, &all.r9}.at(index);
}
auto &resultIn(Registers &all) { return all.rax; }
long numberIn(const Registers &all) { return static_cast<long>(all.orig_rax); }
void setNumber(pid_t, Registers &all, long number) { all.orig_rax = number; }
void stepBack(Registers &all) {
  all.rax = all.orig_rax;
  all.rip -= 2;
}
#else
auto &argumentIn(auto &all, int index) { return all.regs[index]; }
auto &resultIn(Registers &all) { return all.regs[0]; }
long numberIn(const Registers &all) { return static_cast<long>(all.regs[8]); }
void setNumber(pid_t thread, Registers &, long number) {
  int value = static_cast<int>(number);
  iovec bytes{&value, sizeof value};
  ::ptrace(PTRACE_SETREGSET, thread, NT_ARM_SYSTEM_CALL, &bytes);
}
void stepBack(Registers &all) { all.pc -= 4; }
#endif

/// It fails only if the thread has been killed meanwhile.
void transfer(decltype(PTRACE_GETREGSET) direction, pid_t thread, Registers &registers) {
  iovec bytes{&registers, sizeof registers};
  ::ptrace(direction, thread, NT_PRSTATUS, &bytes);
}

iovec remote(std::uint64_t address, std::size_t size) {
  return {reinterpret_cast<void *>(address), size}; // NOLINT(performance-no-int-to-ptr)
}

} // namespace

Call::Call(pid_t thread, std::uint64_t room, bool isRepeat)
    : thread_(thread), room_(room), isRepeat_(isRepeat) {
  transfer(PTRACE_GETREGSET, thread_, original_);
  changed_ = original_;
}

long Call::number() const { return numberIn(original_); }

std::uint64_t Call::argument(int index) const { return argumentIn(original_, index); }

std::string Call::linkTo(int descriptor) const {
  return descriptor == AT_FDCWD ? fmt::format("/proc/{}/cwd", thread_)
                                : fmt::format("/proc/{}/fd/{}", thread_, descriptor);
}

bool Call::read(std::uint64_t address, void *bytes, std::size_t size) const {
  const iovec here{bytes, size};
  const iovec there = remote(address, size);
  return ::process_vm_readv(thread_, &here, 1, &there, 1, 0) == static_cast<ssize_t>(size);
}

bool Call::write(std::uint64_t address, const void *bytes, std::size_t size) const {
  const iovec here{const_cast<void *>(bytes), size};
  const iovec there = remote(address, size);
  return ::process_vm_writev(thread_, &here, 1, &there, 1, 0) == static_cast<ssize_t>(size);
}

std::optional<std::string> Call::textAt(std::uint64_t address) const {
  // No piece crosses into the next page, which may not be mapped.
  std::array<char, 512> piece{};
  for (std::string text; text.size() <= PATH_MAX;) {
    const std::size_t size = piece.size() - (address + text.size()) % piece.size();
    if (!read(address + text.size(), piece.data(), size)) break;
    const std::size_t length = ::strnlen(piece.data(), size);
    text.append(piece.data(), length);
    if (length < size) return text;
  }
  return std::nullopt;
}

std::uint64_t Call::place(const void *bytes, std::size_t size) {
  if (room_ == 0) throw NeedsRoom();
  const std::uint64_t address = room_ + placed_;
  placed_ += (size + 7) / 8 * 8;
  if (placed_ > kRoomBytes || !write(address, bytes, size)) answer(-ENOMEM);
  return address;
}

void Call::setArgument(int index, std::uint64_t value) {
  argumentIn(changed_, index) = value;
  isChanged_ = true;
}

void Call::replaceWith(long number, const Arguments &arguments) {
  newNumber_ = number;
  for (int index = 0; const std::uint64_t value : arguments) setArgument(index++, value);
}

bool Call::begin() {
  if (answer_) {
    Registers skipped = original_;
    setNumber(thread_, skipped, -1);
    resultIn(skipped) = *answer_;
    transfer(PTRACE_SETREGSET, thread_, skipped);
    return false;
  }
  if (newNumber_) setNumber(thread_, changed_, *newNumber_);
  if (isChanged_) transfer(PTRACE_SETREGSET, thread_, changed_);
  return isChanged_ || !after_.empty();
}

bool Call::end() {
  Registers now{};
  transfer(PTRACE_GETREGSET, thread_, now);
  const auto result = static_cast<long>(resultIn(now));
  for (const auto &function : after_) function(result);
  if (!isChanged_ && !answer_ && !repeats_) return false;
  Registers restored = original_;
  if (repeats_)
    stepBack(restored);
  else
    resultIn(restored) = answer_.value_or(result);
  transfer(PTRACE_SETREGSET, thread_, restored);
  return repeats_;
}

} // namespace oomlint::sandbox
