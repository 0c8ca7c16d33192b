#include "expansion_limit.h"

#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Token.h>

#include <cstdlib>
#include <iostream>

namespace oomlint::native {
namespace {

constexpr int kRefused = 3; ///< Tells oomlint that the message is about the file.
constexpr std::uint64_t kMostTokens = 10'000'000;
// What else costs about as much time as tokens do.
constexpr std::uint64_t kBytesPerToken = 32;
constexpr std::uint64_t kTokensPerExpanded = 3;
constexpr std::uint64_t kTokensPerInclude = 100;
constexpr std::uint64_t kTokensPerInstantiation = 200;

} // namespace

class ExpansionLimit::Callbacks : public clang::PPCallbacks {
public:
  Callbacks(ExpansionLimit &limit, const clang::SourceManager &sources)
      : limit_(limit), sources_(sources) {}

  void MacroExpands(const clang::Token &, const clang::MacroDefinition &, clang::SourceRange,
                    const clang::MacroArgs *) override {
    limit_.add(1);
  }
  void LexedFileChanged(clang::FileID file, LexedFileChangeReason reason,
                        clang::SrcMgr::CharacteristicKind, clang::FileID,
                        clang::SourceLocation) override {
    if (reason == LexedFileChangeReason::EnterFile)
      limit_.add(kTokensPerInclude + sources_.getFileIDSize(file) / kBytesPerToken);
  }

private:
  ExpansionLimit &limit_;
  const clang::SourceManager &sources_;
};

void ExpansionLimit::addToken(const clang::Token &token) {
  add((token.getLocation().isMacroID() ? kTokensPerExpanded : 1) +
      (token.isAnnotation() ? 0 : token.getLength() / kBytesPerToken));
}

void ExpansionLimit::addInstantiation() { add(kTokensPerInstantiation); }

std::unique_ptr<clang::PPCallbacks> ExpansionLimit::callbacks(const clang::SourceManager &sources) {
  return std::make_unique<Callbacks>(*this, sources);
}

void ExpansionLimit::add(std::uint64_t tokens) {
  if ((tokens_ += tokens) <= kMostTokens) return;
  // No exception may pass through Clang, and it has no other way to stop within a macro.
  std::cerr << "macros, includes and templates expand to more than 10,000,000 tokens\n";
  std::_Exit(kRefused);
}

} // namespace oomlint::native
