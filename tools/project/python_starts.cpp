#include "project/python_starts.h"

#include "source/id_index.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace oomlint {
namespace {

using Piece = Survey::Piece;
using Kind = Survey::Kind;

/// The engine follows calls that carry nothing only so far. A script's top level is worth more.
constexpr int kCallDepth = 2;
constexpr int kScriptDepth = 5;
constexpr Cues kBrought =
    cue::kNetwork | cue::kNetworkMethod | cue::kAllocates | cue::kShips | cue::kRepeats;
constexpr int kReexportDepth = 3;
constexpr std::size_t kCommonName = 24; ///< With more bearers, a name says nothing.

bool has(Cues cues, Cues any) { return (cues & any) != 0; }

bool mayRunPass(Cues cues) {
  return has(cues, cue::kRunsPass) ||
         (has(cues, cue::kNetwork | cue::kNetworkMethod) && has(cues, cue::kCallsValue));
}

bool suffice(Cues cues) {
  const bool bulk =
      has(cues, cue::kBulk) || (has(cues, cue::kAllocates) && has(cues, cue::kLargeNumber));
  return has(cues, cue::kAlone | cue::kMoves) ||
         (has(cues, cue::kNetwork | cue::kNetworkMethod) && has(cues, cue::kShips)) ||
         (mayRunPass(cues) && has(cues, cue::kRepeats)) ||
         (bulk && has(cues, cue::kRepeats | cue::kShips)) ||
         (has(cues, cue::kShips) && has(cues, cue::kRepeats));
}

/// What a mention of a piece takes over from it. Only one without cues gives nothing.
Cues handedOn(Cues cues) {
  constexpr Cues kLasting =
      cue::kNetwork | cue::kBulk | cue::kAllocates | cue::kShips | cue::kBelow | cue::kHelps;
  const Cues kept = has(cues, cue::kGivesNothing) ? cues & (cue::kNetwork | cue::kAllocates) : 0;
  // A move that frees nothing does so whoever calls it.
  return (cues & kLasting & ~kept) | (kept != 0 ? cue::kHelps : 0) |
         (has(cues, cue::kEvaluates | cue::kEvaluatesBelow) ? cue::kEvaluatesBelow : 0) |
         (suffice(cues & ~cue::kMoves) ? cue::kBelow : 0) |
         (mayRunPass(cues) ? cue::kRunsPass : 0) | (has(cues, cue::kMoves) ? cue::kHelps : 0) |
         (has(cues, cue::kNetworkMethod | cue::kSwitchesGrad) ? cue::kHelps : 0);
}

class Spread {
public:
  explicit Spread(const std::vector<SurveyedFile> &files)
      : files_(files), sight_(files.size()), bases_(files.size()) {
    std::size_t pieces = 0;
    for (const SurveyedFile &file : files) pieces += file.survey->pieces.size();
    nodes_.reserve(pieces);
    for (std::size_t file = 0; file < files.size(); ++file) {
      firstPiece_.push_back(static_cast<std::uint32_t>(nodes_.size()));
      for (const Piece &piece : files[file].survey->pieces) add(piece, file);
    }
    firstPiece_.push_back(static_cast<std::uint32_t>(nodes_.size()));
    for (std::size_t file = 0; file < files.size(); ++file) findBases(file);
    for (std::size_t file = 0; file < files.size(); ++file) connect(file);
  }

