#include "project/python_survey.h"

#include "project/python_vocabulary.h"
#include "python/shadow.h"
#include "source/text.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace oomlint {
namespace {

using python::Line;
using Kind = Survey::Kind;
using Word = Vocabulary::Word;
constexpr std::size_t kNowhere = std::string_view::npos;

bool declaresPlainResult(std::string_view header) {
  constexpr std::string_view kPlain[] = {"-> None:", "-> bool:", "-> int:", "-> float:", "-> str:"};
  return std::ranges::any_of(kPlain, [&](std::string_view end) { return header.ends_with(end); });
}

/// A line's text, and its first word.
struct Statement {
  std::string_view text;
  std::string_view lead;

  std::string_view rest() const { return text.substr(lead.size()); }
};

/// Whether it may hand a value out of its function, also from a one-line block.
bool mayReturn(const Statement &line) {
  const std::string_view word = line.lead;
  if (line.text.ends_with(':')) return false;
  return word == "yield" || (word == "return" && !line.rest().empty()) || word == "if" ||
         word == "elif" || word == "else" || word == "with" || word == "try" || word == "except" ||
         word == "for";
}

/// Whether it may put a value into a global variable, or into something that it was given.
bool mayStoreOutside(const Statement &line, bool assigns) {
  return line.text.starts_with("global ") || line.text.starts_with("setattr(") ||
         (assigns && line.rest().starts_with('[')) || line.rest().starts_with(".append(") ||
         line.rest().starts_with(".update(");
}

class Surveyor {
public:
  Surveyor(std::string_view text, const CueBook &book, std::vector<Import> &imports)
      : shadow_(python::makeShadow(text)), book_(book),
        words_(shadow_.text.size(), book, survey_, imports) {}

  Survey run() && {
    survey_.isWellFormed = shadow_.isWellFormed();
    divide();
    for (std::size_t at = 0; (at = findText(shadow_.text, "isinstance(", at)) != kNowhere; ++at)
      typeTests_.push_back(at);
    for (std::size_t index = 0; index < linesOf_.size(); ++index) read(index);
    findInsidesOfNetworks();
    addAliases();
    return std::move(survey_);
  }

private:
  std::string_view leadOf(const Line &line) const {
    return shadow_.textOf(
        {line.begin, static_cast<std::uint32_t>(endOfWord(shadow_.text, line.begin))});
  }

  /// Returns whether the line holds nothing else.
  bool findImports(const Line &line) {
    const std::string_view text = shadow_.textOf(line);
    const auto isImport = [](std::string_view statement) {
      return firstWord(statement) == "import" || firstWord(statement) == "from";
    };
    if (nextImport_ < line.begin) nextImport_ = findText(shadow_.text, "import", line.begin);
    if (nextImport_ >= line.end ||
        (!isImport(text) && !hasText(text, ": import ") && !hasText(text, "; import ") &&
         !hasText(text, ": from ") && !hasText(text, "; from ")))
      return false;
    bool only = true;
    for (std::string_view statement : split(text, ';')) {
      if (!isImport(statement)) statement.remove_prefix(statement.rfind(':') + 1);
      only &= isImport(statement);
      if (!isImport(statement)) continue;
      words_.readImport(trim(statement));
    }
    return only;
  }

  std::uint32_t addPiece(Kind kind, std::string_view name, std::uint32_t begin,
                         std::uint32_t owner) {
    const std::uint64_t hash = quickHash(name);
    words_[hash].defined = true;
    words_[hash].isVariable |= kind == Kind::Variable;
    survey_.pieces.push_back(
        {.begin = begin, .name = Survey::nameOf(hash), .owner = owner, .kind = kind});
    names_.push_back(name);
    linesOf_.emplace_back();
    return static_cast<std::uint32_t>(survey_.pieces.size() - 1);
  }

  void addVariables(const Line &line) {
    constexpr std::size_t kMostTargets = 8;
    const std::string_view targets = shadow_.textOf({line.begin, line.targetsEnd});
    for (const std::string_view target :
         split(targets.substr(0, findAny<':', '[', '.'>(targets, 0)), ',') |
             std::views::take(kMostTargets))
      if (const std::string_view name = firstWord(target); !name.empty())
        linesOf_[addPiece(Kind::Variable, name, 0, 0)].push_back(&line);
  }

