#include "sandbox/scratch.h"

#include "sandbox/inheritance.h"
#include "sandbox/paths.h"
#include "sandbox/platform.h"
#include "system/system.h"

#include <algorithm>
#include <csignal>
#include <thread>

#include <dirent.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

namespace oomlint::sandbox {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "oomlint-scratch-";
constexpr const char *kLock = "lock";
constexpr std::uintmax_t kMostReserve = 1'000'000'000;

void removeBelow(int parent, const std::string &name, dev_t device) {
  struct stat status{};
  if (::fstatat(parent, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return;
  const bool isFolder = S_ISDIR(status.st_mode);
  if (isFolder && status.st_dev == device) {
    if ((status.st_mode & S_IRWXU) != S_IRWXU) ::fchmodat(parent, name.c_str(), S_IRWXU, 0);
    const int inside = ::openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (DIR *listing = ::fdopendir(inside)) {
      while (const dirent *entry = ::readdir(listing))
        if (const std::string child = entry->d_name; child != "." && child != "..")
          removeBelow(inside, child, device);
      ::closedir(listing);
    }
  }
  ::unlinkat(parent, name.c_str(), isFolder ? AT_REMOVEDIR : 0);
}

fs::path memoryFolderOf(const fs::path &scratch) { return kSharedMemory / scratch.filename(); }

bool isOwnFolder(const fs::path &path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == ::geteuid();
}

/// The lock goes last, so that a later run still knows the folder if this is cut short.
void discard(const fs::path &scratch) {
  if (isOwnFolder(memoryFolderOf(scratch))) removeTree(memoryFolderOf(scratch));
  for (const auto &entry : system::listFolder(scratch).entries)
    if (entry.name != kLock) removeTree(scratch / entry.name);
  removeTree(scratch);
}

void sweep(const fs::path &place) {
  for (const auto &entry : system::listFolder(place).entries) {
    if (!entry.name.starts_with(kPrefix) || !isOwnFolder(place / entry.name)) continue;
    const Descriptor lock(::open((place / entry.name / kLock).c_str(), O_RDWR | O_CLOEXEC));
    if (lock && ::flock(lock.get(), LOCK_EX | LOCK_NB) == 0) discard(place / entry.name);
  }
}

/// The folders that could hold it, the best first.
std::vector<fs::path> places() {
  const auto variable = [](const char *name) {
    const char *value = std::getenv(name);
    return fs::path(value ? value : "");
  };
  std::vector<fs::path> found;
  for (const fs::path &candidate : {variable("TMPDIR"), fs::path("/tmp"), fs::path("/var/tmp"),
                                    system::cacheFolder().parent_path(), variable("HOME")}) {
    std::error_code error;
    const fs::path place = fs::canonical(candidate, error);
    // These separate the entries of LD_PRELOAD and PYTHONPATH.
    if (!error && place.string().find_first_of(" :") == std::string::npos &&
        ::access(place.c_str(), W_OK | X_OK) == 0)
      found.push_back(place);
  }
  std::error_code ignored;
  const fs::path chosen = fs::canonical(variable("TMPDIR"), ignored);
  std::ranges::stable_sort(found, {}, [&](const fs::path &place) {
    // The user may have chosen a slower disk for its room.
    const Storage storage = storageAt(place);
    return place == chosen && storage == Storage::OtherDisk ? Storage::LocalDisk : storage;
  });
  return found;
}

std::uintmax_t roomAt(const fs::path &path) {
  std::error_code ignored;
  return fs::space(path, ignored).available;
}

} // namespace

Scratch::Scratch(bool mustBeOnDisk) {
  const std::vector<fs::path> candidates = places();
  for (const fs::path &place : candidates) sweep(place);
  for (const fs::path &place : candidates) {
    if (mustBeOnDisk && storageAt(place) == Storage::Memory) continue;
    if (std::string name = (place / kPrefix).string() + "XXXXXX"; ::mkdtemp(name.data())) {
      path_ = name;
      break;
    }
  }
  if (path_.empty())
    throw InputError("no folder can take the command's writes; set TMPDIR to one on a disk, or "
                     "add --allow-writes");
  try {
    // It gets its name only once it is held, or another run could sweep the folder away.
    const fs::path unnamed = path_ / "new";
    lock_ = Descriptor(require(::open(unnamed.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600),
                               "cannot write to " + path_.string()));
    if (::flock(lock_.get(), LOCK_EX) == 0) fs::rename(unnamed, path_ / kLock);
    startJanitor();
  } catch (...) {
    discard(path_);
    throw;
  }
  reserve_ = std::min(kMostReserve, roomAt(path_) / 4);
}

void Scratch::startJanitor() {
  Pipe lifeline;
  Pipe ready;
  janitor_ = require(::fork(), "cannot start a process");
  if (janitor_ != 0) {
    lifeline_ = std::move(lifeline.writer);
    ready.awaitClosing();
    return;
  }
  // What is aimed at oomlint, its group or its terminal must miss this process.
  ::setsid();
  nameProcess("scratch-janitor");
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, SIG_IGN);
  lifeline.writer = {};
  for (const int open : openDescriptors())
    if (open != lifeline.reader.get() && open != lock_.get()) ::close(open);
  lifeline.awaitClosing();
  // The command's processes may take a moment longer to die.
  constexpr int kMostRounds = 50;
  for (int round = 0; round < kMostRounds && isOwnFolder(path_); ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    discard(path_);
  }
  ::_exit(0);
}

Scratch::~Scratch() {
  discard(path_);
  lifeline_ = {};
  // A process that is stuck in the kernel may still hold the lifeline.
  if (!isOwnFolder(path_) && ::kill(janitor_, SIGKILL) == 0) ::waitpid(janitor_, nullptr, 0);
}

fs::path Scratch::memoryFolder() const { return memoryFolderOf(path_); }

bool Scratch::isNearlyFull() const { return roomAt(path_) <= reserve_; }

void removeTree(const fs::path &path) {
  if (struct stat status{}; ::lstat(path.c_str(), &status) == 0)
    removeBelow(AT_FDCWD, path, status.st_dev);
}

} // namespace oomlint::sandbox
