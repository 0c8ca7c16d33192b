#pragma once

// What the flow engine concludes about one file. Rules read these, and nothing else of the engine.

#include "ir/unit.h"
#include "model/library.h"
#include "model/reason.h"

#include <optional>
#include <string>
#include <vector>

namespace oomlint::flow {

/// A place in the program.
struct Site {
  const ir::Unit *unit = nullptr;
  const ir::Function *function = nullptr;
  const ir::Instruction *instruction = nullptr; ///< Null for a loop or a whole function.
  ir::Span span;

  explicit operator bool() const { return unit != nullptr; }
  Location location() const { return unit->locate(span); }
  std::string_view text() const { return unit->text(span); }
};

/// How the analysis got somewhere: each call from the entry point on, then the place itself.
struct Path {
  Site entry;
  std::vector<Site> steps;
  std::size_t blamed = 0; ///< The step that the user should change.
  bool inTest = false;

  const Site &site() const { return steps[blamed]; }
};

/// What becomes of a graph that the analysis loses sight of.
enum class Escape : std::uint8_t {
  No,
  Unseen,  ///< Returned, stored outside, or given to code of which nothing is known.
  Skipped, ///< Given to project code that was not followed.
};

/// A call of a network that records a graph.
struct ForwardPass {
  Path path;
  Site evalMode; ///< The eval() in this function or a caller, or a method named for inference.
  Site loop;
  Escape escape = Escape::No;
  bool backwarded = false;  ///< On some path.
  bool gradAssumed = false; ///< Gradients are on only because no caller is known.
  bool mayBeFrozen = false;
  bool inputNeedsGrad = false;
  /// It runs for its output's shape, or for a profiler or hooks to watch.
  bool onlyMeasured = false;
  bool oneExample = false;
  bool overData = false;   ///< A loop around it goes over data.
  bool inTraining = false; ///< One runs backward passes.
  bool kept = false;       ///< Its graphs pile up somewhere.
  bool pinned = false;     ///< A leftover keeps its graph into another pass.
  /// It and its inputs go through a few plain layers only, outside of any evaluation.
  bool shallow = false;
  /// It is part of no evaluation loop, and the same run trains its network on graphs as deep.
  bool trainedHere = false;
  bool evaluatorTrains = false;  ///< The function with `evalMode` runs a backward pass too.
  bool continuesAnother = false; ///< Its input comes from another pass that no backward uses.
  std::uint32_t id = 0;
};

/// A place that keeps one more graph with each iteration of a loop.
struct Growth {
  enum class Form : std::uint8_t { Sum, Collection, NetworkState };
  enum class Backward : std::uint8_t {
    Never,
    Frees,   ///< Each iteration's activations are freed; its nodes stay.
    Retains, ///< Each iteration runs one that keeps the activations.
    NeedsIt, ///< A later one uses what was kept.
  };

  Path path;
  Form form = Form::Sum;
  Backward backward = Backward::Never;
  Escape escape = Escape::No;
  std::string holder;
  std::vector<Site> values; ///< The tensors whose history is kept, as seen from the blamed step.
  Site origin;              ///< Where that history starts.

