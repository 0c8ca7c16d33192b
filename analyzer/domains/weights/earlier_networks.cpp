#include "domains/weights/domain.h"

#include "domains/weights/variables.h"

namespace oomlint::weights {

EarlierNetworks::EarlierNetworks(Domain &domain) : Part(domain) {
  engine_.events.binding.listen<&EarlierNetworks::onBinding>(this);
  engine_.events.loopingBack.listen<&EarlierNetworks::onLoopingBack>(this);
  engine_.events.modelledCall.listen<&EarlierNetworks::onModelled>(this);
  domain_.training.runs.listen<&EarlierNetworks::onTraining>(this);
}

void EarlierNetworks::onModelled(State &, const ModelledCall &done, Value &result) {
  const model::Effect effect = done.model.effect;
  if (engine_.loop() != 0 && (effect == effect::kNetwork || effect == effect::kConvert) &&
      isNetwork(result) && (placing_.has(done.name) || done.call.keyword(placing_)))
    placed_.add(world_.objectsOf(result));
}

void EarlierNetworks::onBinding(State &, Place variable, const Register &source) {
  const LoopId loop = engine_.loop();
  if (loop == 0 || source.value.objects == 0 || !engine_.tracksPythonValues()) return;
  const Frame &frame = *engine_.frame;
  const ObjectId network = world_.find(source.value, ObjectKind::Instance);
  if (!isNetwork(network) || !world_.loopEncloses(loop, object(network).loop) ||
      world_.loops[loop].context != frame.context || world_.loops[loop].implicit ||
      variable.object != frame.scope || domain_.autograd.networks.isInside(frame.context))
    return;
  std::vector<Binding> &known = bindings_[loop];
  if (std::ranges::count(known, network, &Binding::network) > 0) return;
  Binding binding{network, variable, frame.site(), frame.context, source.value[kSize]};
  // The call that made the network may have trained it too.
  for (const ContextId context : world_.lineage(object(network).context))
    if (world_.contexts[context].parent == frame.context && trainingIn_.contains(context))
      binding.training = trainingIn_[context];
  binding.isTrainedBeforeBinding = static_cast<bool>(binding.training);
  binding.isPlacedBeforeBinding = placed_.contains(network);
  known.push_back(binding);
}

void EarlierNetworks::onTraining(const State &) {
  for (const Frame *frame = engine_.frame; frame; frame = frame->caller)
    trainingIn_.try_emplace(frame->context, engine_.site());
  for (const ActiveLoop &loop : engine_.loops) {
    // A network that is made for each step is a part of that step, and no run of its own.
    const bool isStep =
        loop.id == engine_.loop() &&
        model::is(engine_.summaries.modelOf(engine_.frame->expression()), effect::kBackward);
    const auto found = bindings_.find(loop.id);
    if (found == bindings_.end() || isStep) continue;
    for (Binding &binding : found->second)
      if (!binding.training) binding.training = engine_.site();
  }
}

std::optional<Reason> EarlierNetworks::whyKept(const State &state, const Binding &binding) const {
  const auto isIt = [&](const Value &value) {
    return world_.sets.contains(value.objects, binding.network);
  };
  if (!isIt(engine_.memory.read(state, binding.variable))) return Reason::Released;
  if (isDroppedSomewhere(*engine_.frame, binding.variable.field,
                         world_.loops[engine_.loop()].site.span.begin))
    return Reason::MayBeReleased;
  const Shared<Fields> variables = engine_.memory.fields(state, engine_.frame->scope);
  for (const auto &[name, value] : *variables) {
    bool holds = false;
    engine_.memory.walk(state, value, [&](const Value &inner) { holds |= isIt(inner); });
    if (holds && mayBeReadAgain(*engine_.frame, name)) return Reason::StillUsed;
  }
  return std::nullopt;
}

void EarlierNetworks::onLoopingBack(State &state) {
  const auto found = bindings_.find(engine_.loop());
  if (found == bindings_.end() || state.speculative) return;
  for (Binding &binding : found->second) {
    // A `continue` may come back before the iteration has done its work.
    const bool skips = !engine_.frame->at->name.empty();
    if (skips || binding.context != engine_.frame->context || std::exchange(binding.isJudged, true))
      continue;
    if (const auto reason = whyKept(state, binding)) {
      engine_.silence(kCopyTopic, *reason, binding.site);
      continue;
    }
    const Symbol type = object(object(binding.network).type).name;
    domain_.facts.earlierNetworks.push_back(
        {.binding = engine_.pathTo(binding.context, binding.site),
         .variable = binding.variable.field,
         .loop = world_.loops[engine_.loop()].site,
         .training = binding.training,
         .outlastsTraining = binding.isTrainedBeforeBinding,
         .sharesDevice = binding.isPlacedBeforeBinding,
         .isLanguageModel = names("language-models").occurIn(type),
         .size = domain_.sizes[binding.size]});
  }
}

} // namespace oomlint::weights