  std::vector<Prospects> run(bool withNotes) && {
    shareWithinClasses();
    for (int depth = 1; depth <= kScriptDepth; ++depth) {
      spread();
      shareWithinClasses();
      if (depth > kCallDepth) continue;
      // From further off, a function adds nothing to its callee's view unless it brings something.
      for (Node &node : nodes_)
        node.starts |= isStart(node) && (depth == 1 || withNotes || has(node.piece.cues, kBrought));
    }
    std::vector<Prospects> all(files_.size());
    for (const Node &node : nodes_) {
      Prospects &own = all[node.file];
      const Piece &piece = node.piece;
      own.starts.everywhere = !files_[node.file].survey->isWellFormed;
      if (piece.kind == Kind::TopLevel)
        own.starts.topLevel =
            suffice(node.cues) ||
            has(node.cues, cue::kBelow | (withNotes ? cue::kCallsValue | cue::kRunsPass : 0));
      if (piece.kind != Kind::Function && piece.kind != Kind::Constructor) continue;
      // In a test there are only notes, unless it shows what an evaluation elsewhere does.
      // For a note, any call of a value will do, and any sign that a field is a network.
      const bool starts =
          withNotes
              ? node.starts || has(node.cues, cue::kCallsValue | cue::kNetworkMethod)
              : node.starts && (!files_[node.file].isTest || has(node.cues, cue::kEvaluatesBelow));
      if (starts) own.starts.functions.push_back(piece.begin);
      own.starts.topLevel |= starts; // it sets the scene for the functions
      if (handedOn(node.cues) == 0 && !own.starts.everywhere)
        own.barren.push_back(piece.begin);
      else
        own.digest = own.digest * 0x100000001b3 + piece.name;
    }
    return all;
  }

private:
  struct Node {
    Piece piece; ///< A copy, since each round goes over all edges.
    std::uint32_t file = 0;
    Cues cues = 0;
    bool starts = false;
  };
  /// What one file's mentions may mean.
  enum class Sight : std::uint8_t { None, Reexported, Imported };

  /// The pieces with one name, by file.
  struct Name {
    std::uint32_t name = 0;

    bool isWork = false; ///< A method with this name may run a network that its object holds.
    std::vector<std::pair<std::uint32_t, std::uint32_t>> bearers;
  };

  Id nameOf(std::uint32_t name) const {
    return index_.find(name, [&](Id id) { return names_[id].name == name; });
  }

  void add(const Piece &piece, std::size_t file) {
    if (piece.kind != Kind::TopLevel && piece.kind != Kind::Constructor) {
      const Id id = index_.obtain(
          piece.name, [&](Id known) { return names_[known].name == piece.name; },
          [&] {
            names_.push_back({piece.name});
            return static_cast<Id>(names_.size() - 1);
          });
      names_[id].bearers.emplace_back(file, nodes_.size());
      names_[id].isWork |= piece.owner != 0 && !piece.insideNetwork &&
                           has(piece.cues, cue::kAlone) && has(piece.cues, cue::kCallsField);
    }
    nodes_.push_back({piece, static_cast<std::uint32_t>(file), piece.cues});
  }

  static auto bearersIn(const Name &name, std::size_t file) {
    return std::ranges::equal_range(name.bearers, file, {},
                                    [](auto bearer) -> std::size_t { return bearer.first; }) |
           std::views::values;
  }

  void addEdge(std::uint32_t user, std::uint32_t meant) {
    (asType_ ? typeEdges_ : edges_).emplace_back(user, meant);
  }

  /// Links `user` with the bearers of the name that `accepts`, in the files that are in sight.
  void linkAbroad(std::uint32_t user, const Name &name, const auto &accepts) {
    const auto link = [&](std::uint32_t id) {
      if (accepts(nodes_[id])) addEdge(user, id);
    };
    if (name.bearers.size() > seen_.size())
      for (const std::size_t other : seen_) std::ranges::for_each(bearersIn(name, other), link);
    else
      for (const auto &[other, id] : name.bearers)
        if (sight_[other] != Sight::None) link(id);
  }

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

  /// Calls `visit` with each mention, by the file's pieces, of a member or of any other name.
  template <typename Visit>
  void forEachMeaning(std::size_t file, bool ofMembers, Visit visit) {
    for (std::uint32_t user = firstPiece_[file]; user < firstPiece_[file + 1]; ++user) {
      std::uint32_t left = nodes_[user].piece.mentionCount;
      for (const std::uint32_t mention : files_[file].survey->mentionsOf(nodes_[user].piece)) {
        asType_ = left-- <= nodes_[user].piece.typeCount;
        const auto form = static_cast<Survey::Form>(mention % Survey::kForms);
        if ((form > Survey::kImported) != ofMembers) continue;
        if (const Id name = nameOf(mention - form)) visit(user, form, names_[name]);
      }
    }
  }

