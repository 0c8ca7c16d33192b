#pragma once

// The pipe on which the warden reports to oomlint.

#include "sandbox/descriptor.h"

#include <vector>

namespace oomlint::sandbox {

enum class News : char {
  Obstacle = 'O',    ///< The route cannot be taken, for this reason. The command has not run.
  Started = 'S',     ///< All protections are in place.
  Failed = 'F',      ///< The command could not be run, for this reason.
  Ended = 'E',       ///< With this status, as `wait` gives it.
  Unreachable = 'U', ///< A destination.
  Reached = 'R',     ///< One that was unreachable only until the command itself listened there.
  ReadOnly = 'W',    ///< A path that it tried to change.
  Unobserved = 'N',  ///< It runs without the tracer.
};

void tell(int channel, News news, const std::string &text = "");

class Inbox {
public:
  explicit Inbox(Descriptor channel) : channel_(std::move(channel)) {}

  /// Negative once all writers are gone.
  int descriptor() const { return channel_.get(); }
  /// Blocks unless there is something to read.
  std::vector<std::pair<News, std::string>> read();

private:
  Descriptor channel_;
  std::string pending_;
};

} // namespace oomlint::sandbox
