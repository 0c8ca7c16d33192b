#pragma once

#include "sandbox/linux/lookup.h"
#include "sandbox/linux/path_calls.h"

namespace oomlint::sandbox {

/// A traced call that names a file. Its lookups throw std::system_error.
class Request {
public:
  Request(Call &call, const PathCall &shape, const Shadow &shadow);

  Call &call() const { return call_; }
  const PathCall &shape() const { return shape_; }
  const std::string &text() const { return text_; }
  int flags() const { return shape_.flags == PathCall::kNone ? 0 : call_.integer(shape_.flags); }
  /// The arguments after the path, or after the descriptor, from 1.
  std::uint64_t following(int distance) const;
  /// It names its file by a descriptor alone.
  bool isByDescriptor() const { return isByDescriptor_; }
  LastLink lastLink() const;

  Location file(LastLink last) const;
  Location file() const { return file(lastLink()); }
  Location secondFile() const;

  /// Has the call go to `actual`, which is an absolute path.
  void redirect(const Location &file, const std::string &actual) const;
  void redirectSecond(const Location &file, const std::string &actual) const;
  /// Redirects the call to the file, if the kernel would not find it.
  void guide(const Location &file) const;

private:
  int folderAt(int position) const;
  std::string textAt(int position) const;

  Call &call_;
  const PathCall &shape_;
  const Shadow &shadow_;
  std::string text_;
  bool isByDescriptor_ = false;
};

} // namespace oomlint::sandbox
