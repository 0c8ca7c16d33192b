#pragma once

// Finds what a traced thread means by a path, as the kernel would if the shadow were real.

#include "sandbox/linux/call.h"
#include "sandbox/linux/shadow.h"

namespace oomlint::sandbox {

struct Location : Shadow::Spot {
  std::string path;     ///< As the command sees it, without links.
  mode_t type = 0;      ///< 0 if nothing is there.
  bool differs = false; ///< Left to itself, the kernel would end up elsewhere.
  bool endsInSlash = false;
  bool endsInDots = false;
};

/// What to do if the last part of a path is a link.
enum class LastLink : std::uint8_t {
  Follow,
  Keep,      ///< Unless a slash follows.
  AlwaysKeep ///< The call is about the name itself.
};

/// `folder` is the descriptor that a relative path starts from. Throws std::system_error unless all
/// but the last part exist.
Location lookUp(const Shadow &shadow, const Call &call, int folder, const std::string &text,
                LastLink last);

/// What a descriptor of the thread is open on. `actual` is that very file.
Location lookUp(const Shadow &shadow, const Call &call, int descriptor);

} // namespace oomlint::sandbox
