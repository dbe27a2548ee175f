#pragma once

#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// Draws rows for Gram matrices. A sample keeps row i with the chance
//   leverage_i * (sum over its classes k of rates[k] * D_ik),
// where leverage_i = 1 + sum over j of inverse_squares[j] * x_ij^2.
struct ImportanceDraw {
  Predictor predictor;
  Vector rates, inverse_squares;
  Index samples = 1;  // or one a class

  std::vector<Sample> over(const Rows& rows) const;
};

}  // namespace vorofit