  Site loop;
  Site backwardSite;
  Site evalMode;
  bool implicitLoop = false; ///< `loop` is a function that its framework calls again and again.
  bool perBatch = false;     ///< `loop` trains or goes over data; others may end with one sequence.
  bool oneSequence = false;  ///< State is carried for a count of steps, outside any evaluation.
  bool emptiedInLoop = false;    ///< On some iterations.
  bool oncePerInnerLoop = false; ///< Only the last graph of an inner loop is kept.
  bool boundedHolder = false;
  /// The store runs only now and then, or within one optimizer step.
  bool few = false;
  bool onlySampled = false; ///< Numbers are read off each pass, and nothing else keeps its outputs.
  bool activations = true;  ///< False for arithmetic on parameters alone.
  bool certain = true;      ///< False if only a name says that the value has history.
  bool gradAssumed = false;
  bool mayBeFrozen = false;
};

/// A variable that is never read again, yet keeps a graph alive during a later forward pass.
struct Leftover {
  Path path; ///< To the binding.
  Symbol variable;
  ForwardPass pinned;
  Path nextForward;
  Site skip; ///< The `continue` or the test that bypassed the backward pass, if that is the cause.
  bool trainedLater = false; ///< The later pass trains the network that built the pinned graph.
  /// It is an occasional sample, and each training step binds the variable to a graph just like it.
  bool replacedInTraining = false;
};

/// Variables that are never read again, yet keep a language model's logits during a backward pass.
struct KeptLogits {
  Path path; ///< To the first binding.
  std::vector<Symbol> variables;
  Site backward;
};

/// A backward pass that records a graph into the gradients, in a loop that never clears them.
struct GradientGrowth {
  Path path;
  Site loop;
};

struct Size {
  double bytes = 0; ///< 0 if it was not derived: then the value is a whole data file.
  std::vector<double> shape;
  int elementBytes = 0;
  std::string elementType;
  Site origin;
  bool presumed = false; ///< It holds for the default of a command-line option.
};

/// A value of known bulk that a framework copies along with code.
struct Capture {
  enum class Form : std::uint8_t { Variable, BoundArgument, RepeatedArgument, Constant };

  Form form = Form::Variable;
  Site site;
  std::string name;
  Size size;
  Site shipping;
  std::vector<Site> via; ///< References from the shipped function to the helper that reads it.
  Site loop;
  double copies = 1; ///< Of a repeated argument, as far as the loop's length is known.
  const model::Shipper *shipper = nullptr;
};

/// A view or reader that outlives its much larger base.
struct Pin {
  enum class Form : std::uint8_t { Collection, Item, Saved };

  Form form = Form::Collection;
  Path path;
  Site view; ///< Empty for a reader.
  Site base;
  Size size; ///< Of the base.
  bool isTensor = false;
  bool isTable = false;
  bool isReader = false;
  bool seldom = false; ///< It is kept in one particular round of the loop that makes the bases.
  Site loop;
  std::string holder;
};

/// Every file of a listing, or every batch of a loader, kept in one place.
struct EagerLoad {
  Path path;
  std::string holder;
  Site decode;
  Site loop;
  Site widened;
  bool isCycle = false;
};

/// Something that a framework keeps, made again and again.
struct Registration {
  enum class Kind : std::uint8_t { Op, Model, Trace, Hook, Figure, Intermediates };

  Kind kind = Kind::Op;
  Path path;
  Site loop; ///< Empty if it is a method that repeats.
  Site use;
  Site cleanup;
  std::string name;       ///< Of the argument that causes a trace.
  bool few = false;       ///< Too few are made to matter.
  bool everyStep = false; ///< They are made in each round of a long loop of steps.
};

/// A statement that is meant to free memory, and frees nothing.
struct FutileRelease {
  enum class Form : std::uint8_t {
    Discarded,
    Rebound,
    LoopVariable,
    Parameter,
    WrongName,
    Held,
    OpenSession
  };

  Form form = Form::Held;
  Path path;
  std::string name;
  std::string holderName;
  Site holder;
  Site collect;           ///< What shows the intent: a collection, or the next network.
  bool ofHistory = false; ///< It would drop a graph, and move no data.
};

/// A resource that one path through a function loses.
struct Leak {
  enum class Loss : std::uint8_t {
    End,
    Return,
    Throw,
    Iteration,
    Overwrite,
    Reallocation, ///< `acquisition` fails, and its result replaces the only pointer to the block.
    Teardown,
    Refill, ///< A member is acquired again over a live one.
  };

