#include "domains/retention/domain.h"

#include "engine/guards.h"

namespace oomlint::retention {

using ir::Op;

Metrics::Metrics(Domain &domain) : Part(domain) {
  engine_.events.modelledCall.listen([this](State &, const ModelledCall &done, Value &) {
    if (done.model.effect == effect::kStoringMetric) onMade(done);
  });
  engine_.events.fileEnded.listen([this] {
    for (const Site &made : made_) judge(made);
  });
}

void Metrics::onMade(const ModelledCall &done) {
  const Site site = engine_.site();
  if (site.unit != engine_.file || !site.instruction ||
      std::ranges::count(made_, site.instruction, &Site::instruction) > 0)
    return;
  const auto mayBound = [&](const Argument &argument) {
    return argument.spread == ir::Spread::Keywords ||
           (!argument.keyword.empty() && argument.keyword == done.model.keyword &&
            !argument.value.isExactly(Kind::Null));
  };
  if (std::ranges::any_of(done.call.arguments, mayBound))
    return engine_.silence(kRetentionTopic, Reason::Emptied, site);
  made_.push_back(site);
}

Site Metrics::repeaterOf(const Use &update, const Site &made) const {
  const ir::Function &function = update.mention.function();
  if (const Callback callback = domain_.repetition.callbackFor(*update.unit, function);
      callback.kind == Callback::Kind::EachEpoch && made.function != &function)
    return callback.function;
  const Use making{made.unit, made.expression()};
  const bool isOncePerObject = made.function->name == ir::protocol::kConstruct;
  for (LoopId id = 1; id < world_.loops.size(); ++id) {
    const Site &loop = world_.loops[id].site;
    if (loop.unit != update.unit || world_.loops[id].implicit ||
        !domain_.repetition.countsEpochs(id) || !Repetition::runsIn(update, loop))
      continue;
    if (isOncePerObject || ((made.function == loop.function || !made.function->isCallable()) &&
                            !Repetition::runsIn(making, loop)))
      return loop;
  }
  return {};
}

void Metrics::judge(const Site &made) {
  const Holder holder = domain_.holders.receiving(made);
  const auto drop = [&](Reason reason) { engine_.silence(kRetentionTopic, reason, made); };
  if (holder.kind == Holder::Kind::None) return drop(Reason::MayBeEmptied);
  UnresetMetric metric{.made = made, .name = holder.name, .sharedName = holder.sharedName()};
  for (const Use &use : domain_.holders.usesOf(holder)) {
    if (use.mention.is(Op::Store) || use.mention.is(Op::SetField)) {
      if (use.mention.operand(use.mention.is(Op::Store) ? 0 : 1).any([&](const auto &part) {
            return part.instruction() == made.instruction;
          }))
        continue;
      return drop(Reason::MayBeEmptied);
    }
    if (use.mention.is(Op::Call)) return drop(Reason::MayBeEmptied);
    const bool isCallOfField = use.mention.is(Op::CallMethod);
    const ir::Expression call =
        isCallOfField ? use.mention : Holders::userOf(*use.unit, use.mention);
    // A framework resets the metrics that it is given to log.
    if (!isCallOfField && !(call.isCall() && Holders::isSubject(use.mention, call)))
      return drop(Reason::MayBeEmptied);
    const Symbol method = isCallOfField || call.is(Op::Call) ? Symbol() : call->name;
    if (names("metric-resets").has(method)) return drop(Reason::Emptied);
    if (metric.loop || (!method.empty() && !names("metric-updates").has(method))) continue;
    metric.update = use.site(call);
    metric.loop = repeaterOf(use, made);
  }
  if (!metric.loop) return drop(Reason::NoLoopOfSteps);
  // A reset of something without a name of its own, as in a loop over the modules, may be of this.
  const auto resetsAny = [](const ir::Expression &each) {
    return each.is(Op::CallMethod) && !each.operand(0).is(Op::GetField);
  };
  if (holder.kind == Holder::Kind::Field &&
      ir::anyNamed(*made.unit, names("metric-resets").all, resetsAny))
    return drop(Reason::MayBeEmptied);
  metric.inTest = engine_.isUnitTest(metric.update);
  domain_.facts.metrics.push_back(metric);
}

} // namespace oomlint::retention
