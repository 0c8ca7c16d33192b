#pragma once

#include "project/python_starts.h"

namespace oomlint {

/// What the mentions in some files may mean. Pieces are numbered through all files, in order.
struct Links {
  struct Edge {
    std::uint32_t user;
    std::uint32_t meant;
  };

  std::vector<Edge> edges;
  std::vector<Edge> typeEdges; ///< From annotations.
  /// The pieces that call a method with the name of one that runs its object's network.
  std::vector<std::uint32_t> callersOfWork;
};

/// For one run of files after the other, however many threads there are.
std::vector<Links> findLinks(const std::vector<SurveyedFile> &files, unsigned threads);

} // namespace oomlint
