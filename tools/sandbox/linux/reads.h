#pragma once

#include "sandbox/linux/request.h"

namespace oomlint::sandbox {

/// Lets the calls that change nothing see the shadow, under the paths that the command knows.
class Reads {
public:
  explicit Reads(Shadow &shadow) : shadow_(shadow) {}

  void handle(const Request &request);

private:
  void run(const Request &request) const;
  void readLink(const Request &request) const;
  void workingFolder(const Request &request) const;
  void list(const Request &request);
  void listThrough(const Request &request, const std::string &folder);

  Shadow &shadow_;
  std::map<std::string, off_t> listings_; ///< Where `listThrough` has left each descriptor.
};

} // namespace oomlint::sandbox
