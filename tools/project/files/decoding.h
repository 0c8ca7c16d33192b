#pragma once

// Between the bytes of a file as it is stored and the UTF-8 code that is analysed.

#include "findings/finding.h"

namespace oomlint {

/// An editor's buffer is in UTF-8, whatever encoding its text declares.
enum class Medium : std::uint8_t { File, EditorBuffer };

bool isUtf16(std::string_view stored);
/// Throws InputError for what is not text, or not in the encoding that it declares.
std::shared_ptr<const SourceFile> decodeStored(const std::string &path, std::string stored,
                                               Medium medium);

std::string applyEdits(std::string_view text, std::vector<Edit> edits);
/// The stored bytes with edits of their code applied, and all else unchanged. Throws InputError.
std::string editStored(const SourceFile &code, const std::string &stored, Medium medium,
                       std::vector<Edit> edits);

} // namespace oomlint
