#pragma once

#include "project/python_survey.h"
#include "source/id_index.h"
#include "source/text.h"

namespace oomlint {

inline std::string_view firstWord(std::string_view text) {
  text = trim(text);
  return text.substr(0, endOfWord(text, 0));
}

/// The words of one Python file that is being surveyed: what its imports make of them, and the
/// cues that they carry. It keeps views of the text that it is given.
class Vocabulary {
public:
  /// What a word means in this file.
  struct Word {
    std::uint64_t hash = 0;
    std::uint32_t importedAs = 0;                   ///< Its name in the module that it comes from.
    std::uint32_t lastMention[Survey::kForms] = {}; ///< The piece, from 1.
    Cues asMethod = 0;
    Cues asOverride = 0;
    Cues anywhere = 0;
    Cues asMember = 0;
    Cues asCalledMember = 0;
    std::uint32_t lastBound = 0;  ///< The piece, from 1, in which it last stood as a variable.
    std::uint32_t lastCalled = 0; ///< The same, for a call before any binding.
    bool defined = false;
    bool isVariable = false;  ///< Of the top level.
    bool isParameter = false; ///< In the piece of `lastBound`.
    bool described = false;
    bool isInImport = false;
  };

  /// What the imports show goes to `survey` and `imports`.
  Vocabulary(std::size_t textBytes, const CueBook &book, Survey &survey,
             std::vector<Import> &imports);

  /// Valid until the next new word.
  [[gnu::always_inline]] Word &operator[](std::uint64_t hash) {
    return words_[index_.obtain(
        hash, [&](Id id) { return words_[id].hash == hash; },
        [&] {
          words_.push_back({.hash = hash});
          return static_cast<Id>(words_.size() - 1);
        })];
  }

  void readImport(std::string_view statement);
  /// After the last import, since a word's cues depend on the libraries in the file.
  void describeImports();
  /// `hash` is that of `spelled`, which is not the word's own if that is an alias.
  void describe(Word &word, std::string_view spelled, std::uint64_t hash) const;
  /// Local names, with the ones that they stand for.
  const auto &aliases() const { return aliases_; }

private:
  bool isImported(std::string_view library) const;
  void noteLibraries(std::string_view statement);

  const CueBook &book_;
  Survey &survey_;
  std::vector<Import> &imports_;
  std::vector<Word> words_{1};
  IdIndex index_;
  std::vector<std::string_view> libraries_; ///< All words of its import statements.
  std::vector<std::pair<std::string_view, std::string_view>> aliases_;
  std::vector<std::pair<std::string_view, std::string_view>> taken_; ///< Names and their modules.
};

} // namespace oomlint