  void findBases(std::size_t file) {
    const Survey &survey = *files_[file].survey;
    for (const Piece &piece : survey.pieces) {
      if (piece.kind != Kind::Class) continue;
      for (const std::uint32_t mention : survey.mentionsOf(piece))
        for (const std::size_t other : files_[file].imports)
          if (mention % Survey::kForms == Survey::kImported &&
              !bearersIn(names_[nameOf(mention - Survey::kImported)], other).empty())
            bases_[file].push_back(other);
    }
  }

  void connect(std::size_t file) {
    see(file, 0);
    forEachMeaning(file, false, [&](std::uint32_t user, Survey::Form form, const Name &name) {
      if (form == Survey::kOwn)
        for (const std::uint32_t id : bearersIn(name, file))
          if (const std::uint32_t owner = nodes_[id].piece.owner;
              owner == 0 || owner == nodes_[user].piece.owner)
            addEdge(user, id);
      if (form == Survey::kImported)
        linkAbroad(user, name, [&](const Node &meant) {
          // Methods can be called of the classes in the files from which a name was taken.
          if (meant.piece.owner == 0) sight_[meant.file] = Sight::Imported;
          return sight_[meant.file] == Sight::Imported;
        });
    });
    std::erase_if(seen_, [&](std::size_t other) {
      if (sight_[other] == Sight::Reexported) sight_[other] = Sight::None;
      return sight_[other] == Sight::None;
    });
    if (std::exchange(sight_[file], Sight::Imported) == Sight::None) seen_.push_back(file);
    for (std::size_t next = 0; next < seen_.size(); ++next)
      for (const std::size_t base : bases_[seen_[next]])
        if (std::exchange(sight_[base], Sight::Imported) == Sight::None) seen_.push_back(base);
    forEachMeaning(file, true, [&](std::uint32_t user, Survey::Form form, const Name &name) {
      const Piece &piece = nodes_[user].piece;

      const auto own = bearersIn(name, file);
      const auto sibling = std::ranges::find_if(own, [&](std::uint32_t id) {
        return form == Survey::kOnSelf && nodes_[id].piece.owner == piece.owner && id != user;
      });
      if (sibling != own.end())
        edges_.emplace_back(user, *sibling);
      else if (!piece.insideNetwork)
        linkAbroad(user, name, [](const Node &meant) { return meant.piece.owner != 0; });
      // The receiver may come from a caller, and be of a class that this file never imports.
      if (form == Survey::kMethod && name.isWork && name.bearers.size() <= kCommonName &&
          !piece.insideNetwork)
        nodes_[user].cues |= cue::kBelow;
    });
    for (const std::size_t other : std::exchange(seen_, {})) sight_[other] = Sight::None;
  }

  std::uint32_t ownerOf(const Node &node) const {
    return firstPiece_[node.file] + node.piece.owner;
  }

