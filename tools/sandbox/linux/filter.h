#pragma once

#include <cstdint>
#include <vector>

#include <linux/filter.h>

namespace oomlint::sandbox {

/// A seccomp filter. Of the rules that match a call, the first decides; any other call is allowed.
class Filter {
public:
  /// Without this flag, kernels before 5.16 turn off speculation, which slows all computing down.
  static constexpr unsigned kKeepSpeculation = 4;

  /// A strict one also refuses what could hide a known call: other instruction sets, io_uring, and
  /// calls that are newer than this program. Libraries take that for an older kernel.
  explicit Filter(bool strict);

  void trace(long call);
  void traceUnlessNull(long call, int argument);
  void traceIfAny(long call, int argument, std::uint32_t bits);
  void refuse(long call, int error);
  void refuseIf(long call, int argument, std::uint32_t value, int error);

  std::vector<sock_filter> program() &&;
  /// For this thread and all that it starts, for good. Throws InputError.
  void install() &&;

private:
  void onCall(long call, const std::vector<sock_filter> &steps);

  std::vector<sock_filter> program_;
};

} // namespace oomlint::sandbox
