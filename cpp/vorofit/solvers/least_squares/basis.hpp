#pragma once

#include "vorofit/reductions/extent.hpp"
#include "vorofit/solvers/least_squares/fit.hpp"

namespace vorofit {

// Shifted columns, or Newton's basis of a polynomial. Any gives the same answer; a good one only
// saves work.
struct Basis {
  Transform basis;
  Vector target_centres;
  Vector usual_sizes;     // of the variables
  Vector old_sizes = {};  // of the terms on usual rows, before an Elimination combines them
  Table sample = {};      // of a polynomial's variables
  Index sure_terms = std::numeric_limits<int>::max();  // as an Elimination found
  auto fields() {
    return std::tie(basis, target_centres, usual_sizes, old_sizes, sample, sure_terms);
  }
};
Basis choose_basis(const Source& source, const LeastSquaresObjective& objective);
// The same in two steps: the reduction, and what follows from its result.
Extent extent_for(const LeastSquaresObjective& objective);
Basis choose_basis(const Extent::Result& extent, const LeastSquaresObjective& objective,
                   bool may_shear = true);

// That basis with its shifts at these points, which have a column a variable.
Transform newtons_basis(const Table& points, Transform basis);

// A ridge keeps a fit from following noise only where it is this much above it.
constexpr double kRidgeNoiseMargin = 1e5;

// The norm of the noise in each term and in the constant, given their norms.
Vector term_noises(const Basis& chosen, const LeastSquaresObjective& objective, const Vector& norms,
                   double total_weight);

}  // namespace vorofit
