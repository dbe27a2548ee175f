#pragma once

#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// The extremes of a classifier's margins: a row's score for its own class less that for another.
struct Margins {
  static constexpr const char* kName = "margins";
  Predictor predictor;
  auto fields() { return std::tie(predictor); }

  struct Result {
    double least = 0, greatest = 0;  // with 0 between them
    auto fields() { return std::tie(least, greatest); }

    void merge(const Result& other) {
      least = std::min(least, other.least);
      greatest = std::max(greatest, other.greatest);
    }
  };
  Result over(const Rows& rows) const;
};

}  // namespace vorofit
