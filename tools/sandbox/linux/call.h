#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>
#include <sys/user.h>

namespace oomlint::sandbox {

/// A system call at which a traced thread has stopped. A handler lets it go on as it is, changes
/// it, or answers it. The thread finds its registers as it left them.
class Call {
public:
  using Arguments = std::array<std::uint64_t, 6>;
  /// Memory in the thread for changed arguments.
  static constexpr std::size_t kRoomBytes = 1U << 16U;
  /// Thrown by `place`. The tracer maps the room, and has the call made again.
  struct NeedsRoom {};

  Call(pid_t thread, std::uint64_t room, bool isRepeat);

  pid_t thread() const { return thread_; }
  long number() const;
  std::uint64_t argument(int index) const;
  int integer(int index) const { return static_cast<int>(argument(index)); }
  /// The link in /proc to one of its descriptors, or for AT_FDCWD to its working folder.
  std::string linkTo(int descriptor) const;
  /// Whether `repeat` was asked for at its last call.
  bool isRepeat() const { return isRepeat_; }

  bool read(std::uint64_t address, void *bytes, std::size_t size) const;
  bool write(std::uint64_t address, const void *bytes, std::size_t size) const;
  std::optional<std::string> textAt(std::uint64_t address) const;
  /// Copies into the thread, for the time of this call.
  std::uint64_t place(const void *bytes, std::size_t size);
  std::uint64_t place(const std::string &text) { return place(text.c_str(), text.size() + 1); }

  void setArgument(int index, std::uint64_t value);
  void replaceWith(long number, const Arguments &arguments);
  /// The kernel does nothing. An error is a negative result.
  void answer(long result) { answer_ = result; }
  bool isAnswered() const { return answer_.has_value(); }
  /// Has the function called with the result. It may then call `answer` or `repeat`.
  void then(std::function<void(long)> function) { after_.push_back(std::move(function)); }
  void repeat() { repeats_ = true; }

  // The tracer calls these.

  /// Applies what the handler asked for. Whether the thread must stop again at the call's end.
  bool begin();
  /// Whether it is going to be repeated.
  bool end();

private:
  pid_t thread_;
  std::uint64_t room_;
  std::size_t placed_ = 0;
  bool isRepeat_;
  user_regs_struct original_{};
  user_regs_struct changed_{};
  std::optional<long> newNumber_;
  bool isChanged_ = false;
  bool repeats_ = false;
  std::optional<long> answer_;
  std::vector<std::function<void(long)>> after_;
};

} // namespace oomlint::sandbox
