#pragma once

#include "domains/data/part.h"

namespace oomlint::data {

/// A block of array data, or a view into one.
struct Buffer {
  enum class Origin : std::uint8_t {
    Plain,
    Network,
    File,
    Ranking, ///< A full order, of which programs keep the top.
    Message, ///< Each reader of a field keeps all of it.
  };

  Site site;
  ContextId context = 0;
  LoopId loop = 0;
  BufferId base = 0; ///< Itself if it is no view; 0 for a view of something unknown.
  SizeId size = 0;
  Origin origin = Origin::Plain;
  bool shaped = false; ///< `size` has its axes, not only its bytes.
  bool tensor = false;
  bool table = false; ///< Its columns may be kept in a way that no plain copy frees.
  bool copiesSlices = false;
  // Of a view.
  bool small = false;   ///< Much smaller than its base.
  bool part = false;    ///< One of many, such as a row or a window.
  bool growing = false; ///< Its length differs in each iteration.
  bool contiguous = true;
};

/// Which values share their memory, in Python.
class Buffers : Part {
public:
  explicit Buffers(Domain &domain);

  const Buffer &operator[](BufferId id) const { return table_[id]; }
  bool isView(BufferId id) const { return id != 0 && table_[id].base != id; }

  /// Whether fields or elements were read from it, so that it is no number or text.
  bool isStructured(const Value &reader) const;

private:
  /// What an index takes of one axis.
  struct Cut {
    enum class Kind : std::uint8_t { Whole, Index, Bounded, Range, Copying };
    Kind kind = Kind::Whole;
    std::optional<double> amount; ///< The index, or the length of a bounded slice.
    bool varies = false;
  };

  /// Gives the result of an instruction its buffer.
  void onResult(const State &state, const ir::Instruction &instruction, Value &result);
  void onModelled(State &, const ModelledCall &done, Value &result);
  BufferId allocate(const Value &value, Buffer::Origin origin);
  Cut cutOf(const State &state, const Value &key) const;
  BufferId view(const Value &source, const std::vector<Cut> &cuts, Value &result);
  bool looksSmall(const Buffer &base, const std::vector<Cut> &cuts) const;
  /// Whether a call that would share its argument's memory is asked for another type or device.
  bool isAskedToCopy(const Call &call) const;
  void inherit(const Value &whole, Value &part);

  const model::Words &sharing_ = names("sharing");
  const model::Words &sharingIfContiguous_ = names("sharing-if-contiguous");
  const model::Words &ranking_ = names("ranking");
  Table<Buffer> table_;
  GrowingSet structured_;
};

} // namespace oomlint::data
