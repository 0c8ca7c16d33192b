#include "sandbox/warden.h"

#include "sandbox/channel.h"
#include "sandbox/inheritance.h"
#include "sandbox/platform.h"
#include "system/process_tree.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include <sys/wait.h>

namespace oomlint::sandbox {
namespace {

[[noreturn]] void become(const Job &job) {
  const Command &command = job.command;
  for (const auto &[name, value] : command.environment) ::setenv(name.c_str(), value.c_str(), 1);
  const int output = command.quiet ? ::open("/dev/null", O_RDWR | O_CLOEXEC) : job.output;
  if (command.quiet) ::dup2(output, STDIN_FILENO);
  ::dup2(output, STDERR_FILENO);
  ::dup2(output, STDOUT_FILENO);
  confineDescriptors(job.route);

  std::vector<char *> words(command.words.size() + 1);
  std::ranges::transform(command.words, words.begin(),
                         [](const std::string &word) { return const_cast<char *>(word.c_str()); });
  tell(job.channel, News::Started);
  ::execvp(words[0], words.data());
  tell(job.channel, News::Failed,
       fmt::format("cannot run {}: {}", words[0], std::generic_category().message(errno)));
  ::_exit(1);
}

/// Here no kernel ends the command's processes with the warden, so it does that itself.
void runOpenly(const Job &job) {
  const pid_t oomlint = ::getppid();
  const system::ProcessTree processes;
  const pid_t command = require(::fork(), "cannot start a process");
  if (command == 0) become(job);
  ::setpgid(0, 0);
  while (::getppid() == oomlint) {
    int status = 0;
    const pid_t ended = ::waitpid(-1, &status, WNOHANG);
    if (ended == command) tell(job.channel, News::Ended, std::to_string(status));
    if (ended <= 0) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

} // namespace

int startWarden(const Job &job) {
  if (const int warden = forkWarden(job); warden != 0) return warden;
  ::close(job.inbox);
  try {
    if (job.route.isOpen())
      runOpenly(job);
    else
      runConfined(job, [&] { become(job); });
  } catch (const std::exception &error) {
    tell(job.channel, News::Obstacle, error.what());
  }
  ::_exit(0);
}

} // namespace oomlint::sandbox
