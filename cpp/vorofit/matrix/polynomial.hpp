#pragma once

#include <optional>

#include "vorofit/matrix/combination.hpp"
#include "vorofit/matrix/stored_rows.hpp"

namespace vorofit {

// Newton's basis of the polynomials up to a degree: one term for each monomial but the constant, in
// scikit-learn's order. The term of x0^a x1^b is N_a(x0) N_b(x1), where N_a is the product of the
// first a factors (x - shift) * scale of its variable; factor k of variable v is entry
// v + k * variables of the transform. Without an intercept every term has to vanish at 0, so it is
// (x0 * scale) N_(a-1)(x0) N_b(x1). At degree 1 the terms are the shifted and scaled columns. The
// transform's Elimination, if there is one, then combines these products.
//
// With a shear S, the variables are u = x - S (x - c) in place of x, where c has the first shifts.
class PolynomialBasis {
 public:
  PolynomialBasis(Index variables, const Transform& transform);

  Index size() const { return size_of(terms_); }
  // A term's variables, sorted and with repeats; the term without the last; and the reverse.
  const Indices& factors(Index t) const { return terms_[t].monomial; }
  Index parent(Index t) const { return terms_[t].parent; }
  Index find(const Indices& monomial) const;

  // terms(t) for one register of rows.
  template <class Terms>
  VOROFIT_INLINE void evaluate(Lines variables, Index at, Terms&& terms) const {
    if (shear_.rows() > 0) {
      for (Index t = 0; t < size(); ++t) evaluate_product<Lanes>(t, variables, at, terms);
    } else {
      for (Index t = 0, end = size(); t < end; ++t)
        evaluate_product<Lanes, false>(t, variables, at, terms);
    }
    if (combination_) combine(variables, at, terms);
  }
  // One of the products, after its parent; `Number` is Lanes or PreciseLanes.
  template <class Number, bool kMayBeSheared = true, class Terms>
  VOROFIT_INLINE void evaluate_product(Index t, Lines variables, Index at, Terms& terms) const;
  // A row of products for each of these rows.
  PreciseTable products_at(const Table& rows) const;
  // From the products to the terms; none if they are the same.
  const std::optional<Combination>& combination() const { return combination_; }
  // All but the terms that are a multiple of a variable that no other term has.
  Indices full_terms() const;

  // For each term, the sum over its factors of their variables' values.
  Vector sum_over_factors(const Vector& by_variable) const;

  // One entry of the matrix that takes coefficients of terms to coefficients of monomials. In both,
  // the constant has the index size().
  struct Entry {
    Index monomial, term;
    Precise value;
  };
  // With an origin, the monomials are those of x - origin.
  std::vector<Entry> expansion(const Vector& origin = {}) const;

 private:
  // parent * (x - shift) * scale. Scales are powers of two, so they do not round. The first term of
  // a sheared variable is the x of its later factors.
  struct Term {
    Index variable, parent;
    double shift, scale;
    Index next_factor;  // of the same variable
    Indices monomial;   // its variables, sorted, with repeats
  };
  PreciseLanes sheared(Index variable, Lines variables, Index at) const;  // its first term
  std::vector<Entry> expansion_of_products(const Vector& origin) const;
  std::vector<PreciseLanes> precise_products(Lines variables, Index at) const;
  template <class Terms>
  void combine(Lines variables, Index at, Terms& terms) const;

  std::vector<Term> terms_;
  Table shear_;
  std::vector<char> is_sheared_;  // by variable
  std::optional<Combination> combination_;
  bool has_intercept_;
};

template <class Number, bool kMayBeSheared, class Terms>
void PolynomialBasis::evaluate_product(Index t, Lines variables, Index at, Terms& terms) const {
  const Term& term = terms_[t];
  const Lanes x = load(variables[term.variable] + at);
  const bool is_sheared = kMayBeSheared && is_sheared_[term.variable];
  Number factor;
  if constexpr (std::is_same_v<Number, Lanes>) {
    if (is_sheared && term.parent == kOne) return void(terms(t) = sheared(t, variables, at).high);
    factor = ((is_sheared ? terms(term.variable) : x) - term.shift) * term.scale;
  } else {
    if (is_sheared && term.parent == kOne) return void(terms(t) = sheared(t, variables, at));
    const PreciseLanes difference =
        is_sheared ? normalised(terms(term.variable) + PreciseLanes{broadcast(-term.shift)})
                   : exact_sum(x, broadcast(-term.shift));
    factor = {difference.high * term.scale, difference.low * term.scale};
  }
  terms(t) = term.parent == kOne ? factor : factor * terms(term.parent);
}

template <class Terms>
void PolynomialBasis::combine(Lines variables, Index at, Terms& terms) const {
  const Lanes largest = combination_->largest_product(terms);
  combination_->apply<Lanes>(terms);
  if (greatest_of(largest) <= kUsualTerm) return;
  // Far from the usual rows, the products cancel.
  const Lanes far_rows = combination_->find_far_rows(variables, at);
  combination_->look_up(far_rows,
                        [&](Index t, Index lane, double value) { terms(t)[lane] = value; });
  const Lanes of_others = far_rows < 0 ? largest : Lanes{};
  if (greatest_of(of_others) <= kUsualTerm) return;
  std::vector<PreciseLanes> precise = precise_products(variables, at);
  combination_->apply<PreciseLanes>([&](Index t) -> PreciseLanes& { return precise[t]; });
  for (Index t = 0; t < size(); ++t) terms(t) = of_others > kUsualTerm ? precise[t].high : terms(t);
}

// The one whose terms are the monomials themselves, which may overflow.
inline Transform monomial_basis(Index variables, Index degree, const Indices& linear) {
  return {{},    Vector::Zero(variables * degree), Vector::Ones(variables * degree), degree, true,
          linear};
}

// The terms of a basis at the rows of a matrix, computed a block at a time.
class PolynomialMatrix final : public Matrix {
 public:
  PolynomialMatrix(const Matrix& variables, const Transform& transform)
      : PolynomialMatrix(StoredRows(variables), variables.shape.rows,
                         PolynomialBasis(variables.shape.columns, transform)) {}

  Index block_rows(Index classes, Use use) const override;
  std::unique_ptr<Block> make_block(Index most_rows, Index classes, Use use) const override;

 private:
  PolynomialMatrix(const StoredRows& variables, Index rows, PolynomialBasis basis);

  StoredRows variables_;
  PolynomialBasis basis_;
};

}  // namespace vorofit
