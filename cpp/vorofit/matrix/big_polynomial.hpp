#pragma once

#include "vorofit/matrix/big_float.hpp"
#include "vorofit/matrix/polynomial.hpp"

namespace vorofit {

// Polynomials in the user's own monomials. Here the constant comes first.
struct BigPolynomial {
  Index degree = 0;
  Indices linear = {};         // as in Transform
  Index length = 0;            // in digits, of its arithmetic
  BigTable coefficients = {};  // of each target
  auto fields() { return std::tie(degree, linear, length, coefficients); }

  bool empty() const { return coefficients.empty(); }
  PolynomialBasis monomials(Index variables) const {
    return {variables, monomial_basis(variables, degree, linear)};
  }
  // (rows, targets); throws NotFinite.
  Table values(const Matrix& variables) const;
  // The coefficients, with the constant last, in a basis with an intercept, and with no Elimination
  // or shear.
  Table rounded_in(const Transform& basis) const;
};

// The constant and the monomials at one row of X, all times `factor`.
BigVector big_monomials(const PolynomialBasis& monomials, const Vector& row, double factor,
                        Accumulator& sum);

}  // namespace vorofit
