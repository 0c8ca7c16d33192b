// A small view or reader keeps a large buffer alive.

#include "fixes.h"
#include "wording.h"

#include <fmt/core.h>

namespace oomlint::rules {
namespace {

using flow::Pin;

std::string message(const Pin &pin) {
  std::string whole = pin.isReader ? "message" : (pin.isTensor ? "tensor" : "array");
  if (pin.size.bytes >= 1e6) whole += fmt::format(" ({})", derivation(pin.size));
  const std::string part =
      pin.view ? fmt::format("the view '{}'", excerpt(pin.view.text())) : "a reader";
  switch (pin.form) {
  case Pin::Form::Saved: return fmt::format("{} is saved with the whole {}", part, whole);
  case Pin::Form::Item:
    return fmt::format("each item of a batch keeps a whole {} alive through {}", whole, part);
  default:
    return fmt::format("{} keeps a whole {} per iteration through {}", holderName(pin.holder),
                       whole, part);
  }
}

} // namespace

void pinnedBuffer(Context &context) {
  const model::Remedies &remedies = context.library.remedies;
  for (const Pin &pin : context.facts.pins) {
    Finding &finding =
        context.report(pin.seldom ? Severity::Note : Severity::Warning, pin.path, message(pin));
    finding.note(pin.base, "the whole is made here").note(pin.view, "this shares its memory");
    noteCallees(finding, pin.path, "kept here");
    finding.note(pin.loop, "each iteration makes another");
    const std::string &copy = pin.isTensor ? remedies.copyTensor : remedies.copyArray;
    if (pin.isReader) {
      finding.help = remedies.copyMessage;
    } else {
      finding.help = pin.isTable ? remedies.copyTable : fmt::format("call {} on the view", copy);
      finding.proposals = copyViewFixes(context, pin);
    }
  }
}

} // namespace oomlint::rules
