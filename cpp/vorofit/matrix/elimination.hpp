// Gaussian elimination of a polynomial's terms at a few far rows. In several variables, no product
// of shifted factors is both 0 at such a row and well conditioned on the others. These combinations
// of the terms are: each far row gets one term that is about 1 there, and the rest stay as small
// there as elsewhere. Term t combines none after it, so a lower degree still has the first terms.
#pragma once

#include "vorofit/matrix/double_double.hpp"

namespace vorofit {

constexpr Index kOne = -1;  // the constant, as a term

struct Elimination {
  Table rows;   // (far rows, variables); empty if nothing is eliminated
  Table terms;  // (far rows, terms): the new terms there, which combining the old would round away
  // New term t is the sum of weights(i, t) * old term pivots[i], plus old term t if it is no pivot.
  Indices pivots;  // increasing, perhaps from kOne
  PreciseTable weights;
  auto fields() { return std::tie(rows, terms, pivots, weights); }

  bool empty() const { return pivots.empty(); }
  bool takes_one() const { return !empty() && pivots.front() == kOne; }
};

inline bool is_among(const Eigen::RowVectorXd& row, const Table& rows) {
  return (rows.array() == row.replicate(rows.rows(), 1).array()).rowwise().all().any();
}

// Old terms are within about 1 on usual rows, and may be this large without harm.
constexpr double kUsualTerm = 16;

struct Eliminated {
  Elimination elimination;
  Indices explained;  // the rows that the others explain, and which get no term
  Index sure_terms;   // from the next on, rows differ by less than the arithmetic may hold
};

// `old_terms` are those at the rows, which the caller adds to the result. The flat ones are 0 on
// all usual rows. With `vanishes_at_first`, every new term is 0 at the first row, as a polynomial
// without an intercept is at the origin.
Eliminated eliminate(const PreciseTable& old_terms, const std::vector<bool>& are_flat = {},
                     bool vanishes_at_first = false);

}  // namespace vorofit