  /// Gives each line to its piece.
  void divide() {
    survey_.pieces[addPiece(Kind::TopLevel, "", 0, 0)].isExposed = true;
    std::vector<std::pair<std::uint32_t, std::uint32_t>> open; // pieces, with their headers' depths
    std::vector<const Line *> decorators;
    for (const Line &line : shadow_.lines) {
      while (!open.empty() && open.back().second >= line.depth) open.pop_back();
      std::uint32_t piece = open.empty() ? 0 : open.back().first;
      const std::string_view text = shadow_.textOf(line);
      if (findImports(line)) continue;
      if (text.starts_with("global "))
        for (const std::string_view name : split(text.substr(text.find(' ')), ','))
          words_[quickHash(firstWord(name))].isVariable = true;
      if (survey_.pieces[piece].kind <= Kind::Class) {
        if (text.starts_with('@')) {
          decorators.push_back(&line);
          continue;
        }
        const bool isClass = text.starts_with("class ");
        if (isClass || shadow_.definesFunction(line)) {
          const std::string_view name =
              firstWord(text.substr(text.find(' ', text[0] == 'a' ? 6 : 0)));
          const Kind kind = name == "__init__" ? Kind::Constructor : Kind::Function;
          piece = addPiece(isClass ? Kind::Class : kind, name, line.begin, piece);
          open.emplace_back(piece, line.depth);
          survey_.pieces[piece].isExposed = open.size() == 1 && !decorators.empty();
        } else if (piece == 0) {
          addVariables(line);
        }
        linesOf_[piece].insert(linesOf_[piece].end(), decorators.begin(), decorators.end());
        decorators.clear();
      }
      linesOf_[piece].push_back(&line);
      survey_.pieces[piece].end = line.end;
    }
    words_.describeImports();
  }

  void mention(Word &word, Survey::Form form, std::uint32_t name) {
    if (inAnnotation_)
      types_.push_back(name + form);
    else if (std::exchange(word.lastMention[form], current_ + 1) != current_ + 1)
      survey_.mentions.push_back(name + form);
  }

  /// Adds the annotations' mentions after the others, from `first` on. Returns how many.
  std::uint8_t addTypes(std::size_t first) {
    const std::size_t others = survey_.mentions.size();
    for (const std::uint32_t type : types_)
      if (std::ranges::count(std::span(survey_.mentions).subspan(first), type) == 0)
        survey_.mentions.push_back(type);
    types_.clear();
    return static_cast<std::uint8_t>(std::min<std::size_t>(survey_.mentions.size() - others, 255));
  }

  bool mayMoveInVain(const Line &line) const {
    if (!shadow_.textOf(line).ends_with(')')) return false;
    const bool assigns = line.targetsEnd > line.begin;
    const std::string_view value =
        trim(shadow_.textOf({line.targetsEnd + (assigns ? 1 : 0), line.end}));
    if ((assigns && firstWord(value) != trim(shadow_.textOf({line.begin, line.targetsEnd}))) ||
        value.substr(findAny<'(', ' '>(value, 0)).starts_with(' '))
      return false;
    const std::string_view firstCall = value.substr(0, findAny<')'>(value, 0));
    return std::ranges::any_of(book_.hints().moving,
                               [&](const std::string &word) { return hasWord(firstCall, word); });
  }

  /// A word in its place.
  struct Use {
    Word &word;
    std::string_view spelled;
    char next;
    bool hasArguments;

    bool isCalled() const { return next == '('; }
  };
  /// The dotted name that is being read.
  struct Chain {
    bool onSelf = false;
    bool onImport = false;
    int dots = 0;
  };

