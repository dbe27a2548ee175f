// H^-1 M H^-1, where M sums the squares of the rows' scores (White, 1980; MacKinnon and White,
// 1985) or of their sums over groups (Liang and Zeger, 1986).
#pragma once

#include "vorofit/inference/information.hpp"

namespace vorofit {

struct SandwichKind {
  double power = 0;  // these two as in ScoreSquares
  bool has_repeats = false;
  Index groups = 0;  // if there are any, one more than the highest number
};

struct Sandwich {
  Table root;               // R with R R' the covariance, before any small-sample factor
  Index groups = 0;         // that have weight
  Index decisive_row = -1;  // if there is one, what it decides has too small an error
};

// Of one target. A classifier has one.
Sandwich sandwich(const Information& information, Index target, const SandwichKind& kind);

}  // namespace vorofit
