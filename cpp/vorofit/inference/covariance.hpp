// What follows from estimates and their covariance. That is kept as a root, in the basis of the
// fit: the covariance of raw powers would cancel every digit of an interval.
#pragma once

#include "vorofit/matrix/matrix.hpp"

namespace vorofit {

struct Covariance {
  Index variables;
  Transform basis;
  Index contrasts;
  Vector estimates;              // a block for each contrast, with its constant last
  Eigen::Ref<const Table> root;  // with as many rows

  // These two are of the user's coefficients.
  Vector standard_errors() const;
  Table matrix() const;

  // Wald's statistic for all estimates but a multiple of `constant`, which is a block that gives
  // every row the score 1, or is empty. NaN if their covariance is singular.
  double wald_statistic(const Vector& constant) const;

  // A column for each of the rows: its score, then that score's standard error. With several
  // contrasts, those two for the logit of each class's probability, by the delta method.
  Table of_scores(const Matrix& rows) const;

 private:
  Index width() const { return estimates.size() / contrasts; }
  template <class Visit>
  void for_each_user_batch(const Visit& visit) const;
};

}  // namespace vorofit
