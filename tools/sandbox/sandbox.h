#pragma once

// Runs the user's command so that it leaves no trace. docs/architecture.md describes the routes.

#include "sandbox/channel.h"
#include "sandbox/job.h"
#include "sandbox/refusals.h"
#include "sandbox/scratch.h"
#include "system/process_tree.h"

#include <chrono>
#include <optional>

namespace oomlint::sandbox {

struct Exit {
  int status = 0;
  int signal = 0;
};

/// One run of one command. None of its processes and files outlives this object, or this process.
/// Its standard output goes to standard error. Make it while this process has only one thread.
class Sandbox {
public:
  /// Throws InputError if there is no place for the scratch folder.
  explicit Sandbox(Policy policy);
  Sandbox(const Sandbox &) = delete;
  ~Sandbox() { stop(); }

  /// The one folder that the command and this process both write to, under the same path.
  std::filesystem::path shared() const { return scratch_.path() / "shared"; }

  /// Throws InputError if this system cannot enforce the policy.
  void start(Command command);
  /// Nothing if the command is still running by then. Throws InputError if it could not be started.
  std::optional<Exit> wait(std::chrono::milliseconds limit);
  /// Kills its processes and discards what it wrote, except in the shared folder.
  void stop();

  /// Only between `start` and `stop`.
  const system::ProcessTree &processes() const { return *processes_; }
  const Scratch &scratch() const { return scratch_; }
  const Refusals &refusals() const { return refusals_; }

private:
  /// Why the route cannot be taken, or nothing once the command runs on it.
  std::optional<std::string> tryRoute(Job job);
  void receive(std::chrono::milliseconds limit);

  Policy policy_;
  Scratch scratch_;
  std::optional<system::ProcessTree> processes_;
  std::optional<Inbox> inbox_;
  Descriptor output_; ///< What the command prints, if this process has to pass it on.
  bool started_ = false;
  std::optional<std::string> obstacle_; ///< To the route that is being tried.
  std::string failure_;
  std::optional<Exit> exit_;
  Refusals refusals_;
};

} // namespace oomlint::sandbox
