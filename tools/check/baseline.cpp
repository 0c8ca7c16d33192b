#include "check/baseline.h"

#include "report/report.h"
#include "support/input_error.h"
#include "support/text.h"
#include "system/system.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace oomlint {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int kVersion = 1;
constexpr std::size_t kMaxBaselineBytes = 100'000'000;

std::uint64_t wholeNumber(const Json &object, const char *key) {
  if (!object.at(key).is_number_unsigned())
    throw InputError(fmt::format("not a baseline: '{}' is not a whole number", key));
  return object.at(key);
}

} // namespace

std::string withoutLayout(std::string_view code, bool isPython) {
  std::string out;
  std::vector<bool> isCall; // for each open round bracket
  char quote = 0;
  for (std::size_t at = 0; at < code.size(); ++at) {
    const char c = code[at];
    const bool isQuote = c == '"' || c == '\'';
    if (quote == 0 && code.substr(at).starts_with(isPython ? "#" : "//")) {
      at = std::min(code.find_first_of("\r\n", at), code.size());
      continue;
    }
    if (isQuote && (quote == 0 || quote == c)) quote = quote == 0 ? c : '\0';
    if (static_cast<unsigned char>(c) <= ' ' || c == '\\') continue;
    if ((c == ')' || c == ']' || c == '}') && out.ends_with(',')) out.pop_back();
    bool kept = true;
    if (c == '(') {
      kept = !out.empty() && (isWordByte(out.back()) || out.back() == ')' || out.back() == ']') &&
             out != "return";
      isCall.push_back(kept);
    } else if (c == ')' && !isCall.empty()) {
      kept = isCall.back();
      isCall.pop_back();
    }
    if (kept) out += isQuote ? '\'' : c;
  }
  return out;
}

Baseline::Baseline(const fs::path &file, bool mustExist)
    : file_(sourcePath(file.generic_string())) {
  try {
    if (std::error_code ignored; !mustExist && !fs::exists(file, ignored)) return;
    const std::string text = system::readFile(file, kMaxBaselineBytes);
    if (text.empty() && !mustExist) return;
    const Json document = Json::parse(text);
    if (const std::uint64_t version = wholeNumber(document, "version"); version != kVersion)
      throw InputError(
          fmt::format("it has format {}, and this oomlint reads format {}", version, kVersion));
    for (const Json &entry : document.at("findings"))
      entries_[{entry.at("file"), entry.at("code"), entry.at("function"), entry.at("source")}]
          .known += static_cast<std::uint32_t>(wholeNumber(entry, "count"));
  } catch (const Json::exception &error) {
    const std::string_view cause = error.what();
    throw InputError(fmt::format("{}: not a baseline: {}", file.generic_string(),
                                 cause.substr(cause.find(' ') + 1)));
  } catch (const InputError &error) {
    throw InputError(fmt::format("{}: {}", file.generic_string(), error.what()));
  }
}

Baseline::Key Baseline::keyOf(const Finding &finding) const {
  const std::string &path = finding.location.file->path();
  // Printable, so that what is read back from JSON is the same.
  return {
      report::printable(fs::path(path).lexically_relative(file_.parent_path()).generic_string()),
      std::string(finding.rule), report::printable(finding.function.view()),
      report::printable(
          withoutLayout(finding.location.text(),
                        isPython(path) || hasPythonShebang(finding.location.file->text())))};
}

void Baseline::hideKnown(CheckResult &result) {
  for (auto &[key, counts] : entries_) counts.seen = 0;
  result.baselined += std::erase_if(result.findings, [&](const Finding &finding) {
    const auto entry = entries_.find(keyOf(finding));
    return entry != entries_.end() && ++entry->second.seen <= entry->second.known;
  });
}

void Baseline::keep(const std::vector<Finding> &findings) {
  for (const Finding &finding : findings)
    if (const auto entry = entries_.find(keyOf(finding)); entry != entries_.end())
      ++entry->second.seen;
}

std::vector<Baseline> applyConfiguredBaselines(CheckResult &result) {
  std::vector<Baseline> baselines;
  for (const fs::path &file : result.baselines) {
    if (std::error_code ignored; !fs::exists(file, ignored))
      throw InputError(fmt::format("{0}: the baseline that the settings name is missing; make it "
                                   "with 'oomlint check --write-baseline {0}'",
                                   report::displayPath(file.generic_string())));
    baselines.emplace_back(file, true).hideKnown(result);
  }
  return baselines;
}

std::size_t Baseline::prune(const CheckResult &result) {
  const std::size_t before = size();
  for (auto &[key, counts] : entries_) {
    // Only a file that is gone, or that this rule has just checked in full, can tell.
    const std::string path = (file_.parent_path() / key.file).lexically_normal().generic_string();
    const auto rules = result.rules.find(path);
    const bool checked = rules != result.rules.end() && rules->second.contains(key.code) &&
                         std::ranges::count(result.problems, path, &Problem::path) == 0;
    if (std::error_code ignored; checked || !fs::exists(path, ignored))
      counts.known = std::min(counts.known, counts.seen);
  }
  return before - size();
}

void Baseline::record(const CheckResult &result) {
  for (const Finding &finding : result.findings) {
    if (finding.parts.empty()) ++entries_[keyOf(finding)].known;
    for (const Finding &part : finding.parts) ++entries_[keyOf(part)].known;
  }
}

std::size_t Baseline::size() const {
  std::size_t total = 0;
  for (const auto &[key, counts] : entries_) total += counts.known;
  return total;
}

void Baseline::save() const {
  // One line for each entry, so that it diffs and merges well.
  std::string lines;
  for (const auto &[key, counts] : entries_) {
    if (counts.known == 0) continue;
    const Json entry{{"file", key.file},
                     {"code", key.code},
                     {"function", key.function},
                     {"source", key.source},
                     {"count", counts.known}};
    lines += fmt::format("{}\n  {}", lines.empty() ? "" : ",", entry.dump());
  }
  try {
    system::replaceFile(
        file_, fmt::format("{{\"version\": {}, \"findings\": [{}\n]}}\n", kVersion, lines));
  } catch (const InputError &error) {
    throw InputError(fmt::format("{}: {}", file_.generic_string(), error.what()));
  }
}

} // namespace oomlint
