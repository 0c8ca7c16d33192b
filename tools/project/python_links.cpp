#include "project/python_links.h"

#include "source/id_index.h"
#include "system/system.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace oomlint {
namespace {

using Piece = Survey::Piece;
using Kind = Survey::Kind;

constexpr int kReexportDepth = 3;
constexpr std::size_t kCommonName = 24; ///< With more bearers, a name says nothing.

/// A piece that can be mentioned.
struct Bearer {
  std::uint32_t file = 0;
  std::uint32_t id = 0;
  std::uint32_t owner = 0;
};

/// The pieces of a project, by name.
class Directory {
public:
  struct Name {
    std::uint32_t name = 0;
    std::uint32_t first = 0;
    std::uint32_t count = 0;
    bool isWork = false; ///< A method with this name may run a network that its object holds.
  };

  explicit Directory(const std::vector<SurveyedFile> &files) {
    std::uint32_t pieces = 0;
    for (const SurveyedFile &file : files)
      firstPiece.push_back(
          std::exchange(pieces, pieces + static_cast<std::uint32_t>(file.survey->pieces.size())));
    index_.reserve(pieces / 2);
    std::vector<std::pair<Id, Bearer>> all;
    all.reserve(pieces);
    for (std::uint32_t file = 0; file < files.size(); ++file) {
      std::uint32_t id = firstPiece[file];
      for (const Piece &piece : files[file].survey->pieces) {
        if (piece.kind != Kind::TopLevel && piece.kind != Kind::Constructor)
          all.emplace_back(count(piece), Bearer{file, id, piece.owner});
        ++id;
      }
    }
    std::uint32_t end = 0;
    for (Name &name : names_) name.first = end += name.count;
    bearers_.resize(all.size());
    for (const auto &[name, bearer] : all | std::views::reverse)
      bearers_[--names_[name].first] = bearer;
  }

  /// Without bearers if it is unknown.
  const Name &find(std::uint32_t name) const {
    return names_[index_.find(name, [&](Id id) { return names_[id].name == name; })];
  }
  /// In the order of their files.
  std::span<const Bearer> bearersOf(const Name &name) const {
    return std::span(bearers_).subspan(name.first, name.count);
  }
  std::span<const Bearer> bearersIn(const Name &name, std::size_t file) const {
    const auto [first, last] = std::ranges::equal_range(
        bearersOf(name), static_cast<std::uint32_t>(file), {}, &Bearer::file);
    return {first, last};
  }

  std::vector<std::uint32_t> firstPiece; ///< By file.

private:
  Id count(const Piece &piece) {
    const Id id = index_.obtain(
        piece.name, [&](Id known) { return names_[known].name == piece.name; },
        [&] {
          names_.push_back({piece.name});
          return static_cast<Id>(names_.size() - 1);
        });
    ++names_[id].count;
    names_[id].isWork |= piece.owner != 0 && !piece.insideNetwork &&
                         (piece.cues & cue::kAlone) != 0 && (piece.cues & cue::kCallsField) != 0;
    return id;
  }

  std::vector<Name> names_{1};
  std::vector<Bearer> bearers_;
  IdIndex index_;
};

using Name = Directory::Name;
using Bases = std::vector<std::size_t>;

/// The files that its classes inherit from.
Bases basesOf(const SurveyedFile &file, const Directory &directory) {
  Bases bases;
  for (const Piece &piece : file.survey->pieces) {
    if (piece.kind != Kind::Class) continue;
    for (const std::uint32_t mention : file.survey->mentionsOf(piece)) {
      if (mention % Survey::kForms != Survey::kImported) continue;
      const Name &name = directory.find(Survey::nameIn(mention));
      for (const std::size_t other : file.imports)
        if (!directory.bearersIn(name, other).empty()) bases.push_back(other);
    }
  }
  return bases;
}

/// Links one file after the other.
class Connector {
public:
  Connector(const std::vector<SurveyedFile> &files, const Directory &directory,
            const std::vector<Bases> &bases, Links &links)
      : files_(files), directory_(directory), bases_(bases), links_(links), sight_(files.size()) {}

  void connect(std::size_t file) {
    see(file, 0);
    forEachMention(file, false, [&](const Mention &mention) { linkName(mention, file); });
    std::erase_if(seen_, [&](std::size_t other) {
      if (sight_[other] == Sight::Reexported) sight_[other] = Sight::None;
      return sight_[other] == Sight::None;
    });
    if (std::exchange(sight_[file], Sight::Imported) == Sight::None) seen_.push_back(file);
    for (std::size_t next = 0; next < seen_.size(); ++next)
      for (const std::size_t base : bases_[seen_[next]])
        if (std::exchange(sight_[base], Sight::Imported) == Sight::None) seen_.push_back(base);
    forEachMention(file, true, [&](const Mention &mention) { linkMember(mention, file); });
    for (const std::size_t other : seen_) sight_[other] = Sight::None;
    seen_.clear();
  }

private:
  /// What one file's mentions may mean.
  enum class Sight : std::uint8_t { None, Reexported, Imported };

