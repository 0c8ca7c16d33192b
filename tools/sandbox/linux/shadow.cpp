#include "sandbox/linux/shadow.h"

#include "sandbox/descriptor.h"
#include "sandbox/linux/likeness.h"
#include "sandbox/paths.h"
#include "system/system.h"

#include <algorithm>

#include <sys/stat.h>

namespace oomlint::sandbox {
namespace {

mode_t typeOf(const std::string &path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0 ? status.st_mode & S_IFMT : 0;
}

/// While it lives, stand-ins can be put into a folder without changing its mode or times.
class Unnoticed {
public:
  explicit Unnoticed(std::string folder) : folder_(std::move(folder)) {
    if (::lstat(folder_.c_str(), &status_) != 0) refuse(errno);
    if (!S_ISDIR(status_.st_mode)) refuse(ENOTDIR);
    if (isClosed()) ::chmod(folder_.c_str(), status_.st_mode | S_IRWXU);
  }
  Unnoticed(const Unnoticed &) = delete;
  ~Unnoticed() {
    if (isClosed()) ::chmod(folder_.c_str(), status_.st_mode);
    const std::array times{status_.st_atim, status_.st_mtim};
    ::utimensat(AT_FDCWD, folder_.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
  }

private:
  bool isClosed() const { return (status_.st_mode & S_IRWXU) != S_IRWXU; }

  std::string folder_;
  struct stat status_{};
};

} // namespace

Shadow::Shadow(const Job &job) : scratch_(job.scratch), memoryFolder_(job.memoryFolder) {
  const bool hasMemory =
      job.route.files == Route::Files::Landlock && ::mkdir(memoryFolder_.c_str(), S_IRWXU) == 0;
  if (!hasMemory) memoryFolder_ = joined(job.privateFolder, "shm");
  ::mkdir(memoryFolder_.c_str(), S_IRWXU);
  for (const auto &[top, parent] : {std::pair<std::string, std::string>("/", job.privateFolder),
                                    {kSharedMemory, memoryFolder_}}) {
    stores_.push_back({top, joined(parent, "root"), {top, true, false}});
    require(::mkdir(stores_.back().folder.c_str(), S_IRWXU), "cannot write to " + parent);
  }
}

bool Shadow::isEmpty() const {
  return std::ranges::all_of(stores_, [](const Store &store) { return store.node.isStandIn; });
}

std::size_t Shadow::storeOf(const std::string &path) const {
  return isWithin(path, stores_.back().top) ? 1 : 0;
}

std::string Shadow::storedAt(const std::string &path) const {
  const Store &store = stores_[storeOf(path)];
  return joined(store.folder, partBelow(path, store.top));
}

Shadow::Spot Shadow::locate(const std::string &path) const {
  if (isWithin(path, scratch_) || isWithin(path, memoryFolder_)) return {path, "", Area::Scratch};
  if (isSystemPath(path)) return {path, "", Area::System};
  const Store &store = stores_[storeOf(path)];
  const Node *node = &store.node;
  for (std::string_view rest = partBelow(path, store.top); !rest.empty();) {
    const std::string_view name = rest.substr(0, rest.find('/'));
    const auto child = node->children.find(name);
    if (child == node->children.end()) {
      if (node->isComplete) return {storedAt(path), "", Area::Copy};
      const std::string origin = joined(node->origin, rest);
      return {origin, origin, Area::Original};
    }
    node = child->second.get();
    rest = partBelow(rest, name);
  }
  if (node->isStandIn) return {node->origin, node->origin, Area::Original};
  return {storedAt(path), node->origin, Area::Copy};
}

std::string Shadow::pathOf(const std::string &actual) const {
  for (const Store &store : stores_)
    if (isWithin(actual, store.folder)) return joined(store.top, partBelow(actual, store.folder));
  for (std::string origin = actual; !moved_.empty() && origin != "/"; origin = parentOf(origin))
    if (const auto move = moved_.find(origin); move != moved_.end())
      return joined(move->second, partBelow(actual, origin));
  return actual;
}

bool Shadow::isStoreRoot(const std::string &actual) const {
  return std::ranges::count(stores_, actual, &Store::folder) > 0;
}

bool Shadow::isScratchRoot(const std::string &path) const {
  return path == scratch_ || path == memoryFolder_;
}

std::unique_ptr<Shadow::Node> Shadow::standInFor(const std::string &origin,
                                                 const std::string &stored) {
  const mode_t type = typeOf(origin);
  if (type == 0 && errno != ENOENT) refuse(errno);
  if (type == 0) return std::make_unique<Node>();
  const mode_t makeable = S_ISFIFO(type) || S_ISSOCK(type) ? type : S_IFREG;
  const int made = S_ISDIR(type)   ? ::mkdir(stored.c_str(), S_IRWXU)
                   : S_ISLNK(type) ? ::symlink(targetOf(origin).c_str(), stored.c_str())
                                   : ::mknod(stored.c_str(), makeable | S_IRUSR | S_IWUSR, 0);
  if (made != 0) refuse(errno);
  return std::make_unique<Node>(Node{origin, true, !S_ISDIR(type)});
}

Shadow::Node &Shadow::claimed(const std::string &path) {
  if (Store &store = stores_[storeOf(path)]; path == store.top) return store.node;
  Node &parent = filled(parentOf(path));
  const std::string name = nameOf(path);
  if (const auto known = parent.children.find(name); known != parent.children.end())
    return *known->second;
  auto node = std::make_unique<Node>();
  if (!parent.isComplete) {
    const Unnoticed visit(storedAt(parentOf(path)));
    node = standInFor(joined(parent.origin, name), storedAt(path));
  }
  return *(parent.children[name] = std::move(node));
}

Shadow::Node &Shadow::filled(const std::string &path, bool withContent) {
  Node &node = claimed(path);
  if (!node.isStandIn) return node;
  const std::string stored = storedAt(path);
  if (withContent && S_ISREG(typeOf(node.origin))) copyContent(node.origin, stored);
  copyMetadata(node.origin, stored);
  node.isStandIn = false;
  return node;
}

std::string Shadow::claim(const std::string &path) {
  claimed(path);
  return storedAt(path);
}

std::string Shadow::fill(const std::string &path, bool withContent) {
  filled(path, withContent);
  return storedAt(path);
}

std::string Shadow::complete(const std::string &folder) {
  Node &node = filled(folder);
  std::string stored = storedAt(folder);
  if (!node.isComplete && !isScratchRoot(node.origin)) {
    const Unnoticed visit(stored);
    for (const auto &entry : system::listFolder(node.origin).entries)
      if (const std::string origin = joined(node.origin, entry.name);
          !node.children.contains(entry.name) && !isScratchRoot(origin))
        node.children.emplace(entry.name, standInFor(origin, joined(stored, entry.name)));
  }
  node.isComplete = true;
  return stored;
}

void Shadow::substitute(const std::string &path, const std::string &other) {
  if (Node &node = claimed(path); node.isStandIn) node.origin = other;
}

void Shadow::remove(const std::string &path, int flags) {
  const std::string stored = claim(path);
  if ((flags & AT_REMOVEDIR) != 0 && S_ISDIR(typeOf(stored))) complete(path);
  if (::unlinkat(AT_FDCWD, stored.c_str(), flags) != 0) refuse(errno);
  claimed(path) = {};
}

void Shadow::rename(const std::string &from, const std::string &to, unsigned flags) {
  const std::string source = claim(from);
  const std::string target = claim(to);
  const bool swaps = (flags & RENAME_EXCHANGE) != 0;
  // Only an empty folder may be replaced, and a stand-in only looks empty.
  if (!swaps && S_ISDIR(typeOf(source)) && S_ISDIR(typeOf(target))) complete(to);
  if (::renameat2(AT_FDCWD, source.c_str(), AT_FDCWD, target.c_str(), flags) != 0) refuse(errno);
  // Between two names of one file, renaming does nothing.
  if (!swaps && typeOf(source) != 0) return;
  Node &left = claimed(from);
  Node &reached = claimed(to);
  std::swap(left, reached);
  if (!swaps) left = {};
  noteMoves(left, from);
  noteMoves(reached, to);
}

void Shadow::noteMoves(const Node &node, const std::string &path) {
  if (!node.origin.empty()) moved_[node.origin] = path;
  for (const auto &[name, child] : node.children) noteMoves(*child, joined(path, name));
}

} // namespace oomlint::sandbox
