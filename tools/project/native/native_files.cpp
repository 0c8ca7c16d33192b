#include "project/native/native_files.h"

#include "ir/text_form.h"
#include "project/files/discovery.h"
#include "support/input_error.h"
#include "system/system.h"

#include <fmt/core.h>

#include <ranges>

namespace oomlint {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kTimeLimit{60};
constexpr int kRefused = 3; ///< oomlint-clang exits with this if the file is past a limit.

/// In the configuration that has the most.
std::size_t gapsOf(const NativeFiles::Units &units) {
  std::size_t most = 0;
  for (const auto &unit : units) most = std::max(most, unit->gapsIn(unit->allFunctions()).size());
  return most;
}

} // namespace

NativeFiles::NativeFiles(const fs::path &root, const Config &config,
                         const std::vector<std::string> &projectFiles, const Sources &sources,
                         const model::Hints &hints, std::function<bool()> cancelled)
    : projectFiles_(projectFiles), sources_(sources), hints_(hints),
      cancelled_(std::move(cancelled)), setup_(root, config, projectFiles, sources) {}

const fs::path &NativeFiles::frontend() {
  static const fs::path path = [] {
    const char *chosen = std::getenv("OOMLINT_CLANG");
    std::error_code ignored;
    if (!chosen) return system::findProgram("oomlint-clang");
    return fs::is_regular_file(chosen, ignored) ? fs::path(chosen) : fs::path();
  }();
  return path;
}

std::string NativeFiles::whyNoFrontend() {
  if (const char *chosen = std::getenv("OOMLINT_CLANG"))
    return fmt::format("oomlint-clang is not installed at '{}', which OOMLINT_CLANG names", chosen);
  return "oomlint-clang is not installed; to get it, install LLVM 22's development packages (on "
         "Debian, libclang-22-dev, llvm-22-dev and clang-22) and build oomlint again";
}

bool NativeFiles::isRelevant(const std::string &path) const {
  if (!isHeader(path)) return true;
  const auto source = sources_.read(path);
  return model::mentions(source->text(), hints_.allocating) ||
         model::mentions(source->text(), hints_.headerWords);
}

const NativeIndex &NativeFiles::index() {
  std::call_once(indexed_, [&] { index_.emplace(projectFiles_, sources_, hints_); });
  return *index_; // NOLINT(bugprone-unchecked-optional-access): set just above
}

std::string_view NativeFiles::noteInputs(std::string_view output, const BuildFlags &flags) {
  const std::scoped_lock lock(mutex_);
  const auto note = [&](std::string path) {
    if (const auto [input, isNew] = inputs_.try_emplace(std::move(path)); isNew)
      input->second = system::stampOf(input->first).hash;
  };
  std::ranges::for_each(flags.optionsFiles, note);
  std::ranges::for_each(flags.headersToDecode, note);
  for (std::size_t end = 0; (end = output.find('\0')) != std::string_view::npos;
       output.remove_prefix(end + 1))
    note(std::string(output.substr(0, end)));
  return output;
}