  Cues readName(const Use &use, bool testsType) {
    Word &word = use.word;
    const std::uint32_t name = Survey::nameOf(word.hash);
    const bool isGlobal = word.defined || word.importedAs != 0;
    if (!use.isCalled() && testsType) return 0;
    // As in `eval(name)` and `getattr(models, name)`.
    if (use.isCalled() && use.spelled == "eval" && !isGlobal) reflection_ |= cue::kReflectsNearby;
    if (word.importedAs != 0 && use.next == ',' && previous_ == "getattr")
      reflection_ |= cue::kReflectsNearby | cue::kLooksUp;
    if (!use.isCalled() && !isGlobal && use.next != '.' &&
        std::exchange(word.lastBound, current_ + 1) != current_ + 1) {
      word.isParameter = inHeader_;
      if (word.lastCalled == current_ + 1) return cue::kCallsValue; // as in a comprehension
    }
    if (word.defined) mention(word, Survey::kOwn, name);
    if (word.importedAs != 0) mention(word, Survey::kImported, word.importedAs);
    if (!isGlobal && (use.isCalled() || survey_.hasWildcard))
      mention(word, survey_.hasWildcard ? Survey::kImported : Survey::kOwn, name);
    if (!use.isCalled()) return 0;
    if (use.spelled == "self") return cue::kCallsField | cue::kCallsValue;
    if ((word.asMethod & cue::kBuiltIn) == 0) word.lastCalled = current_ + 1;
    if (word.lastBound != current_ + 1 || (word.asMethod & cue::kBuiltIn) != 0)
      return word.isVariable ? cue::kCallsValue : 0;
    // What a caller passes may turn out to be a network only after the call.
    return cue::kCallsValue | (word.isParameter ? cue::kHelps : 0);
  }

  Cues readMember(const Use &use, const Chain &chain) {
    Word &word = use.word;
    const std::uint32_t name = Survey::nameOf(word.hash);
    const bool ownMember = chain.onSelf && chain.dots == 1;
    if (ownMember && (use.isCalled() || word.defined)) mention(word, Survey::kOnSelf, name);
    if (!use.isCalled() && chain.onImport) mention(word, Survey::kImported, name);
    if (!use.isCalled()) return 0;
    const bool isModelled = (word.asMethod & cue::kModelled) != 0;
    const Cues cues =
        word.asMethod & ~(cue::kModelled | cue::kBuiltIn | (chain.onSelf ? 0 : cue::kSetsField));
    if (chain.onImport)
      mention(word, Survey::kImported, name);
    else if (!ownMember && (!isModelled || cues != 0)) // but not each `get` and `append`
      mention(word, Survey::kMethod, name);
    const bool mayBeLayer = chain.onSelf && use.hasArguments && !word.defined && !isModelled;
    return cues | (mayBeLayer ? cue::kCallsField | cue::kCallsValue : 0);
  }

  /// Reads up to the next word, and returns its offset, or `range.end`.
  std::uint32_t readPunctuation(python::Range range, Cues &cues) {
    const std::string_view text = shadow_.text;
    std::uint32_t at = range.begin;
    for (std::uint32_t count = Lanes::kCount; count == Lanes::kCount && at < range.end;
         at += count) {
      const Lanes lanes(text, at);
      const auto toWord = std::countr_zero(lanes.areWordBytes() | (Lanes::kAll + 1));
      count = std::min(static_cast<std::uint32_t>(toWord), range.end - at);
      const std::uint32_t resultsCalled =
          lanes.are<']', ')'>() & Lanes(text, at + 1).are<'('>() & ((1U << count) - 1);
      cues |= resultsCalled != 0 ? cue::kCallsValue | cue::kCallsField : 0;
    }
    for (std::uint32_t next = range.begin; mayAnnotate_ && next < at; ++next) {
      const char c = text[next];
      if (c == ':' || c == '=' || c == '>') inAnnotation_ = c != '=';
      mayAnnotate_ = inHeader_ || c != '=';
    }
    return at;
  }

