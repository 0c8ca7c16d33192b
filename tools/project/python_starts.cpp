#include "project/python_starts.h"

#include "project/python_links.h"
#include "system/system.h"

#include <algorithm>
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
  Spread(const std::vector<SurveyedFile> &files, unsigned threads)
      : files_(files), threads_(threads), links_(findLinks(files, threads)) {
    std::size_t pieces = 0;
    for (const SurveyedFile &file : files) pieces += file.survey->pieces.size();
    nodes_.reserve(pieces);
    for (std::uint32_t file = 0; file < files.size(); ++file) {
      firstPiece_.push_back(static_cast<std::uint32_t>(nodes_.size()));
      for (const Piece &piece : files[file].survey->pieces)
        nodes_.push_back({piece, file, piece.cues});
    }
    for (const Links &run : links_) {
      for (const std::uint32_t user : run.callersOfWork) nodes_[user].cues |= cue::kBelow;
      for (const Links::Edge &edge : run.edges)
        if (nodes_[edge.user].piece.kind == Kind::Variable) variableEdges_.push_back(edge);
    }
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

  std::uint32_t ownerOf(const Node &node) const {
    return firstPiece_[node.file] + node.piece.owner;
  }

  void spread() {
    std::vector<Cues> before;
    before.reserve(nodes_.size());
    for (const Node &node : nodes_) before.push_back(node.cues);
    system::parallelFor(links_.size(), threads_,
                        [&](std::size_t run) { spreadAlong(links_[run], before); });
    // A variable or an alias is no further away than what it stands for.
    for (const auto &[user, meant] : variableEdges_)
      nodes_[user].cues |= handedOn(nodes_[meant].cues);
    lastRound_ = std::move(before);
  }

  /// Touches the cues of the links' users alone, and no other run has those.
  void spreadAlong(const Links &links, const std::vector<Cues> &before) {
    for (const auto &[user, meant] : links.edges) {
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
    for (const auto &[user, type] : links.typeEdges)
      if (has(before[type], cue::kNetwork | cue::kNetworkMethod))
        nodes_[user].cues |=
            nodes_[user].piece.kind == Kind::Function ? cue::kNetworkMethod : cue::kNetwork;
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
  unsigned threads_;
  const std::vector<Links> links_;
  std::vector<Node> nodes_; ///< The pieces of all files. The first is a top level, and has no name.
  std::vector<Cues> lastRound_; ///< The nodes' cues when they were last handed on.
  std::vector<std::uint32_t> firstPiece_;
  std::vector<Links::Edge> variableEdges_; ///< The edges that start at a variable.
};

} // namespace

std::vector<Prospects> findProspects(const std::vector<SurveyedFile> &files, bool withNotes,
                                     unsigned threads) {
  return Spread(files, threads).run(withNotes);
}

} // namespace oomlint
