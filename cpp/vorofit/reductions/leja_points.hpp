#pragma once

#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// Leja's points of each column of a dense X.
struct LejaPoints {
  Index count = 0;
  Indices skipped = {};  // increasing; these columns get no points
  auto fields() { return std::tie(count, skipped); }

  struct Result {
    Table points;  // (count, columns)
    auto fields() { return std::tie(points); }
    // A tournament: the points of the whole are chosen among those of its parts.
    void merge(const Result& other);
  };
  Result over(const Rows& rows) const;
};

}  // namespace vorofit
