#include "project/files/decoding.h"

#include "project/files/notebook.h"
#include "support/input_error.h"
#include "support/text.h"
#include "system/system.h"

#include <fmt/core.h>

#include <map>

namespace oomlint {
namespace {

/// What a comment on one of the first two lines declares (PEP 263), as iconv names it.
std::string declaredEncoding(std::string_view text) {
  for (int row = 0; row < 2 && !text.empty(); ++row) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    const std::size_t at = std::min(line.find("coding:"), line.find("coding="));
    if (!trim(line).starts_with('#') || at == std::string_view::npos) continue;
    std::string name;
    for (const char c : trim(line.substr(at + 7))) {
      if (!isWordByte(c) && c != '-') break;
      name += c == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    }
    static const std::map<std::string, std::string> kAliases{{"latin-1", "iso-8859-1"},
                                                             {"iso-latin-1", "iso-8859-1"},
                                                             {"mac-roman", "macintosh"},
                                                             {"shift-jis", "cp932"},
                                                             {"sjis", "cp932"}};
    // The last one is a codec that only back-ports syntax, on top of UTF-8.
    if (name.starts_with("utf-8") || name == "utf8" || name == "future-fstrings") return "";
    return kAliases.contains(name) ? kAliases.at(name) : name;
  }
  return "";
}

/// Empty if the bytes can be used as they are.
std::string encodingOf(const std::string &path, std::string_view stored, Medium medium) {
  if (medium == Medium::EditorBuffer) return "";
  if (isUtf16(stored) && (path.ends_with(".py") || path.ends_with(".ipynb")))
    throw InputError("it is UTF-16; save it as UTF-8");
  // With the order named, the mark stays part of the text, and no insertion gets one of its own.
  if (isUtf16(stored)) return stored.starts_with('\xFF') ? "UTF-16LE" : "UTF-16BE";
  return path.ends_with(".py") || stored.starts_with("#!") ? declaredEncoding(stored) : "";
}

} // namespace

bool isUtf16(std::string_view stored) {
  return stored.starts_with("\xFF\xFE") || stored.starts_with("\xFE\xFF");
}

std::shared_ptr<const SourceFile> decodeStored(const std::string &path, std::string stored,
                                               Medium medium) {
  if (const std::string encoding = encodingOf(path, stored, medium); !encoding.empty())
    stored = system::transcode(stored, encoding, "UTF-8");
  if (stored.find('\0') != std::string::npos)
    throw InputError("it holds NUL bytes, so it is not text");
  if (!path.ends_with(".ipynb")) return std::make_shared<const SourceFile>(path, std::move(stored));
  const Notebook notebook(stored);
  return std::make_shared<const SourceFile>(path, notebook.code(), notebook.rows());
}

std::string applyEdits(std::string_view text, std::vector<Edit> edits) {
  std::ranges::stable_sort(edits, {}, [](const Edit &edit) { return edit.location.begin; });
  std::string result;
  std::size_t copied = 0;
  for (const Edit &edit : edits) {
    result.append(text.substr(copied, edit.location.begin - copied)).append(edit.content);
    copied = edit.location.end;
  }
  return result.append(text.substr(copied));
}

std::string editStored(const SourceFile &code, const std::string &stored, Medium medium,
                       std::vector<Edit> edits) {
  const std::string &path = code.path();
  if (decodeStored(path, stored, medium)->text() != code.text())
    throw InputError(fmt::format("{}: not fixed: it changed while it was being checked", path));
  const std::string encoding = encodingOf(path, stored, medium);
  const auto notebook = path.ends_with(".ipynb") ? std::optional(Notebook(stored)) : std::nullopt;
  // Fixes only insert, so each needs no more than its place among the stored bytes.
  std::ranges::stable_sort(edits, {}, [](const Edit &edit) { return edit.location.begin; });
  std::size_t passed = 0; // of the code, and of the stored bytes that it came from
  std::size_t passedStored = 0;
  for (Edit &edit : edits) {
    std::size_t offset = edit.location.begin;
    if (notebook) {
      Notebook::Insertion insertion = notebook->translate(offset, edit.content);
      offset = insertion.offset;
      edit.content = std::move(insertion.content);
    } else if (!encoding.empty()) {
      const std::string_view between = code.text().substr(passed, offset - passed);
      passed = offset;
      offset = passedStored += system::transcode(between, "UTF-8", encoding).size();
      edit.content = system::transcode(edit.content, "UTF-8", encoding);
    }
    edit.location.begin = edit.location.end = static_cast<std::uint32_t>(offset);
  }
  return applyEdits(stored, std::move(edits));
}

} // namespace oomlint
