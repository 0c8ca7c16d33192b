#include "project/cues.h"

#include "source/lanes.h"
#include "source/text.h"

#include <algorithm>

namespace oomlint {
namespace {

using model::Effect;
using model::Receiver;

Cues cuesOf(const model::Model &model) {
  switch (model.effect) {
  case Effect::EvalMode: return cue::kAlone | cue::kEvaluates;
  case Effect::Backward:
  case Effect::Gradient:
  case Effect::TrainingStep:
  case Effect::CustomFunction:
  case Effect::ForwardHook:
  case Effect::AddHook:
  case Effect::Collect:
  case Effect::Cycle:
  case Effect::Schema:
  case Effect::ReadMessage:
  case Effect::OpenSession:
  case Effect::FreeIntermediates:
  case Effect::Save:
  case Effect::Acquire: return cue::kAlone;
  case Effect::Network: return cue::kNetwork;
  case Effect::Forward: return cue::kNetworkMethod | cue::kCallsValue;
  case Effect::Invoke: return cue::kCallsValue;
  case Effect::WrapNetwork:
  case Effect::TrainMode:
  case Effect::NetworkMethod:
  case Effect::ClearGradients:
  case Effect::Parameters:
  case Effect::Children: return cue::kNetworkMethod;
  case Effect::Allocate: return cue::kAllocates;
  case Effect::LoadFile:
  case Effect::DataSet:
  case Effect::Decode:
  case Effect::RunGraph:
  case Effect::FitModel:
  case Effect::OpenFigure: return cue::kBulk;
  case Effect::GraphOp: return model.variant ? cue::kAlone : cue::kRepeats | cue::kHelps;
  case Effect::Repeat: return cue::kRepeats;
  case Effect::Ship:
  case Effect::ShipOnCall:
  case Effect::SendArguments: return cue::kShips;
  case Effect::GradOff:
  case Effect::GradSet:
  case Effect::WithoutGrad: return cue::kSwitchesGrad;
  case Effect::AddOption:
  case Effect::ParseOptions:
  case Effect::Listing:
  case Effect::Keep:
  case Effect::RequireGrad:
  case Effect::GradOn:
  case Effect::NewGraph:
  case Effect::CloseSession:
  case Effect::CloseFigure:
  case Effect::Release: return cue::kHelps;
  case Effect::Buffer: return cue::kBuffer;
  case Effect::InPlace: return cue::kSetsField;
  default: return 0;
  }
}

bool isCapitalized(std::string_view word) { return word[0] >= 'A' && word[0] <= 'Z'; }

} // namespace

CueBook::CueBook(const model::Library &library) : library_(library) {
  library.forEachFunction(
      [&](std::string_view dotted, const model::Model &model) { addFunction(dotted, model); });
  library.forEachMethod([&](Receiver on, Symbol name, const model::Model &model) {
    Word &word = entryOf(name.view());
    if (on != Receiver::Override)
      word.asMethod |= cuesOf(model) | cue::kModelled;
    else
      word.asOverride |= model.effect == Effect::Forward ? cue::kForward : cuesOf(model);
  });
  for (const std::string &name : hints().inference)
    entryOf(name).anywhere |= cue::kAlone | cue::kEvaluates;
  for (const std::string &name : hints().reflection) entryOf(name).anywhere |= cue::kReflects;
  for (const std::string &name : hints().nearReflection)
    entryOf(name).anywhere |= cue::kReflectsNearby;
  entryOf("training").anywhere |= cue::kTrainingFlag;
  for (const char *name : {"for", "while", "__getitem__"}) entryOf(name).anywhere |= cue::kRepeats;
}

void CueBook::addFunction(std::string_view dotted, const model::Model &model) {
  const Cues cues = cuesOf(model);
  std::vector<std::string_view> parts = split(dotted, '.');
  if (parts.size() == 2 && parts[0] == "builtins") entryOf(parts[1]).asMethod |= cue::kBuiltIn;
  if (cues == 0 || parts.empty()) return;
  const auto add = [&](std::string_view part, bool needsCall) {
    while (part.starts_with("**")) part.remove_prefix(1);
    const std::vector<std::string_view> literals = split(part, '*');
    if (literals.empty()) return;
    const Member &member = members_.emplace_back(
        Member{std::string(part), std::string(literals.front()),
               std::string(parts.size() > 1 ? parts[0] : ""), cues, needsCall});
    if (!hasText(part, "*")) {
      entryOf(part).members.push_back(&member);
      return;
    }
    addPattern(member);
  };
  // Any member of a module: then the module's name is the cue.
  const bool isWholeModule =
      parts.size() > 1 && parts.back().find_first_not_of('*') == std::string_view::npos;
  if (isWholeModule) parts.pop_back();
  // What a class's method does starts where the class is named, which may be in another file.
  if (parts.size() > 2 && isCapitalized(parts[parts.size() - 2]))
    add(parts[parts.size() - 2], false);
  // A bare name is a user's own function, or a C function, which Python reaches through a type.
  if (parts.size() > 1 || library_.override(Symbol(dotted)))
    add(parts.back(), !isWholeModule && !isCapitalized(parts.back()) &&
                          !parts.back().starts_with('*') && model.effect != Effect::ShipOnCall &&
                          model.effect != Effect::FreeIntermediates);
}

void CueBook::addPattern(const Member &member) {
  const std::string_view pattern = member.pattern;
  const std::size_t head = pattern.find('*');
  const std::size_t tail = pattern.size() - pattern.rfind('*') - 1;
  if (head >= 2)
    byHead_.add(pattern, member);
  else if (tail >= 2)
    byTail_.add(pattern.substr(pattern.size() - 2), member);
  else if (member.literal.size() >= 2)
    byInside_.add(member.literal, member);
  else
    vague_.push_back(&member);
}

CueBook::Word &CueBook::entryOf(std::string_view word) {
  const std::uint64_t hash = quickHash(word);
  const auto add = [&] {
    words_.emplace_back(hash, Word{});
    return static_cast<Id>(words_.size() - 1);
  };
  return words_[index_.obtain(hash, [&](Id id) { return words_[id].first == hash; }, add)].second;
}

const CueBook::Word *CueBook::find(std::string_view word, std::uint64_t hash) const {
  const Id exact = index_.find(hash, [&](Id id) { return words_[id].first == hash; });
  const Word *found = exact == 0 ? nullptr : &words_[exact].second;
  const auto consider = [&](const Member *member) {
    thread_local Word extended;
    if (!hasText(word, member->literal) || !matchGlob(member->pattern, word, '.')) return;
    if (found != &extended) extended = found ? *found : Word{};
    extended.members.push_back(member);
    found = &extended;
  };
  std::ranges::for_each(vague_, consider);
  if (word.size() < 2) return found;
  byHead_.forEach(word, consider);
  byTail_.forEach(word.substr(word.size() - 2), consider);
  for (std::size_t at = 0; at + 1 < word.size(); ++at) byInside_.forEach(word.substr(at), consider);
  return found;
}

} // namespace oomlint
