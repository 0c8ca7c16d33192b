#pragma once

#include "sandbox/linux/call.h"
#include "sandbox/linux/filter.h"

#include <map>
#include <memory>

namespace oomlint::sandbox {

/// Follows a process and all its descendants with ptrace, and shows a handler each system call that
/// their seccomp filter marks. They die with this process; without it, those calls fail.
class Tracer {
public:
  /// To a fork of this process. False if this system does not allow it.
  static bool attach(pid_t process);

  using Handler = std::function<void(Call &)>;
  /// Returns when no child is left. `onEnd` gets the status of each, be it traced or not. A handler
  /// may throw std::system_error to make the call fail.
  void run(const Handler &handler, const std::function<void(pid_t, int)> &onEnd);
  /// Has each thread install one more filter, before its next call. It works once.
  void widen(Filter filter);

private:
  struct Thread {
    std::uint64_t room = 0;
    bool isWidened = false;
    bool isInCall = false; ///< Its next stop at a call is at the end of one.
    bool repeats = false;
    std::unique_ptr<Call> call; ///< The one whose end is awaited.
    bool isOwnCall = false;     ///< That one stands in for the thread's, which follows it.
  };

  void onStop(pid_t id, int status, const Handler &handler);
  void onExec(pid_t id);
  static void handle(pid_t id, Thread &thread, const Handler &handler);
  void installWider(Call &call, Thread &thread) const;

  std::map<pid_t, Thread> threads_;
  std::vector<sock_filter> wider_;
};

} // namespace oomlint::sandbox