  void spread() {
    std::vector<Cues> before;
    before.reserve(nodes_.size());
    for (const Node &node : nodes_) before.push_back(node.cues);
    for (const auto &[user, meant] : edges_) {
      // A piece that gained nothing in the last round has nothing new to give.
      if (!lastRound_.empty() && lastRound_[meant] == before[meant]) continue;
      const Piece &piece = nodes_[meant].piece;
      // A helper of `forward` is analysed only through it.
      const bool isHelper = piece.insideNetwork && nodes_[user].piece.insideNetwork;
      // A network and a size may be made by the caller, and used in the function that it calls.
      const Cues near =
          piece.kind == Kind::Variable || has(piece.cues, cue::kHelps | cue::kAllocates)
              ? piece.cues & (cue::kCallsValue | cue::kLargeNumber)
              : piece.cues & cue::kCallsValue;
      nodes_[user].cues |= isHelper ? before[meant] & cue::kAlone : handedOn(before[meant]) | near;
      // The loop, too, may be in the function that is handed the network.
      if (!isHelper && has(piece.cues, cue::kCallsValue) &&
          has(nodes_[user].piece.cues, cue::kNetwork | cue::kNetworkMethod))
        nodes_[user].cues |= piece.cues & cue::kRepeats;
      if (piece.owner != 0 && ownerOf(nodes_[meant]) == ownerOf(nodes_[user]))
        nodes_[user].cues |= before[meant] & (cue::kCallsField | cue::kCallsValue);
    }
    // A type may be a network, or have one, but naming it runs none of its code.
    for (const auto &[user, type] : typeEdges_)
      if (has(before[type], cue::kNetwork | cue::kNetworkMethod))
        nodes_[user].cues |=
            nodes_[user].piece.kind == Kind::Function ? cue::kNetworkMethod : cue::kNetwork;
    // A variable or an alias is no further away than what it stands for.
    for (const auto &[user, meant] : edges_)
      if (nodes_[user].piece.kind == Kind::Variable)
        nodes_[user].cues |= handedOn(nodes_[meant].cues);
    lastRound_ = std::move(before);
  }

  /// Methods share the fields of `self`, and a class stands for its constructor.
  void shareWithinClasses() {
    std::vector<Cues> shared(nodes_.size());

    for (const Node &node : nodes_)
      shared[ownerOf(node)] |= has(node.piece.cues, cue::kSetsField) ? node.cues : node.piece.cues;
    for (Node &node : nodes_) {
      if (node.piece.owner == 0) continue;
      const Piece &piece = node.piece;
      Node &owner = nodes_[ownerOf(node)];
      const Cues ofClass = shared[ownerOf(node)] | owner.cues;
      if (has(node.cues, cue::kCallsField) && has(ofClass, cue::kNetwork | cue::kNetworkMethod))
        node.cues |= cue::kNetworkMethod;

      if (has(piece.cues, cue::kShips))
        node.cues |= ofClass & (cue::kNetwork | cue::kBulk | cue::kAllocates | cue::kLargeNumber);
      // Running statistics, and what a custom function keeps, grow with no loop in sight.
      const bool setsField = piece.kind == Kind::Function && has(piece.cues, cue::kSetsField);
      if (has(piece.cues, cue::kTrainingFlag) &&
          (has(ofClass, cue::kBuffer) || (piece.insideNetwork && setsField)))
        node.cues |= cue::kAlone;
      if (has(piece.cues, cue::kForward) && setsField)
        node.cues |= has(ofClass, cue::kBuffer) ? cue::kAlone : owner.piece.cues & cue::kAlone;
      if (piece.kind == Kind::Constructor)
        owner.cues |= piece.insideNetwork ? node.cues & cue::kNetwork : handedOn(node.cues);
    }
  }

  bool isStart(const Node &node) const {
    if (node.piece.insideNetwork) return has(node.cues, cue::kAlone);
    return suffice(node.cues) || has(node.piece.cues, cue::kSwitchesGrad) ||
           has(node.cues, cue::kBelow);
  }

  const std::vector<SurveyedFile> &files_;
  std::vector<Node> nodes_; ///< The pieces of all files. The first is a top level, and has no name.
  std::vector<Cues> lastRound_; ///< The nodes' cues when they were last handed on.
  std::vector<std::uint32_t> firstPiece_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>>
      edges_;                  ///< From a piece to what it may mean.
  decltype(edges_) typeEdges_; ///< The same, from annotations.
  bool asType_ = false;        ///< The mention being visited stands in one.
  std::vector<Name> names_{1};
  IdIndex index_;
  std::vector<Sight> sight_;                    ///< By file, from the one being connected.
  std::vector<std::size_t> seen_;               ///< Those in sight.
  std::vector<std::vector<std::size_t>> bases_; ///< By file: those that its classes inherit from.
};

} // namespace

std::vector<Prospects> findProspects(const std::vector<SurveyedFile> &files, bool withNotes) {
  return Spread(files).run(withNotes);
}

} // namespace oomlint