std::shared_ptr<const ir::Unit> NativeFiles::runFrontend(const std::string &path,
                                                         const std::string &host,
                                                         const BuildFlags &flags) {
  using End = system::ProcessResult::End;
  if (frontend().empty()) throw InputError(whyNoFrontend());
  std::vector<std::string> command{frontend().string(), path, "--stdin", "--list-inputs"};
  if (!host.empty()) command.push_back("--within=" + host);
  const auto source = sources_.read(path);
  for (const std::string &folder : flags.includeFolders) command.push_back("-I" + folder);
  for (const std::string &macro : flags.defines) command.push_back("-D" + macro);
  for (const std::string &macro : flags.undefines) command.push_back("-U" + macro);
  for (const std::string &header : flags.firstHeaders) command.push_back("--first=" + header);

  std::string input;
  std::map<std::string, std::string> texts;
  for (const auto &[header, stored] : sources_.overlays())
    if (header != path && !isPython(header)) texts[header] = stored;
  for (const std::string &header : flags.headersToDecode)
    if (header != path) texts[header] = sources_.read(header)->text();
  for (const auto &[header, text] : texts) {
    command.push_back(fmt::format("--unsaved={}:{}", text.size(), header));
    input += text;
  }
  input += source->text();

  system::ProcessResult result = system::runProcess(command, kTimeLimit, input, cancelled_);
  const bool crashed = result.end == End::Crashed;
  if (crashed) {
    // Declaring unknown names takes Clang off its beaten path, so try once more without.
    command.emplace_back("--no-stubs");
    result = system::runProcess(command, kTimeLimit, input, cancelled_);
  }
  if (result.end == End::TimedOut) timedOut_ = true;
  if (result.end == End::TimedOut)
    throw InputError(fmt::format("Clang did not finish within {} s", kTimeLimit.count()));
  if (result.end == End::Crashed) throw InputError("Clang crashed or ran out of memory");
  if (result.status == kRefused) throw InputError(std::string(trim(result.errors)));
  if (result.status != 0)
    throw InputError(fmt::format("oomlint-clang failed: {}", trim(result.errors).substr(0, 200)));

  ir::Module module = ir::read(noteInputs(result.output, flags));
  if (crashed)
    module.gaps.insert(module.gaps.begin(),
                       {{}, "Clang crashed, so code that uses missing headers was skipped"});
  // It is made by the build, so a fresh checkout may lack it.
  for (const std::string &file : flags.optionsFiles)
    if (std::error_code ignored; !fs::is_regular_file(file, ignored))
      module.gaps.push_back(
          {{}, fmt::format("its compile command names {}, which is missing", file)});
  std::vector<std::shared_ptr<const SourceFile>> files;
  files.reserve(module.files.size());
  for (const std::string &file : module.files)
    files.push_back(file == path ? source : readHeader(file));
  return std::make_shared<const ir::Unit>(std::move(module), std::move(files));
}

std::shared_ptr<const SourceFile> NativeFiles::readHeader(const std::string &path) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const SourceFile> header = headers_[path].lock();
  if (!header) headers_[path] = header = sources_.read(path);
  return header;
}

std::vector<std::string> NativeFiles::inputs() {
  const std::scoped_lock lock(mutex_);
  const auto paths = std::views::keys(inputs_);
  return {paths.begin(), paths.end()};
}

std::optional<std::string> NativeFiles::changedInput() {
  const std::scoped_lock lock(mutex_);
  for (const auto &[path, stamp] : inputs_)
    if (system::stampOf(path).hash != stamp) return path;
  return std::nullopt;
}

NativeFiles::Units NativeFiles::lowerWithin(const std::string &path, const std::string &host) {
  Units units;
  for (const BuildFlags &flags : setup_.configurations(host.empty() ? path : host))
    units.push_back(runFrontend(path, host, flags));
  return units;
}

NativeFiles::Units NativeFiles::lowerInBestPlace(const std::string &path) {
  if (isHeaderPart(path)) return lowerWithin(path, setup_.hostOf(path));
  Units alone = lowerWithin(path, "");
  // Any other file may also rest on what is declared before the place where it is included.
  const std::string host = gapsOf(alone) > 0 ? setup_.hostOf(path) : "";
  if (host.empty()) return alone;
  Units hosted = lowerWithin(path, host);
  return gapsOf(hosted) < gapsOf(alone) ? hosted : alone;
}

NativeFiles::Units NativeFiles::lower(const std::string &path) {
  std::shared_ptr<Lowered> entry;
  {
    const std::scoped_lock lock(mutex_);
    entry = lowered_.find(path);
    if (!entry) lowered_.keep(path, entry = std::make_shared<Lowered>(), 1);
  }
  const std::scoped_lock lock(entry->lowering);
  if (!entry->done) {
    try {
      entry->units = lowerInBestPlace(path);
    } catch (const InputError &error) {
      entry->error = error.what();
    }
    entry->done = true;
  }
  if (!entry->error.empty()) throw InputError(entry->error);
  return entry->units;
}

void NativeFiles::dropUnits() {
  const std::scoped_lock lock(mutex_);
  lowered_ = RecentlyUsed<Lowered>(kFilesKept);
}

std::shared_ptr<const ir::Unit> NativeFiles::load(const std::string &path) {
  try {
    return lower(path).front();
  } catch (const InputError &) {
    return nullptr; // it is reported if it is among the files to check
  }
}

} // namespace oomlint
