#include "sandbox/sandbox.h"

#include "sandbox/offline.h"
#include "sandbox/warden.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <csignal>

#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>

namespace oomlint::sandbox {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr const char *kPrivate = "own";

/// Each enforces the whole policy. The best comes first.
std::vector<Route> routesFor(Policy policy) {
  using Files = Route::Files;
  using Network = Route::Network;
  if (policy.allowWrites && policy.allowNetwork) return {{}};
  if (policy.allowWrites) return {{Files::Open, Network::Namespace}, {Files::Open, Network::Gate}};
  if (policy.allowNetwork) return {{Files::Overlays}, {Files::Landlock}};
  return {{Files::Overlays, Network::Namespace},
          {Files::Overlays, Network::Gate},
          {Files::Landlock, Network::Gate}};
}

bool isFile(int descriptor) {
  struct stat status{};
  return ::fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

/// Whether there may be more.
bool passOn(int output) {
  std::array<char, 65536> bytes{};
  const ssize_t size = ::read(output, bytes.data(), bytes.size());
  if (size > 0) std::fwrite(bytes.data(), 1, static_cast<std::size_t>(size), stderr);
  return size > 0;
}

} // namespace

Sandbox::Sandbox(Policy policy) : policy_(policy), scratch_(!policy.allowWrites) {
  fs::create_directory(shared());
}

void Sandbox::start(Command command) {
  command.environment.merge(offlineEnvironment(policy_, shared()));
  Job job{.command = std::move(command),
          .scratch = scratch_.path(),
          .privateFolder = scratch_.path() / kPrivate,
          .memoryFolder = scratch_.memoryFolder(),
          .output = STDERR_FILENO};
  std::vector<std::string> obstacles;
  for (const Route &route : routesFor(policy_)) {
    job.route = route;
    const std::optional<std::string> obstacle = tryRoute(job);
    if (!obstacle) return;
    stop();
    if (std::ranges::count(obstacles, *obstacle) == 0) obstacles.push_back(*obstacle);
  }
  const std::string reasons = fmt::format("{}", fmt::join(obstacles, "; "));
  if (policy_.allowWrites && policy_.allowNetwork) throw InputError(reasons);
  if (policy_.allowWrites)
    throw InputError(fmt::format("this system cannot keep the command off the network ({}), so it "
                                 "was not run. To run it with the network, add --allow-network",
                                 reasons));
  throw InputError(fmt::format("this system cannot protect your files from the command ({}), so it "
                               "was not run. To let it change them, add --allow-writes",
                               reasons));
}

std::optional<std::string> Sandbox::tryRoute(Job job) {
  obstacle_.reset();
  exit_.reset();
  refusals_ = {};
  fs::create_directory(job.privateFolder);
  processes_.emplace();
  {
    Pipe channel;
    Pipe output;
    job.channel = channel.writer.get();
    job.inbox = channel.reader.get();
    inbox_.emplace(std::move(channel.reader));
    // Given the file itself, the command could empty it by opening /dev/stderr.
    if (isFile(STDERR_FILENO)) {
      job.output = output.writer.get();
      output_ = std::move(output.reader);
      ::fcntl(output_.get(), F_SETFL, O_NONBLOCK);
    }
    try {
      processes_->setHelper(startWarden(job));
    } catch (const InputError &error) {
      return error.what();
    }
  }
  while (!started_ && !obstacle_ && !exit_ && inbox_->descriptor() >= 0) receive(1s);
  if (started_) return std::nullopt;
  return obstacle_.value_or("the process that sets it up was killed");
}

void Sandbox::receive(std::chrono::milliseconds limit) {
  std::array<pollfd, 2> sources{{{inbox_->descriptor(), POLLIN, 0}, {output_.get(), POLLIN, 0}}};
  if (::poll(sources.data(), sources.size(), static_cast<int>(limit.count())) <= 0) return;
  if (sources[1].revents != 0 && !passOn(output_.get())) output_ = {};
  if (sources[0].revents == 0) return;
  for (const auto &[news, text] : inbox_->read()) {
    switch (news) {
    case News::Obstacle: (started_ ? failure_ : obstacle_.emplace()) = text; break;
    case News::Started: started_ = true; break;
    case News::Failed: failure_ = text; break;
    case News::Unreachable: refusals_.destinations.insert(text); break;
    case News::Reached: refusals_.destinations.erase(text); break;
    case News::ReadOnly: refusals_.readOnly.insert(text); break;
    case News::Unobserved: refusals_.unobserved = true; break;
    case News::Ended:
      const int status = std::stoi(text);
      exit_ = WIFEXITED(status) ? Exit{.status = WEXITSTATUS(status)}
                                : Exit{.signal = WTERMSIG(status)};
    }
  }
}

std::optional<Exit> Sandbox::wait(std::chrono::milliseconds limit) {
  using Clock = std::chrono::steady_clock;
  for (const auto until = Clock::now() + limit; !exit_ && Clock::now() < until;) {
    receive(std::chrono::ceil<std::chrono::milliseconds>(std::max(until - Clock::now(), {})));
    // Whatever killed the warden has killed the command too.
    if (!exit_ && inbox_->descriptor() < 0) exit_ = Exit{.signal = SIGKILL};
  }
  if (!failure_.empty()) throw InputError(failure_);
  return exit_;
}

void Sandbox::stop() {
  processes_.reset();
  while (output_ && passOn(output_.get())) {
  }
  output_ = {};
  removeTree(scratch_.path() / kPrivate);
}

} // namespace oomlint::sandbox
