#include "sandbox/linux/landlock.h"

#include "sandbox/descriptor.h"
#include "sandbox/paths.h"
#include "system/system.h"

#include <sys/stat.h>

namespace oomlint::sandbox {
namespace {

// The kernel's interface, spelled out because the oldest supported headers lack it.
constexpr long kCreateRuleset = 444;
constexpr long kAddRule = 445;
constexpr long kRestrictSelf = 446;
constexpr int kAskVersion = 1;
constexpr int kRuleOnPath = 1;
constexpr std::uint64_t kWriteFile = 1U << 1U;
constexpr std::uint64_t kRemoveAndMake = 0x1ffU << 4U;
constexpr std::uint64_t kMove = 1U << 13U;     // since version 2
constexpr std::uint64_t kTruncate = 1U << 14U; // since version 3
constexpr std::uint64_t kScopeSignals = 2;     // since version 6

struct Ruleset {
  std::uint64_t files = 0;
  std::uint64_t network = 0;
  std::uint64_t scopes = 0;
};

struct __attribute__((packed)) PathRule {
  std::uint64_t allowed;
  std::int32_t descriptor;
};

long version() { return ::syscall(kCreateRuleset, nullptr, 0, kAskVersion); }

Descriptor create(const Ruleset &ruleset) {
  return Descriptor(require(::syscall(kCreateRuleset, &ruleset, sizeof ruleset, 0), "Landlock"));
}

void allow(const Descriptor &ruleset, const std::string &path, std::uint64_t rights) {
  const Descriptor place(::open(path.c_str(), O_PATH | O_CLOEXEC));
  const PathRule rule{rights, place.get()};
  if (place) require(::syscall(kAddRule, ruleset.get(), kRuleOnPath, &rule, 0), "Landlock");
}

void allowDevices(const Descriptor &ruleset, const std::string &folder) {
  for (const auto &entry : system::listFolder(folder).entries) {
    const std::string path = joined(folder, entry.name);
    struct stat status{};
    if (!isSystemPath(path) || ::lstat(path.c_str(), &status) != 0) continue;
    if (S_ISCHR(status.st_mode)) allow(ruleset, path, kWriteFile);
    if (S_ISDIR(status.st_mode)) allowDevices(ruleset, path);
  }
}

} // namespace

void restrictWrites(const std::vector<std::string> &folders,
                    const std::vector<std::string> &pipes) {
  const long known = require(version(), "Landlock");
  const std::uint64_t toFiles = kWriteFile | (known >= 3 ? kTruncate : 0);
  const std::uint64_t all = toFiles | kRemoveAndMake | (known >= 2 ? kMove : 0);
  const Descriptor ruleset = create({.files = all});
  for (const std::string &folder : folders) allow(ruleset, folder, all);
  for (const std::string &pipe : pipes) allow(ruleset, pipe, kWriteFile);
  allowDevices(ruleset, "/dev");
  allow(ruleset, "/dev/pts", kWriteFile);
  // CUDA's driver does not start unless it can name its threads there.
  allow(ruleset, "/proc", toFiles);
  require(::syscall(kRestrictSelf, ruleset.get(), 0), "Landlock");
}

void restrictSignals() {
  if (version() < 6) return;
  // Each further layer forbids moves between folders, unless it allows them by name.
  const Descriptor ruleset = create({.files = kMove, .scopes = kScopeSignals});
  allow(ruleset, "/", kMove);
  require(::syscall(kRestrictSelf, ruleset.get(), 0), "Landlock");
}

bool landlockAllowsMoves() { return version() >= 2; }

} // namespace oomlint::sandbox