  Path acquisition;
  const model::Model *model = nullptr;
  std::string name;
  Loss loss = Loss::End;
  Site exit;
  Site branch;
  Path releasedElsewhere; ///< On another path.
  Site wrapped;           ///< Where an array or tensor took it without owning it.
  Site loop;              ///< A loop that repeats the loss, here or in a caller.
  bool onEveryPath = false;
  bool runsOnce = false; ///< Only `main` leads here, not from a loop, and little work follows.
  bool isTiny = false;   ///< It is as large as a string, or a few numbers.
  bool isLightHandle = false;
  bool isMinorFailure = false;     ///< The exit reports a failure, and what it loses is plentiful.
  std::vector<Symbol> reachedFrom; ///< Its function and the callers of that.
};

/// A resource that is given to a deallocator of another family.
struct Mismatch {
  Path release;
  Site acquisition;
  const model::Model *acquired = nullptr;
  const model::Model *released = nullptr;
  std::string name;
};

/// A place that the engine considered and makes no fact of.
struct Silence {
  enum class Topic : std::uint8_t { Any, Pass, Store, Buffer, Reference };

  Topic topic = Topic::Any;
  Reason reason = Reason::NoCandidate;
  Site site;
};

/// Names a function, or a step that is reached through it, in a form that outlives the IR.
std::uint64_t keyOf(const Site &function, const Site &step = {});

/// What this file's code shows about the callers of functions, here and in other files.
struct CallerEvidence {
  /// Functions that a caller entered without gradients surely on, and forward passes that a caller
  /// reached through a function. In both cases the caller's analysis knows better.
  std::vector<std::uint64_t> settled;
  /// Names called on something unresolved, with gradients off or with the result backwarded.
  std::vector<Symbol> shieldedNames;
  /// Names of inference methods called on something unresolved, with gradients on.
  std::vector<Symbol> exposedNames;
};

struct Facts {
  std::vector<ForwardPass> forwardPasses;
  std::vector<Growth> growths;
  std::vector<GradientGrowth> gradientGrowths;
  std::vector<Site> savedOutputs; ///< See saved_outputs.h.
  std::vector<Leftover> leftovers;
  std::vector<KeptLogits> keptLogits;
  std::vector<Capture> captures;
  std::vector<Pin> pins;
  std::vector<EagerLoad> eagerLoads;
  std::vector<Registration> registrations;
  std::vector<FutileRelease> futileReleases;
  std::vector<Leak> leaks;
  std::vector<Mismatch> mismatches;
  /// Every call and read that contributes to a backward pass. No fix may cut these off.
  std::vector<Site> trainingSites;
  std::vector<Silence> silences; ///< Only if they were asked for.
  CallerEvidence callers;
  std::vector<Site> abandoned;                        ///< Entry points that ran out of budget.
  std::vector<std::shared_ptr<const ir::Unit>> units; ///< Keeps every Site valid.
};

/// What the analysis knows of one mention of a variable. It outlives the IR.
struct Observation {
  struct Graph {
    Location origin;
    bool certain = false;
    bool backwarded = false;
  };

  std::string name;
  bool isNetwork = false;
  bool isLeaf = false;
  bool lacksHistory = false; ///< Surely; without `graphs` and this, nothing is known.
  std::vector<Graph> graphs;
  Size size;
};

class Program;
/// Analyses one file, following its calls into `program`. It starts in some of `functions`, which
/// have their bodies. Without `mayUseAutograd`, nothing that merely looks like a network is taken
/// for one.
Facts analyze(const std::shared_ptr<const ir::Unit> &unit,
              const std::vector<const ir::Function *> &functions, Program &program,
              const model::Library &library, bool mayUseAutograd, bool withSilences = false);
/// The same analysis, for the variable or field whose name stands at `word`.
std::optional<Observation> observe(const std::shared_ptr<const ir::Unit> &unit, Program &program,
                                   const model::Library &library, bool mayUseAutograd,
                                   ir::Span word);

} // namespace oomlint::flow