  Cues readWords(python::Range range, bool testsType) {
    Cues cues = 0;
    Chain chain;
    const std::string_view whole = shadow_.text;
    const char *text = shadow_.text.c_str();
    for (std::uint32_t at = range.begin;
         (at = readPunctuation({at, range.end}, cues)) < range.end;) {
      const std::uint32_t begin =
          std::exchange(at, static_cast<std::uint32_t>(endOfWord(whole, at)));
      const std::string_view spelled(text + begin, at - begin);
      const char *after = text + at + (text[at] == ' ' ? 1 : 0);
      if (spelled[0] >= '0' && spelled[0] <= '9') {
        if ((spelled.size() > 2 && (begin == 0 || text[begin - 1] != '.')) || *after == '*' ||
            *after == '<')
          cues |= cue::kLargeNumber;
        continue;
      }
      const std::uint64_t hash = quickHash(whole, begin, spelled.size());
      const Use use{words_[hash], spelled, *after, *after == '(' && after[1] != ')'};
      if (!use.word.described) words_.describe(use.word, spelled, hash);
      inAnnotation_ &= !use.isCalled();
      const bool isMember = begin > 0 && text[begin - 1] == '.';
      if (isMember)
        chain = {chain.onSelf, chain.onImport && text[begin - (begin > 1 ? 2 : 1)] != ')',
                 chain.dots + 1};
      else
        chain = {spelled == "self" || spelled == "super" || spelled == "cls",
                 use.word.importedAs != 0};
      cues |= use.word.anywhere | (isMember ? readMember(use, chain) : readName(use, testsType));
      if (isMember || use.word.importedAs != 0 || (survey_.hasWildcard && !use.word.defined))
        cues |= use.isCalled() ? use.word.asMember | use.word.asCalledMember
                : testsType    ? 0
                               : use.word.asMember;
      previous_ = spelled;
    }
    return cues;
  }

  /// As in `self.name: "Type" = value`.
  bool isAnnotated(const Line &line) const {
    const std::string_view text = shadow_.textOf(line);
    const std::size_t after = findLane(shadow_.text, line.begin, [](Lanes lanes) {
      return (lanes.areWordBytes() | lanes.are<'.'>()) ^ Lanes::kAll;
    });
    return after < line.end && shadow_.text[after] == ':' && !text.starts_with("else") &&
           !text.starts_with("try:");
  }

  /// An annotation may name imported classes in quotes.
  void readQuotedType(python::Range literal) {
    constexpr std::uint32_t kLongestType = 120;
    if (literal.end - literal.begin > kLongestType || !inAnnotation_) return;
    bool onImport = false;
    for (std::uint32_t at = literal.begin; at < literal.end; ++at) {
      if (!isWordByte(shadow_.text[at])) continue;
      const std::string_view spelled = firstWord(shadow_.textOf({at, literal.end}));
      Word &named = words_[quickHash(spelled)];
      const bool isMember = shadow_.text[at - 1] == '.';
      if (!isMember) onImport = named.importedAs != 0;
      if (onImport)
        mention(named, Survey::kImported, isMember ? Survey::nameOf(named.hash) : named.importedAs);
      at += static_cast<std::uint32_t>(spelled.size());
    }
  }

  /// A string that is passed on may end up in `getattr(receiver, name)(...)`.
  void readQuotedMethod(python::Range literal) {
    const bool isKey = literal.begin > 1 && shadow_.text[literal.begin - 2] == '[';
    if (isKey || endOfWord(shadow_.text, literal.begin) != literal.end) return;
    Word &named = words_[quickHash(shadow_.textOf(literal))];
    mention(named, Survey::kMethod, Survey::nameOf(named.hash));
  }

