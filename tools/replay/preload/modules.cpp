// Which of the loaded modules are the project's own.

#include "tracker.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

namespace oomlint::tracker {
namespace {

struct Module {
  std::uintptr_t base;
  std::uintptr_t begin;
  std::uintptr_t end;
  int own; ///< Its index among the own ones, or -1.
};

constexpr unsigned kPageBits = 12;

std::array<Module, 4096> modules;
std::atomic<std::size_t> moduleCount;
decltype(Ledger::modules) ownPaths;
std::atomic<std::uint32_t> ownCount;
std::atomic_flag adding;
/// A cache of recent callers: the page's number, shifted, and in the low bit whether it is own.
std::array<std::atomic<std::uintptr_t>, 16384> pages;

/// Unlike substr, this needs no C++ library to throw from.
std::string_view slice(std::string_view text, std::size_t offset, std::size_t length) {
  if (offset >= text.size()) return {};
  return {&text[offset], std::min(length, text.size() - offset)};
}

/// The content of an ELF file's section. Empty if it has none of that name.
std::string_view section(std::string_view file, std::string_view name) {
  if (file.size() < sizeof(ElfW(Ehdr))) return {};
  const auto *header = reinterpret_cast<const ElfW(Ehdr) *>(&file.front());
  if (header->e_shoff >= file.size() ||
      header->e_shnum * sizeof(ElfW(Shdr)) > file.size() - header->e_shoff ||
      header->e_shstrndx >= header->e_shnum)
    return {};
  const std::span sections(reinterpret_cast<const ElfW(Shdr) *>(&file[header->e_shoff]),
                           header->e_shnum);
  const auto contentOf = [&](const ElfW(Shdr) & entry) {
    return slice(file, entry.sh_offset, entry.sh_size);
  };
  const std::string_view names = contentOf(sections[header->e_shstrndx]);
  for (const auto &entry : sections)
    if (slice(names, entry.sh_name, name.size()) == name &&
        slice(names, entry.sh_name + name.size(), 1).starts_with('\0'))
      return contentOf(entry);
  return {};
}

/// Whether one of the NUL-terminated strings is `word`, or a path with that as whole parts of it.
bool holdsWhole(std::string_view strings, std::string_view word) {
  const auto isEdge = [&](std::size_t at) {
    return at >= strings.size() || strings[at] == '\0' || strings[at] == '/';
  };
  for (std::size_t at = strings.find(word); at != std::string_view::npos;
       at = strings.find(word, at + 1))
    if (isEdge(at - 1) && isEdge(at + word.size())) return true;
  return false;
}

/// Only its debug information counts: an environment inside the project names that folder too.
bool namesProject(std::string_view file) {
  // Python itself is built from files with names as common as main.c.
  if (section(file, ".debug_line").empty() || holdsWhole(section(file, ".dynstr"), "Py_BytesMain"))
    return false;
  for (const char *word = getenv(kWordsVariable); word && *word != '\0';) {
    const std::size_t length = strcspn(word, "\n");
    for (const char *name : {".debug_line_str", ".strtab", ".debug_line", ".debug_str"})
      if (holdsWhole(section(file, name), {word, length})) return true;
    word += length + (word[length] == '\n' ? 1 : 0);
  }
  return false;
}

bool isOwnFile(const char *path) {
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  struct stat status{};
  const auto size = fstat(descriptor, &status) == 0 ? static_cast<std::size_t>(status.st_size) : 0;
  void *bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  if (bytes == MAP_FAILED) return false;
  const bool own = namesProject({static_cast<char *>(bytes), size});
  munmap(bytes, size);
  return own;
}

/// oomlint cannot see a module that the command has built, because that write is discarded. So it
/// gets a copy, and `path` becomes the copy's.
void shareIfNew(std::array<char, 4096> &path) {
  std::array<char, sizeof(Ledger::modules[0])> copy{};
  struct stat plan{};
  struct stat module{};
  snprintf(copy.data(), copy.size(), "%s/plan.json", getenv(kFolderVariable));
  if (stat(copy.data(), &plan) != 0 || stat(path.data(), &module) != 0 ||
      std::pair(module.st_ctim.tv_sec, module.st_ctim.tv_nsec) <
          std::pair(plan.st_ctim.tv_sec, plan.st_ctim.tv_nsec))
    return;
  snprintf(copy.data(), copy.size(), "%s/%lu-%ld-%ld.module", getenv(kFolderVariable),
           module.st_ino, module.st_ctim.tv_sec, module.st_ctim.tv_nsec);
  // Two processes may do this at once, but they write the same bytes.
  const int from = open(path.data(), O_RDONLY | O_CLOEXEC);
  const int to = open(copy.data(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  off_t copied = lseek(to, 0, SEEK_END);
  while (copied >= 0 && sendfile(to, from, &copied, static_cast<std::size_t>(module.st_size)) > 0) {
  }
  close(from);
  close(to);
  if (copied == module.st_size) memcpy(path.data(), copy.data(), copy.size());
}

const Module *moduleAt(std::uintptr_t address) {
  for (const Module &module : std::span(modules.data(), moduleCount.load()))
    if (module.begin <= address && address < module.end) return &module;
  return nullptr;
}

int addModule(dl_phdr_info *info, std::size_t, void *) {
  Module module{info->dlpi_addr, UINTPTR_MAX, 0, -1};
  for (const auto &segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    if (module.end == 0) module.begin = module.base + segment.p_vaddr;
    module.end = module.base + segment.p_vaddr + segment.p_memsz;
  }
  // Inside the loader's lock, never around it: the loader allocates while it holds that.
  const SpinLock lock(adding);
  if (moduleAt(module.begin) || moduleCount == modules.size()) return 0;
  std::array<char, 4096> path{};
  if (ownCount < ownPaths.size() &&
      realpath(*info->dlpi_name != '\0' ? info->dlpi_name : "/proc/self/exe", path.data()) &&
      strlen(path.data()) < ownPaths[0].size() && !strstr(path.data(), getenv(kFolderVariable)) &&
      isOwnFile(path.data())) {
    shareIfNew(path);
    memcpy(ownPaths[ownCount].data(), path.data(), ownPaths[0].size());
    module.own = static_cast<int>(ownCount++);
  }
  modules[moduleCount] = module;
  ++moduleCount;
  return 0;
}

} // namespace

void findModules() {
  const std::uint32_t before = ownCount;
  if (getenv(kFolderVariable)) dl_iterate_phdr(addModule, nullptr);
  if (ownCount != before) onOwnModule();
}

void listModules(Ledger &ledger) {
  for (; ledger.moduleCount < ownCount; ++ledger.moduleCount)
    ledger.modules[ledger.moduleCount] = ownPaths[ledger.moduleCount];
}

void resetModulesAfterFork() { adding.clear(); }

bool isOwnCode(const void *address) {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  const std::uintptr_t page = number >> kPageBits;
  std::atomic<std::uintptr_t> &cached = pages[page % pages.size()];
  if (const std::uintptr_t known = cached.load(std::memory_order_relaxed); known >> 1U == page)
    return (known & 1U) != 0;
  if (!moduleAt(number)) findModules();
  const bool own = moduleAt(number) && moduleAt(number)->own >= 0;
  cached.store(page << 1U | (own ? 1U : 0U), std::memory_order_relaxed);
  return own;
}

bool frameOf(const void *address, Frame &frame) {
  if (!isOwnCode(address)) return false;
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  const Module *module = moduleAt(number);
  // One before the return address lies within the call.
  frame = {static_cast<std::uint64_t>(module->own), number - module->base - 1};
  return true;
}

} // namespace oomlint::tracker
