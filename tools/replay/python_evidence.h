#pragma once

#include "replay/subject.h"

#include <filesystem>
#include <set>

namespace oomlint::replay {

/// What the probe wrote, merged over all the command's Python processes.
struct PythonEvidence {
  struct Holder {
    std::string name;
    std::string path;
    std::string function; ///< Empty for a global.
    double bytes = 0;
  };

  static PythonEvidence read(const std::filesystem::path &folder);

  bool attached = false;
  std::map<std::size_t, Measurement> measured; ///< By the finding's number.
  std::vector<Subject> unexplained;
  std::set<std::string> loaded;
  std::string error;   ///< The exception that ended a process.
  bool failed = false; ///< That process had run the project's code.
  bool lackedNetwork = false;
  std::uint64_t iterations = 0;
  bool grew = false;
  std::optional<std::vector<Holder>> holders; ///< If it ran out of memory.
  bool cpuForCuda = false;
  double peak = 0;
  double capacity = 0; ///< Of the GPU; 0 if it used none.
};

/// Whether `a` says more than `b`, where two processes or runs measured one finding.
bool tellsMore(const Measurement &a, const Measurement &b);

} // namespace oomlint::replay
