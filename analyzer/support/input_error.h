#pragma once

#include <stdexcept>

namespace oomlint {

/// Input that cannot be used. The message gives the cause; whoever catches it names the file.
class InputError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

constexpr const char *kOutOfMemory = "there is not enough memory to analyse it";

} // namespace oomlint
