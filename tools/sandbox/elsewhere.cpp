// Systems for which there is no route but the open one.

#include "sandbox/platform.h"

#include "sandbox/descriptor.h"

namespace oomlint::sandbox {

Storage storageAt(const std::filesystem::path &) { return Storage::OtherDisk; }

void nameProcess(const char *) {}

int forkWarden(const Job &) { return require(::fork(), "cannot start a process"); }

void runConfined(const Job &, const std::function<void()> &) {
  throw InputError("it needs Linux on x86-64 or ARM64");
}

} // namespace oomlint::sandbox
