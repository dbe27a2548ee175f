#pragma once

#include "vorofit/reductions/root.hpp"
#include "vorofit/reductions/target_sums.hpp"
#include "vorofit/solvers/least_squares/narrow.hpp"

namespace vorofit {

// The Root of some rows, with its basis: all that any least-squares fit of them needs, whatever its
// penalty, and for any degree up to the basis's own.
class Digest {
 public:
  Digest(Basis chosen, Root::Result root);
  static Digest of(const Source& source, const LeastSquaresObjective& objective);
  // Whether so many fits, in so many folds, are quicker this way than on the rows.
  static bool pays(const Source& source, const LeastSquaresObjective& objective, Index folds,
                   Index fits);

  const Basis& chosen() const { return chosen_; }
  Index width() const { return ones_ + 1; }  // the terms and the constant
  TargetSums::Result target_sums() const;
  Vector deviations() const;  // of the monomials; 1 for a constant one
  // A theta on the first of the terms, with zeros for the others.
  Table padded(const Table& theta) const;
  // The weighted squares of the residuals of such a theta, for each target.
  Vector errors(const Table& theta) const;
  // The norm of what such changes of theta add to the fitted values.
  double reach(const Table& changes) const;
  std::unique_ptr<Terms> terms(const LeastSquaresObjective& objective) const;
  LeastSquaresObjective settled(LeastSquaresObjective objective) const;

  // The terms and then the targets, with their means apart if `centres`.
  struct Columns {
    Table table;
    Vector means;
  };
  Columns columns(bool centres) const;

 private:
  Basis chosen_;
  Table root_;
  Index ones_;  // that column's position
};

}  // namespace vorofit
