// oomlint-clang lowers one C, C++ or CUDA file and prints its IR. oomlint runs it as a child
// process, so that a crash or a runaway parse costs one file.

#include "dialects.h"
#include "ir/text_form.h"
#include "parse.h"
#include "second_attempt.h"

#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/thread.h>

#include <filesystem>
#include <iostream>
#include <span>

#if __has_include(<sys/resource.h>)
#include <sys/resource.h>
#endif

namespace {

namespace ir = oomlint::ir;
namespace native = oomlint::native;

void limitResources() {
#if __has_include(<sys/resource.h>)
  constexpr rlim_t kMaxMemory = rlim_t{3} << 30U;
  const rlimit memory{kMaxMemory, kMaxMemory};
  const rlimit noCoreDump{0, 0};
  setrlimit(RLIMIT_DATA, &memory);
  setrlimit(RLIMIT_CORE, &noCoreDump);
#endif
}

struct Options {
  native::Input input;
  bool stubs = true;
  bool showStubs = false;
  bool fromInput = false;
  bool listInputs = false;
  std::vector<std::string> unsaved; ///< Each is BYTES:PATH; those bytes open the input.
};

std::optional<Options> readOptions(std::span<char *> arguments) {
  Options options;
  native::Input &input = options.input;
  for (llvm::StringRef argument : arguments) {
    if (argument == "--no-stubs") {
      options.stubs = false;
    } else if (argument == "--stdin") {
      options.fromInput = true;
    } else if (argument == "--show-stubs") {
      options.showStubs = true;
    } else if (argument == "--list-inputs") {
      options.listInputs = true;
    } else if (argument.consume_front("--unsaved=")) {
      options.unsaved.emplace_back(argument);
    } else if (argument.consume_front("--within=")) {
      input.host = argument;
    } else if (argument.consume_front("--first=")) {
      input.firstHeaders.emplace_back(argument);
    } else if (argument.starts_with("-I") || argument.starts_with("-D") ||
               argument.starts_with("-U")) {
      // Without a value, it would take the next argument for one.
      if (argument.size() > 2) input.flags.emplace_back(argument);
    } else if (!argument.starts_with('-') && input.path.empty()) {
      input.path = argument;
    } else {
      return std::nullopt;
    }
  }
  return input.path.empty() ? std::nullopt : std::optional(options);
}

/// Surveys the file, and again for each thing that shows it was read in the wrong way.
native::Stubs prepare(native::Input &input, native::Survey &survey, native::Visited &visited) {
  input.isC = input.mainFile().ends_with(".c");
  survey = native::survey(input, {}, visited);
  // A conditional may keep the host from including it.
  if (!input.host.empty() && std::ranges::count(survey.files, input.path) == 0) {
    input.host.clear();
    return prepare(input, survey, visited);
  }
  const bool isHeaderOfC = input.mainFile().ends_with(".h") && native::usesKeywordsAsNames(survey);
  input.isC |= isHeaderOfC;
  native::Stubs translation = native::translateDialects(survey);
  if (isHeaderOfC || !translation.edits.empty())
    survey = native::survey(input, translation, visited);
  return native::makeStubs(survey, std::move(translation));
}

std::string outputFor(Options options, llvm::StringRef text) {
  native::Input &input = options.input;
  for (std::string *path : {&input.path, &input.host})
    if (!path->empty()) *path = std::filesystem::absolute(*path).lexically_normal().string();
  for (const std::string &header : options.unsaved) {
    input.texts[header.substr(header.find(':') + 1)] = text.take_front(std::stoul(header));
    text = text.substr(std::stoul(header));
  }
  input.texts[input.path] = text;
  input.isC = input.mainFile().ends_with(".c");
  native::Visited visited;
  native::Survey survey;
  native::Stubs stubs = options.stubs ? prepare(input, survey, visited) : native::Stubs{};
  if (options.showStubs) return stubs.header;
  native::Lowered lowered = native::lower(input, stubs, visited);
  if (native::loosenDroppedCode(survey, input.path, lowered.dropped, stubs))
    lowered = native::lower(input, stubs, visited);
  std::string inputs;
  if (options.listInputs)
    for (const std::string &path : visited) inputs.append(path) += '\0';
  return inputs + ir::print(lowered.module);
}

} // namespace

int main(int argc, char **argv) { // NOLINT(bugprone-exception-escape): only if printing fails
  const auto options = readOptions(std::span(argv, static_cast<std::size_t>(argc)).subspan(1));
  if (!options) {
    std::cerr << "usage: oomlint-clang FILE [-IFOLDER | -DMACRO | -UMACRO | --first=HEADER]... "
                 "[--within=INCLUDER] [--stdin] [--list-inputs] [--no-stubs | --show-stubs]\n"
                 "This is a part of oomlint; run `oomlint check FILE` instead.\n";
    return 2;
  }
  limitResources();
  const std::string &path = options->input.path;
  const auto text =
      options->fromInput ? llvm::MemoryBuffer::getSTDIN() : llvm::MemoryBuffer::getFile(path);
  if (!text) {
    std::cerr << path << ": " << text.getError().message() << '\n';
    return 2;
  }
  std::optional<std::string> output;
  // Clang recurses once for each term of a sum, and has no limit for that.
  constexpr unsigned kStackBytes = 256U << 20U;
  llvm::thread(std::optional(kStackBytes), [&] {
    try {
      output = outputFor(*options, (*text)->getBuffer());
    } catch (const std::exception &error) {
      std::cerr << error.what() << '\n';
    }
  }).join();
  if (!output) return 2;
  std::cout << *output << std::flush;
  return std::cout ? 0 : 2;
}