  struct Mention {
    std::uint32_t user;
    const Piece &piece; ///< The user.
    Survey::Form form;
    const Name &name;
    bool isType; ///< It stands in an annotation.
  };

  void see(std::size_t file, int depth) {
    for (const std::size_t other : files_[file].imports) {
      if (sight_[other] == Sight::None) seen_.push_back(other);
      const Sight before = sight_[other];
      sight_[other] = std::max(before, depth == 0 ? Sight::Imported : Sight::Reexported);
      if (before != sight_[other] && depth < kReexportDepth &&
          (files_[other].isPackage || files_[other].survey->hasWildcard))
        see(other, depth + 1);
    }
  }

  /// Those of a member, or those of any other name.
  void forEachMention(std::size_t file, bool ofMembers, const auto &visit) const {
    const Survey &survey = *files_[file].survey;
    std::uint32_t user = directory_.firstPiece[file];
    for (const Piece &piece : survey.pieces) {
      std::uint32_t left = piece.mentionCount;
      for (const std::uint32_t mention : survey.mentionsOf(piece)) {
        const bool isType = left-- <= piece.typeCount;
        const auto form = static_cast<Survey::Form>(mention % Survey::kForms);
        if ((form > Survey::kImported) != ofMembers) continue;
        if (const Name &name = directory_.find(mention - form); name.count > 0)
          visit(Mention{user, piece, form, name, isType});
      }
      ++user;
    }
  }

  void addEdge(const Mention &mention, const Bearer &meant) {
    (mention.isType ? links_.typeEdges : links_.edges).push_back({mention.user, meant.id});
  }

  /// Links with the bearers that it `accepts`, in the files that are in sight.
  void linkAbroad(const Mention &mention, const auto &accepts) {
    const auto link = [&](const Bearer &meant) {
      if (accepts(meant)) addEdge(mention, meant);
    };
    if (mention.name.count > seen_.size())
      for (const std::size_t other : seen_)
        std::ranges::for_each(directory_.bearersIn(mention.name, other), link);
    else
      for (const Bearer &meant : directory_.bearersOf(mention.name))
        if (sight_[meant.file] != Sight::None) link(meant);
  }

  void linkName(const Mention &mention, std::size_t file) {
    if (mention.form == Survey::kOwn) {
      for (const Bearer &meant : directory_.bearersIn(mention.name, file))
        if (meant.owner == 0 || meant.owner == mention.piece.owner) addEdge(mention, meant);
      return;
    }
    linkAbroad(mention, [&](const Bearer &meant) {
      // Methods can be called of the classes in the files from which a name was taken.
      if (meant.owner == 0) sight_[meant.file] = Sight::Imported;
      return sight_[meant.file] == Sight::Imported;
    });
  }

  void linkMember(const Mention &mention, std::size_t file) {
    const Piece &piece = mention.piece;
    const std::span<const Bearer> own = mention.form == Survey::kOnSelf
                                            ? directory_.bearersIn(mention.name, file)
                                            : std::span<const Bearer>();
    const auto sibling = std::ranges::find_if(own, [&](const Bearer &meant) {
      return meant.owner == piece.owner && meant.id != mention.user;
    });
    if (sibling != own.end())
      links_.edges.push_back({mention.user, sibling->id});
    else if (!piece.insideNetwork)
      linkAbroad(mention, [](const Bearer &meant) { return meant.owner != 0; });
    // The receiver may come from a caller, and be of a class that this file never imports.
    if (mention.form == Survey::kMethod && mention.name.isWork &&
        mention.name.count <= kCommonName && !piece.insideNetwork)
      links_.callersOfWork.push_back(mention.user);
  }

  const std::vector<SurveyedFile> &files_;
  const Directory &directory_;
  const std::vector<Bases> &bases_;
  Links &links_;
  std::vector<Sight> sight_;      ///< By file, from the one being connected.
  std::vector<std::size_t> seen_; ///< Those in sight.
};

} // namespace

std::vector<Links> findLinks(const std::vector<SurveyedFile> &files, unsigned threads) {
  constexpr std::size_t kFilesPerRun = 128;
  const Directory directory(files);
  std::vector<Bases> bases;
  bases.reserve(files.size());
  for (const SurveyedFile &file : files) bases.push_back(basesOf(file, directory));
  std::vector<Links> all((files.size() + kFilesPerRun - 1) / kFilesPerRun);
  system::parallelFor(all.size(), threads, [&](std::size_t run) {
    Links links; // not yet in `all`, where it would share a cache line with another thread's
    Connector connector(files, directory, bases, links);
    const std::size_t end = std::min(files.size(), (run + 1) * kFilesPerRun);
    for (std::size_t file = run * kFilesPerRun; file < end; ++file) connector.connect(file);
    all[run] = std::move(links);
  });
  return all;
}

} // namespace oomlint
