// The warden's work on Linux: it sets up a route, and then serves the command's traced calls.

#include "sandbox/platform.h"

#include "sandbox/channel.h"
#include "sandbox/linux/landlock.h"
#include "sandbox/linux/mounts.h"
#include "sandbox/linux/network.h"
#include "sandbox/linux/privileges.h"
#include "sandbox/linux/reads.h"
#include "sandbox/linux/sockets.h"
#include "sandbox/linux/tracer.h"
#include "sandbox/paths.h"

#include <csignal>

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

namespace oomlint::sandbox {
namespace {

namespace fs = std::filesystem;
using Files = Route::Files;
using Network = Route::Network;

void dieWithParent(int channel) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // It may be gone already, and then nobody reads the channel.
  if (pollfd reader{channel, 0, 0}; ::poll(&reader, 1, 0) > 0) ::_exit(0);
}

/// An overlay has its own sockets and pipes, which nobody outside is at the other end of.
std::vector<std::string> passagesOf(const Job &job, const std::vector<std::string> &pipes) {
  std::vector<std::string> passages = boundSockets();
  if (job.route.network != Network::Open) std::erase_if(passages, std::not_fn(isHarmlessService));
  passages.insert(passages.end(), pipes.begin(), pipes.end());
  return passages;
}

class Confinement {
public:
  explicit Confinement(const Job &job)
      : job_(job), route_(job.route), pipes_(pipesOf(job.command)) {
    std::set<std::string> addresses = ownAddresses();
    const std::string hosts = joined(job.privateFolder, "hosts");
    const bool hasOwnHosts = route_.network != Network::Open;
    if (hasOwnHosts) writeHostsFile(hosts);
    if (route_.usesNamespaces()) {
      const std::vector<std::string> passages = passagesOf(job, pipes_);
      if (route_.network == Network::Namespace) enterOwnNetwork(addresses);
      separateMounts(route_.files == Files::Open);
      if (route_.files == Files::Overlays) overlayMounts(job, mounts_, passages);
      if (hasOwnHosts) bindMount(hosts, "/etc/hosts");
    }
    dropPrivileges(true);
    if (route_.files != Files::Open) {
      shadow_.emplace(job);
      reads_.emplace(*shadow_);
      writes_.emplace(*shadow_, mounts_, job, pipes_);
    }
    if (route_.files == Files::Landlock) {
      // A fault in the tracer must not reach the user's files either.
      if (landlockAllowsMoves()) restrictWrites({job.scratch, job.memoryFolder}, pipes_);
      if (hasOwnHosts && fs::exists("/etc/hosts"))
        shadow_->substitute(fs::canonical("/etc/hosts"), hosts);
    }
    sockets_.emplace(shadow_ ? &*shadow_ : nullptr, writes_ ? &*writes_ : nullptr, job,
                     std::move(addresses));
  }

  void run(const std::function<void()> &become) {
    Pipe gate;
    const pid_t command = require(::fork(), "cannot start a process");
    if (command == 0) {
      const std::optional<char> isTraced = gate.awaitByte();
      if (!isTraced) ::_exit(1);
      confineCommand(*isTraced != 0);
      become();
    }
    // The command stays with oomlint's terminal and signals; this process must hear none of them.
    ::setpgid(0, 0);
    ::umask(0);
    const char isTraced = Tracer::attach(command) ? 1 : 0;
    if (!isTraced && route_.needsTracer()) require(-1, "ptrace");
    if (!isTraced) reportUntraced();
    gate.sendByte(isTraced);
    tracer_.run([this](Call &call) { handle(call); },
                [&](pid_t process, int status) {
                  if (process == command) tell(job_.channel, News::Ended, std::to_string(status));
                });
  }

private:
  /// Nobody will see what the command trips over, so this names the likely places.
  void reportUntraced() const {
    tell(job_.channel, News::Unobserved);
    for (const std::string &place : placesOf(job_.command))
      if (::access(place.c_str(), W_OK) != 0 && errno == EROFS && !mounts_.holding(place).readOnly)
        tell(job_.channel, News::ReadOnly, place);
  }

  void confineCommand(bool isTraced) const {
    dropPrivileges(false);
    if (route_.files == Files::Landlock) {
      restrictWrites({job_.scratch, job_.memoryFolder}, pipes_);
      restrictSignals();
    }
    if (!isTraced) return;
    Filter filter(route_.needsTracer());
    if (route_.files == Files::Landlock) traceAllPaths(filter);
    if (route_.files == Files::Overlays) traceWrites(filter);
    Sockets::trace(filter, route_);
    std::move(filter).install();
  }

  void handle(Call &call) {
    const PathCall *shape = findPathCall(call.number());
    const bool wasEmpty = shadow_ && shadow_->isEmpty();
    try {
      if (!shape)
        sockets_->handle(call);
      else if (shape->kind < PathCall::Kind::Access)
        reads_->handle(Request(call, *shape, *shadow_));
      else
        writes_->handle(Request(call, *shape, *shadow_));
    } catch (...) {
      widenIfNeeded(wasEmpty);
      throw;
    }
    widenIfNeeded(wasEmpty);
  }

  /// While the overlays take all changes, reading runs at full speed.
  void widenIfNeeded(bool wasEmpty) {
    if (route_.files != Files::Overlays || !wasEmpty || shadow_->isEmpty()) return;
    Filter filter(true);
    traceAllPaths(filter);
    tracer_.widen(std::move(filter));
  }

  const Job &job_;
  Route route_;
  std::vector<std::string> pipes_;
  MountTable mounts_;
  std::optional<Shadow> shadow_;
  std::optional<Reads> reads_;
  std::optional<Writes> writes_;
  std::optional<Sockets> sockets_;
  Tracer tracer_;
};

} // namespace

int forkWarden(const Job &job) {
  if (!job.route.usesNamespaces()) return require(::fork(), "cannot start a process");
  // The mounts are copied at this moment, so an automounter has to do its work before.
  placesOf(job.command);
  const bool needsUsers = !isPrivileged();
  const long flags = CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | (needsUsers ? CLONE_NEWUSER : 0);
  Pipe mapped;
  const auto warden = static_cast<int>(require(::syscall(SYS_clone, flags | SIGCHLD, 0, 0, 0, 0),
                                               needsUsers ? "user namespaces" : "namespaces"));
  if (warden == 0) {
    if (!mapped.awaitByte()) ::_exit(0);
    return 0;
  }
  if (needsUsers) mapUsers(warden);
  mapped.sendByte(1);
  return warden;
}

void runConfined(const Job &job, const std::function<void()> &become) {
  dieWithParent(job.channel);
  // The command's orphans must stay below the warden, or it may not read their memory.
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  Confinement(job).run(become);
}

} // namespace oomlint::sandbox
