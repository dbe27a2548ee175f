#pragma once

#include "vorofit/matrix/double_double.hpp"
#include "vorofit/matrix/matrix.hpp"

namespace vorofit {

// A well-conditioned basis of the polynomials up to a degree: one term for each monomial but the
// constant, in scikit-learn's order. With u = (x - shift) * scale in [-1, 1], the term of
// x0^a x1^b is T_a(u0) T_b(u1), in Chebyshev polynomials. Without an intercept every term has to
// vanish at 0, so it is (x0 * scale0) T_(a-1)(u0) T_b(u1). At degree 1 the terms are the u.
class PolynomialBasis {
 public:
  PolynomialBasis(Index variables, const Transform& transform);

  Index size() const { return size_of(terms_); }

  // terms[t] for one register of rows, from the variables' registers; `Number` is Lanes or
  // PreciseLanes. `mapped` is scratch for one Number a variable.
  template <class Number, class Terms>
  void evaluate(Lines variables, Index at, Number* mapped, Terms&& terms) const;

  // One entry of the matrix that takes coefficients of terms to coefficients of monomials. In both,
  // the constant has the index size().
  struct Entry {
    Index monomial, term;
    Precise value;
  };
  std::vector<Entry> expansion() const;

 private:
  static constexpr Index kOne = -1, kNone = -2;
  // term = u * parent, or 2 u * parent - grandparent; with no parent, x * scale.
  struct Term {
    Index variable, parent, grandparent;
    Indices factors;  // the monomial's variables, sorted, with repeats
  };
  Index find(const Indices& factors) const;

  Vector shift_, scale_;
  std::vector<Term> terms_;
};

template <class Number, class Terms>
void PolynomialBasis::evaluate(Lines variables, Index at, Number* mapped, Terms&& terms) const {
  const auto difference = [](Lanes left, double right) {
    if constexpr (std::is_same_v<Number, Lanes>) {
      return left - right;
    } else {
      return exact_sum(left, broadcast(-right));
    }
  };
  const auto constant = [](double value) { return Number{broadcast(value)}; };
  const auto map = [&](Index variable, double shift) {
    const Number shifted = difference(load(variables[variable] + at), shift);
    return scale_[variable] == 1 ? shifted : shifted * constant(scale_[variable]);
  };
  for (Index variable = 0; variable < variables.count; ++variable) {
    mapped[variable] = map(variable, shift_[variable]);
    terms(variable) = terms_[variable].parent == kOne ? mapped[variable] : map(variable, 0);
  }
  for (Index t = variables.count; t < size(); ++t) {
    const Term& term = terms_[t];
    const Number product = mapped[term.variable] * terms(term.parent);
    if (term.grandparent == kNone) {
      terms(t) = product;
    } else {
      const Number before = term.grandparent == kOne ? constant(1) : terms(term.grandparent);
      terms(t) = product * constant(2) + -before;
    }
  }
}

// The terms of a basis at the rows of a dense array, computed a block at a time.
class PolynomialMatrix final : public Matrix {
 public:
  PolynomialMatrix(const View& variables, const Transform& transform)
      : PolynomialMatrix(variables, PolynomialBasis(variables.columns, transform)) {}

  Index block_rows(Index classes, Use use) const override;
  std::unique_ptr<Block> make_block(Index most_rows, Index classes, Use use) const override;

 private:
  PolynomialMatrix(const View& variables, PolynomialBasis basis);

  View variables_;
  PolynomialBasis basis_;
};

}  // namespace vorofit
