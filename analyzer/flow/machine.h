#pragma once

#include "flow/attributes.h"
#include "flow/autograd.h"
#include "flow/buffers.h"
#include "flow/calls.h"
#include "flow/conditions.h"
#include "flow/containers.h"
#include "flow/data_sets.h"
#include "flow/effects.h"
#include "flow/examples.h"
#include "flow/foreign_memory.h"
#include "flow/histories.h"
#include "flow/holds.h"
#include "flow/insertions.h"
#include "flow/interpreter.h"
#include "flow/leftovers.h"
#include "flow/linker.h"
#include "flow/logits.h"
#include "flow/members.h"
#include "flow/memory.h"
#include "flow/names.h"
#include "flow/networks.h"
#include "flow/ownership.h"
#include "flow/pins.h"
#include "flow/program.h"
#include "flow/registries.h"
#include "flow/releases.h"
#include "flow/scopes.h"
#include "flow/shipping.h"
#include "flow/sizes.h"
#include "flow/slots.h"
#include "flow/traits.h"
#include "flow/watch.h"

namespace oomlint::flow {

/// Budgets count steps, not seconds, so results do not depend on the machine.
namespace limit {
constexpr std::uint32_t kStepsWithCalls = 60'000; ///< After these, calls are no longer followed.
constexpr std::uint32_t kSteps = 1'500'000;       ///< After these, the entry point is given up.
constexpr std::uint32_t kCallDepth = 10;
constexpr std::uint32_t kPlainCallDepth = 5; ///< For calls whose arguments carry nothing tracked.
constexpr std::uint32_t kPlainSteps = 1'500; ///< In calls that lead nowhere; see Calls::plainSteps.
constexpr std::uint32_t kPromisingSteps = 12'000; ///< The same, for calls that looked promising.
constexpr std::uint32_t kTestSteps = 10'000;      ///< Enough for a test to reach an evaluation.
constexpr std::uint32_t kLazyDepth = 24;
constexpr std::uint32_t kLoopRounds = 4;
constexpr std::size_t kPaths = 16; ///< At one block; more are joined.
constexpr std::size_t kCallTargets = 3;
constexpr int kHeapDepth = 4;
} // namespace limit

struct ActiveLoop {
  LoopId id = 0;
  std::uint32_t round = 0;
};

/// The abstract interpreter for one file: its parts, and where it is now.
struct Machine {
  Machine(Program &program, const model::Library &library) : program(program), library(library) {}

  Site site() const { return frame->site(); }
  LoopId loop() const { return loops.empty() ? 0 : loops.back().id; }
  Key here(Symbol detail = {}, Id variant = 0) const {
    return {frame->at, frame->context, detail, variant};
  }
  /// The object that the current instruction makes in the current context.
  ObjectId create(ObjectKind kind, Symbol detail = {});
  /// It blames the step in `blamed` if the path goes through that, else the last.
  Path pathTo(ContextId context, const Site &site, ContextId blamed = 0) const;
  /// A test shows what a library's evaluation does. Cuts the path at that function, which is then
  /// judged as if it had no caller. Returns whether it did.
  bool startBelowTests(Path &path, const Site &evalMode) const;
  /// Records for `--explain` why nothing is made of this place.
  void silence(Silence::Topic topic, Reason reason, const Site &where) {
    if (recordsSilences && where) facts.silences.push_back({topic, reason, where});
  }
  /// Whether views, decoded files and releases matter here: in Python, outside a network.
  bool followsData() const {
    return lazyDepth == 0 && frame->at && frame->unit->isPython() && !networks.inForward();
  }

  Recycling recycling; ///< First, so that it outlives all that it serves.
  Program &program;
  const model::Library &library;
  World world;
  Facts facts;

  Frame *frame = nullptr;
  std::vector<ActiveLoop> loops;
  Site entry;
  bool entryIsTest = false;
  bool mayUseAutograd = true;
  bool recordsSilences = false;
  ContextId entryContext = 0;
  std::uint32_t steps = 0; ///< Since the entry point began.
  std::uint32_t lazyDepth = 0;
  bool abandoned = false;

  Memory memory{*this, world};
  Names names{*this, world};
  Attributes attributes{*this, world};
  Containers containers{*this, world};
  Conditions conditions{*this, world};
  Calls calls{*this, world};
  Effects effects{*this, world};
  Scopes scopes{*this, world};
  Interpreter interpreter{*this, world};
  Autograd autograd{*this, world};
  Histories histories{*this, world};
  Networks networks{*this, world};
  Holds holds{*this, world};
  Leftovers leftovers{*this, world};
  Logits logits{*this, world};
  Sizes sizes{*this, world};
  Shipping shipping{*this, world};
  Ownership ownership{*this, world};
  Members members{*this, world};
  Slots slots{*this, world};
  Linker linker{*this, world};
  Buffers buffers{*this, world};
  Insertions insertions{*this, world};
  Pins pins{*this, world};
  Examples examples{*this, world};
  DataSets dataSets{*this, world};
  Registries registries{*this, world};
  Releases releases{*this, world};
  ForeignMemory foreignMemory{*this, world};
  Watch watch{*this, world};
};

/// Whether the function is a unit test, where memory hardly matters.
bool isUnitTest(const Site &function, const model::Library &library);

} // namespace oomlint::flow
