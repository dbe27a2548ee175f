// What the standard errors of an unpenalised fit rest on: the inverse of its Hessian, in the basis
// that the fit was computed in. Vectors and rows of roots have a block for each contrast, as in
// RootProducts.
#pragma once

#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/problem/problem.hpp"

namespace vorofit {

// F with F F' = H^-1.
struct InverseRoot {
  Table root;  // empty if there are dependences
  // Whether sums of squares of the raw columns keep nine digits once F is applied to them.
  bool is_plain = true;
  // For each unknown that others explain: that one, and then those others.
  std::vector<Indices> dependences = {};

  static InverseRoot of(const Cholesky& factor, const Cholesky::Multiply& multiply,
                        const Vector& norms, Index rows);
};

struct Information {
  Source terms;
  Transform basis;
  Predictor predictor;
  InverseRoot inverse;
  Vector losses;               // one a target; a classifier's is the first
  Table optimum = {};          // in the user's units, with a column a target or contrast
  double log_determinant = 0;  // of a classifier's H

  // The coefficients of a target, or of all contrasts, in the basis.
  Vector estimates(Index target) const;
};

// At the user's theta. The optimum is one Newton step from there.
Information logistic_information(const Problem& problem, const Table& theta, bool is_firth);

}  // namespace vorofit
