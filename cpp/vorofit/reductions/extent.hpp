#pragma once

#include <algorithm>

#include "vorofit/reductions/far_rows.hpp"
#include "vorofit/reductions/leja_points.hpp"
#include "vorofit/reductions/ranges.hpp"

namespace vorofit {

// Where the rows lie: all that the choice of a basis for least squares needs, in one round.
struct Extent {
  static constexpr const char* kName = "extent";
  LejaPoints leja;  // none are sought if their count is 0
  auto fields() { return std::tie(leja); }

  struct Result {
    Ranges::Result ranges;
    LejaPoints::Result leja;
    FarRows far = {};  // for a polynomial in several variables
    auto fields() { return std::tie(ranges, leja, far); }

    void merge(const Result& other) {
      ranges.merge(other.ranges);
      if (leja.points.size() > 0) leja.merge(other.leja);
      far.merge(other.far);
    }
    // To be merged with other parts: what this one shows of other rows than one with these
    // variables. Ranges cannot forget a row, so they go.
    void forget(const Vector& variables) {
      ranges.least.setConstant(kInfinity);
      ranges.greatest.setConstant(-kInfinity);
      for (Vector* sums : {&ranges.sums, &ranges.counts, &ranges.exponents}) sums->setZero();
      for (Index j = 0; j < std::min(variables.size(), leja.points.cols()); ++j) {
        std::replace(leja.points.col(j).begin(), leja.points.col(j).end(), variables[j],
                     kNotANumber);
      }
      far.forget(variables);
    }
  };
  Result over(const Rows& rows) const {
    Result found{Ranges{}.over(rows), leja.count > 0 ? leja.over(rows) : LejaPoints::Result{}};
    if (found.leja.points.cols() > size_of(leja.skipped) + 1)
      found.far = FarRows::of(rows, found.leja.points, leja.skipped);
    return found;
  }
};

}  // namespace vorofit
