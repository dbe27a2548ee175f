// The sizes at which a fit takes another route, and a record of the routes taken. Tests lower the
// sizes, so that small tables reach every route. No route decides whether a fit has converged.
#pragma once

#include <atomic>

#include "vorofit/types.hpp"

namespace vorofit {

struct Thresholds {
  double small_pass_cycles = 3e5;       // below this, a fit is polished to machine precision
  double sample_scale = 1;              // multiplies the rows that any sample needs
  int richest_model = 4;                // a Level, for the quasi-Newton solver
  Index low_rank_columns = 128;         // fewer columns have no low-rank model
  Index exact_entries = 6000;           // of the largest Hessian that is factored
  double hessian_price = 1;             // multiplies a Hessian's cycles in proximal Newton's choice
  double dual_price = 1;                // multiplies the cycles of dual ascent in the choice of it
  double dual_bytes = 1e9;              // for its probabilities, beyond some bytes an entry of X
  Index orthant_classes = 5;            // with fewer, a lasso goes straight to proximal Newton
  double column_copy_bytes = 256e6;     // allowed beyond the size of X, for coordinate descent
  Index wide_columns = 64;              // least squares on fewer never goes through X X'
  Index direct_columns = 10000;         // least squares on more, sparse or remote, iterates
  double direct_price = 1;              // multiplies the cycles of a direct solve of a sparse ridge
  double digest_price = 1;              // multiplies the cycles of a digest in the choice of it
  Index screened_columns = 400;         // a lasso's path on more works on a copy of a few
  Index unit_target_numbers = 1 << 23;  // of the targets or coefficients of one such fit
  // The cycles up to which leave-one-out refits each row of a hard wide polynomial.
  double refitted_work = 2e8;
  double multiprecision_cycles = 1e12;  // the most that a polynomial's fit may take that way
  double shear_gain = 300;      // in a polynomial's condition number, for which it gets a shear
  bool doubts_float64 = false;  // so that a narrow polynomial goes that way in any case
  double plain_amplification = 1e7;  // above it, a factor's rounding shows in its products
  Index group_numbers = 1 << 24;     // of the clusters' sums that one pass makes
};
inline Thresholds thresholds;

enum class Route {
  sample_start,
  sampled_hessian,
  diagonal_model,
  low_rank_model,
  shared_model,
  per_class_model,
  full_model,
  stiff_block,
  row_span,
  dual_ascent,
  exact_newton,
  truncated_newton,
  orthant_wise,
  lasso_on_hessian,
  lasso_on_columns,
  lasso_on_products,
  precise_columns,
  resolved_factor,
  certified_without_pass,
  certified_by_hint,
  certified_by_proposal,
  certified_by_own_hessian,
  certified_by_conjugate_gradients,
  narrow_least_squares,
  wide_least_squares,
  reflected_least_squares,
  digested_least_squares,
  screened_least_squares,
  iterated_least_squares,
  blocked_least_squares,
  unit_targets,
  steep_ridge,
  sheared_basis,
  multiprecision,
  whitened_scores,
};
constexpr const char* kRouteNames[] = {"sample_start",
                                       "sampled_hessian",
                                       "diagonal_model",
                                       "low_rank_model",
                                       "shared_model",
                                       "per_class_model",
                                       "full_model",
                                       "stiff_block",
                                       "row_span",
                                       "dual_ascent",
                                       "exact_newton",
                                       "truncated_newton",
                                       "orthant_wise",
                                       "lasso_on_hessian",
                                       "lasso_on_columns",
                                       "lasso_on_products",
                                       "precise_columns",
                                       "resolved_factor",
                                       "certified_without_pass",
                                       "certified_by_hint",
                                       "certified_by_proposal",
                                       "certified_by_own_hessian",
                                       "certified_by_conjugate_gradients",
                                       "narrow_least_squares",
                                       "wide_least_squares",
                                       "reflected_least_squares",
                                       "digested_least_squares",
                                       "screened_least_squares",
                                       "iterated_least_squares",
                                       "blocked_least_squares",
                                       "unit_targets",
                                       "steep_ridge",
                                       "sheared_basis",
                                       "multiprecision",
                                       "whitened_scores"};

inline std::atomic<std::uint64_t> routes_taken{0};  // a bit a Route

inline void note(Route route) {
  const std::uint64_t bit = std::uint64_t{1} << static_cast<int>(route);
  if (!(routes_taken.load(std::memory_order_relaxed) & bit)) routes_taken |= bit;
}

}  // namespace vorofit
