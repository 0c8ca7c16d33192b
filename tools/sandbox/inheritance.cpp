#include "sandbox/inheritance.h"

#include "sandbox/descriptor.h"
#include "sandbox/paths.h"
#include "system/system.h"

#include <sys/stat.h>

namespace oomlint::sandbox {
namespace {

void reopen(int number) {
  const std::string path = targetOf("/proc/self/fd/" + std::to_string(number));
  Descriptor again(::open(path.c_str(), ::fcntl(number, F_GETFL)));
  if (again)
    ::lseek(again.get(), ::lseek(number, 0, SEEK_CUR), SEEK_SET);
  else
    again = Descriptor(::open("/dev/null", O_RDWR));
  require(::dup2(again.get(), number), "cannot replace an inherited file");
}

} // namespace

std::vector<int> openDescriptors() {
  std::vector<int> numbers;
  system::Listing listing = system::listFolder("/proc/self/fd");
  if (listing.error) listing = system::listFolder("/dev/fd");
  for (const auto &entry : listing.entries)
    if (const int number = std::stoi(entry.name); ::fcntl(number, F_GETFD) >= 0)
      numbers.push_back(number);
  return numbers;
}

void confineDescriptors(const Route &route) {
  for (const int number : openDescriptors()) {
    struct stat status{};
    if (number == STDOUT_FILENO || number == STDERR_FILENO ||
        (::fcntl(number, F_GETFD) & FD_CLOEXEC) != 0 || ::fstat(number, &status) != 0)
      continue;
    const bool isFile = S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
    // A file without a name, such as a shell's here-document, outlasts nothing.
    if (isFile && status.st_nlink > 0 && route.files != Route::Files::Open) reopen(number);
    if (S_ISSOCK(status.st_mode) && number != STDIN_FILENO && route.network != Route::Network::Open)
      ::close(number);
  }
}

} // namespace oomlint::sandbox
