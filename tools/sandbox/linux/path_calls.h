#pragma once

// The system calls that name a file, as a table.

#include "sandbox/linux/filter.h"

namespace oomlint::sandbox {

struct PathCall {
  enum class Kind : std::uint8_t {
    // These change nothing.
    Look,
    Run,
    Stat,
    Statx,
    ReadLink,
    List,
    WorkingFolder,
    // For these, the argument after the path says whether they are about writing.
    Access,
    Open,
    // These always are.
    Create,
    Make,
    Remove,
    RemoveFolder,
    Rename,
    Link,
    Truncate,
    ChangeOwner,
    Alter,
  };
  static constexpr int kNone = -1;

  long number;
  Kind kind;
  // These are positions among the arguments.
  int folder = kNone; ///< Or without a path, the file's own descriptor.
  int path = kNone;
  int flags = kNone; ///< The AT_ ones, or those of `renameat2`.
  bool follows = true;
  int secondFolder = kNone;
  int secondPath = kNone;
};

/// Null for any other call.
const PathCall *findPathCall(long number);

/// Marks the calls that would change a file, and listings, since the scratch folder must look
/// empty.
void traceWrites(Filter &filter);
/// Marks all of them, and refuses those whose paths or effects the tracer cannot follow.
void traceAllPaths(Filter &filter);

} // namespace oomlint::sandbox
