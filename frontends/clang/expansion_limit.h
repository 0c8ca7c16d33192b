#pragma once

#include <clang/Lex/PPCallbacks.h>

namespace oomlint::native {

/// A few lines of macros, includes or templates can stand for billions of tokens. This counts what
/// one run of Clang makes of a file, and ends the process with the cause when that is too much.
class ExpansionLimit {
public:
  void addToken(const clang::Token &token);
  void addInstantiation();
  /// Counts the macros that are expanded and the files that are entered. It refers to this object.
  std::unique_ptr<clang::PPCallbacks> callbacks(const clang::SourceManager &sources);

private:
  class Callbacks;

  void add(std::uint64_t tokens);

  std::uint64_t tokens_ = 0;
};

} // namespace oomlint::native
