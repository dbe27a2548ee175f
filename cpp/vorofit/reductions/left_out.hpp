#pragma once

#include "vorofit/matrix/pencil.hpp"
#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// Leave-one-out for several least-squares fits. Without a row, its residual r would be r / (1 - h),
// where h = w x'(X'WX + the ridge)^-1 x. It is infinite if rounding cannot tell h from 1. A row
// that decides a coefficient alone in every fit, as the only one of a level does, is not scored.
struct LeftOut {
  static constexpr const char* kName = "left out";
  std::vector<Pencil> pencils;  // those inverses, fit by fit
  Table thetas;                 // a column for each target of each fit
  bool with_residuals = false;  // the one result that grows with the rows
  auto fields() { return std::tie(pencils, thetas, with_residuals); }

  struct Result {
    Vector squares;                // weighted, for each column of the thetas
    std::vector<Table> residuals;  // prediction - y, in runs of rows
    double weight = 0, scored_weight = 0;
    auto fields() { return std::tie(squares, residuals, weight, scored_weight); }

    void merge(const Result& other) {
      squares += other.squares;
      weight += other.weight;
      scored_weight += other.scored_weight;
      residuals.insert(residuals.end(), other.residuals.begin(), other.residuals.end());
    }
  };
  Result over(const Rows& rows) const;
};

}  // namespace vorofit