  void read(std::size_t index) {
    current_ = static_cast<std::uint32_t>(index);
    const std::size_t first = survey_.mentions.size();
    auto literal = shadow_.literals.end();
    auto test = typeTests_.end();
    const Line *nextLine = nullptr;
    bool isHeader = true;
    bool plainResult = false;
    bool returns = false;
    bool stores = false;
    Cues cues = 0;
    for (const Line *line : linesOf_[index]) {
      std::uint32_t at = line->begin;
      const Cues before = cues;
      inHeader_ = shadow_.definesFunction(*line);
      mayAnnotate_ = inHeader_ ? shadow_.textOf(*line).ends_with(':') : isAnnotated(*line);
      inAnnotation_ = false;
      const bool follows = std::exchange(nextLine, line + 1) == line;
      if (!follows) literal = shadow_.literalAfter(at);
      if (!follows || (test != typeTests_.end() && *test < at))
        test = std::ranges::lower_bound(typeTests_, at);
      const bool testsType = test != typeTests_.end() && *test < line->end;
      for (; literal != shadow_.literals.end() && literal->begin < line->end; ++literal) {
        cues |= readWords({std::exchange(at, literal->end), literal->begin}, testsType);
        readQuotedType(*literal);
        if (picksByName_) readQuotedMethod(*literal);
      }
      cues |= readWords({at, line->end}, testsType);
      // A parameter that is a network makes none for the callers.
      if (inHeader_ && (cues & ~before & cue::kNetwork) != 0)
        cues = (cues & ~cue::kNetwork) | cue::kNetworkMethod;
      const std::string_view targets = shadow_.textOf({line->begin, line->targetsEnd});
      const Statement statement{shadow_.textOf(*line), leadOf(*line)};
      if ((cues & cue::kSetsField) == 0 && !targets.empty() &&
          (statement.rest().starts_with('.') || hasText(targets, "self.")))
        cues |= cue::kSetsField;
      if (mayMoveInVain(*line)) cues |= cue::kMoves;
      if (inHeader_ && isHeader) plainResult = declaresPlainResult(shadow_.textOf(*line));
      isHeader &= !inHeader_;
      returns = returns || mayReturn(statement);
      stores = stores || mayStoreOutside(statement, !targets.empty());
    }
    if (survey_.pieces[index].kind == Kind::Function && (!returns || plainResult) && !stores &&
        (cues & cue::kSetsField) == 0)
      cues |= cue::kGivesNothing;
    cues |= std::exchange(reflection_, 0);
    Survey::Piece &piece = survey_.pieces[index];
    piece.cues = cues | (piece.owner != 0 ? words_[quickHash(names_[index])].asOverride : 0);
    piece.typeCount = addTypes(first);
    piece.firstMention = static_cast<std::uint32_t>(first);
    piece.mentionCount = static_cast<std::uint32_t>(survey_.mentions.size() - first);
  }

  /// Another file may import a name under the one that it was given here.
  void addAliases() {
    for (const auto &[local, original] : words_.aliases()) {
      survey_.pieces.push_back({.name = Survey::nameOf(local),
                                .firstMention = static_cast<std::uint32_t>(survey_.mentions.size()),
                                .mentionCount = 1,
                                .kind = Kind::Variable});
      survey_.mentions.push_back(Survey::nameOf(original) + Survey::kImported);
    }
  }

  void findInsidesOfNetworks() {
    std::vector<Survey::Piece> &pieces = survey_.pieces;
    for (Survey::Piece &forward : pieces) {
      if ((forward.cues & cue::kForward) == 0) continue;
      forward.insideNetwork = true;
      for (std::vector work{&forward}; !work.empty();) {
        const std::span<const std::uint32_t> called = survey_.mentionsOf(*work.back());
        work.pop_back();
        for (std::size_t index = forward.owner + 1;
             index < pieces.size() && pieces[index].owner >= forward.owner; ++index) {
          Survey::Piece &method = pieces[index];
          if (method.owner != forward.owner || method.insideNetwork) continue;
          const bool isCalled = method.kind == Kind::Function &&
                                std::ranges::count(called, method.name + Survey::kOnSelf) > 0;
          if (isCalled) work.push_back(&method);
          method.insideNetwork = isCalled || (method.kind == Kind::Constructor &&
                                              (method.cues & cue::kCallsField) == 0);
        }
      }
    }
  }

  const python::Shadow shadow_;
  const CueBook &book_;
  const bool picksByName_ = hasText(shadow_.text, "getattr(");
  Survey survey_;
  Vocabulary words_;
  std::vector<std::string_view> names_; ///< By piece, as `linesOf_`.
  std::vector<std::vector<const Line *>> linesOf_;
  std::uint32_t current_ = 0;
  std::size_t nextImport_ = 0; ///< Where that word stands next, from the last line on.
  std::vector<std::size_t> typeTests_;
  bool inHeader_ = false;
  bool mayAnnotate_ = false; ///< A colon in the rest of this line begins an annotation.
  bool inAnnotation_ = false;
  std::vector<std::uint32_t> types_; ///< The mentions in the current piece's annotations.
  Cues reflection_ = 0;
  std::string_view previous_; ///< The word before the one being read.
};

} // namespace

Survey survey(std::string_view text, const CueBook &book, std::vector<Import> &imports) {
  return Surveyor(text, book, imports).run();
}

} // namespace oomlint
