#pragma once

#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// Leja's points of each column of a dense X.
struct LejaPoints {
  static constexpr const char* kName = "leja points";
  Index count = 0;
  auto fields() { return std::tie(count); }

  struct Result {
    Table points;  // (count, columns)
    auto fields() { return std::tie(points); }
    // A tournament: the points of the whole are chosen among those of its parts.
    void merge(const Result& other);
  };
  Result over(const Rows& rows) const;
};

}  // namespace vorofit
