#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace oomlint::sandbox {

struct Policy {
  bool allowWrites = false;
  bool allowNetwork = false;
};

struct Command {
  std::vector<std::string> words;
  std::map<std::string, std::string> environment; ///< On top of this process's own.
  bool quiet = false;                             ///< It has no input, and its output is dropped.
};

/// One way to enforce a policy.
struct Route {
  enum class Files : std::uint8_t { Open, Overlays, Landlock };
  enum class Network : std::uint8_t { Open, Namespace, Gate };

  Files files = Files::Open;
  Network network = Network::Open;

  bool usesNamespaces() const { return files == Files::Overlays || network == Network::Namespace; }
  bool needsTracer() const { return files == Files::Landlock || network == Network::Gate; }
  bool isOpen() const { return files == Files::Open && network == Network::Open; }
};

/// All that the warden, the process between oomlint and the command, has to know.
struct Job {
  Command command;
  Route route;
  std::string scratch;
  std::string privateFolder; ///< In the scratch folder, for what the command writes.
  std::string memoryFolder;  ///< The same for shared memory. The warden may make it.
  int channel = -1;
  int inbox = -1;  ///< The channel's other end, which only oomlint may keep.
  int output = -1; ///< Where the command prints.
};

} // namespace oomlint::sandbox
