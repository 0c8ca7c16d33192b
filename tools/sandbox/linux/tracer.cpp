#include "sandbox/linux/tracer.h"

#include <cerrno>
#include <csignal>
#include <system_error>

#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

namespace oomlint::sandbox {
namespace {

constexpr int kAtCall = SIGTRAP | 0x80;

} // namespace

bool Tracer::attach(pid_t process) {
  constexpr long kOptions = PTRACE_O_EXITKILL | PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD |
                            PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
                            PTRACE_O_TRACEEXEC;
  // Some containers allow ptrace, but not the calls that reach a process's memory.
  static char byte = 0;
  const auto address = reinterpret_cast<std::uint64_t>(&byte);
  const Call trial(process, 0, false);
  return trial.read(address, &byte, 1) && trial.write(address, &byte, 1) &&
         ::ptrace(PTRACE_SEIZE, process, 0, kOptions) == 0;
}

void Tracer::run(const Handler &handler, const std::function<void(pid_t, int)> &onEnd) {
  for (;;) {
    int status = 0;
    const pid_t id = ::waitpid(-1, &status, __WALL);
    if (id < 0 && errno != EINTR) return;
    if (id < 0) continue;
    if (WIFSTOPPED(status)) {
      onStop(id, status, handler);
    } else {
      threads_.erase(id);
      onEnd(id, status);
    }
  }
}

void Tracer::widen(Filter filter) {
  wider_ = std::move(filter).program();
  for (const auto &[id, thread] : threads_)
    if (!thread.call) ::ptrace(PTRACE_INTERRUPT, id, 0, 0);
}

void Tracer::onStop(pid_t id, int status, const Handler &handler) {
  const int event = status >> 16;
  const bool isAtCall = event == 0 && WSTOPSIG(status) == kAtCall;
  if (event == PTRACE_EVENT_EXEC) onExec(id);
  Thread &thread = threads_[id];
  // Every other event happens inside a call.
  thread.isInCall = isAtCall ? !thread.isInCall : event != 0 && event != PTRACE_EVENT_STOP;
  if (event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP) {
    ::ptrace(PTRACE_LISTEN, id, 0, 0); // job control has stopped it
    return;
  }
  if (event == PTRACE_EVENT_SECCOMP) {
    handle(id, thread, handler);
  } else if (isAtCall && thread.isInCall) {
    handle(id, thread, [&](Call &call) { installWider(call, thread); });
  } else if (isAtCall && thread.call) {
    const bool repeats = thread.call->end();
    if (!thread.isOwnCall) thread.repeats = repeats;
    thread.call.reset();
  }
  const bool stopsAtCalls = thread.call || (!wider_.empty() && !thread.isWidened);
  thread.isInCall &= stopsAtCalls;
  const long signal = event == 0 && !isAtCall ? WSTOPSIG(status) : 0;
  ::ptrace(stopsAtCalls ? PTRACE_SYSCALL : PTRACE_CONT, id, 0, signal);
}

/// The thread that called it takes over the process's ID, and keeps only its filters.
void Tracer::onExec(pid_t id) {
  unsigned long message = id;
  ::ptrace(PTRACE_GETEVENTMSG, id, 0, &message);
  const auto formerId = static_cast<pid_t>(message);
  const bool isWidened = threads_[formerId].isWidened;
  threads_.erase(formerId);
  threads_[id] = {.isWidened = isWidened};
}

void Tracer::handle(pid_t id, Thread &thread, const Handler &handler) {
  thread.isOwnCall = false;
  thread.call = std::make_unique<Call>(id, thread.room, thread.repeats);
  try {
    handler(*thread.call);
  } catch (const Call::NeedsRoom &) {
    // The space below the stack pointer will not do: Go's stacks, for one, end right there.
    thread.isOwnCall = true;
    thread.call = std::make_unique<Call>(id, 0, false);
    thread.call->replaceWith(SYS_mmap, {0, Call::kRoomBytes, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS, ~std::uint64_t{0}, 0});
    thread.call->then([&thread](long address) {
      if (address < 0) return;
      thread.room = address;
      thread.call->repeat();
    });
  } catch (const std::system_error &error) {
    thread.call->answer(-error.code().value());
  }
  if (!thread.isOwnCall) thread.repeats = false;
  if (!thread.call->begin()) thread.call.reset();
}

void Tracer::installWider(Call &call, Thread &thread) const {
  const std::uint64_t steps = call.place(wider_.data(), wider_.size() * sizeof(sock_filter));
  const std::array<std::uint64_t, 2> program{wider_.size(), steps}; // a sock_fprog
  call.replaceWith(SYS_seccomp, {SECCOMP_SET_MODE_FILTER, Filter::kKeepSpeculation,
                                 call.place(&program, sizeof program)});
  call.repeat();
  thread.isOwnCall = thread.isWidened = true;
}

} // namespace oomlint::sandbox
