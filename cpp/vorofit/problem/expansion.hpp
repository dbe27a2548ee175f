#pragma once

#include "vorofit/matrix/polynomial.hpp"

namespace vorofit {

// The linear map M from coefficients of a basis to those of the user's monomials. The last row of
// both is the constant. It cancels heavily far from the origin, hence the double-double arithmetic.
class Expansion {
 public:
  Expansion(Index variables, const Transform& basis, const Vector& origin = {})
      : entries_(PolynomialBasis(variables, basis).expansion(origin)) {}
  explicit Expansion(const Table& matrix) {
    for (Index term = 0; term < matrix.cols(); ++term) {
      for (Index monomial = 0; monomial < matrix.rows(); ++monomial) {
        if (const double value = matrix(monomial, term); value != 0)
          entries_.push_back({monomial, term, {value, 0}});
      }
    }
  }

  PreciseTable to_user(const PreciseTable& theta) const {
    return apply(theta, &Entry::term, &Entry::monomial);
  }

  // M theta without the constant, times the scales: what a ridge and the minimum norm measure.
  PreciseTable penalised(const PreciseTable& theta) const {
    PreciseTable result = to_user(theta);
    result.high.bottomRows(1).setZero();
    result.low.bottomRows(1).setZero();
    return scaled(std::move(result));
  }

  // ridge * M'M theta, with that same map as M.
  PreciseTable ridge_gradient(double ridge, const PreciseTable& theta) const {
    return apply(scaled(penalised(theta)), &Entry::monomial, &Entry::term, ridge);
  }

  // |M| errors: how far errors in the basis can move each of the user's coefficients.
  Vector spread(const Vector& errors) const {
    Vector result = Vector::Zero(errors.size());
    for (const Entry& entry : entries_)
      result[entry.monomial] += std::abs(entry.value.high) * errors[entry.term];
    return result;
  }

  // From columns of terms, less their means, to those of the monomials: terms = monomials M. One of
  // which only rounding is left is constant, and becomes 0.
  Table centred_monomials(Table terms) const {
    constexpr double kRoundingShare = 1e-13;
    const Index constant = terms.cols();
    Vector diagonal = Vector::Ones(constant), sizes = terms.colwise().norm();
    for (const Entry& entry : entries_) {
      if (entry.monomial == constant) continue;
      if (entry.monomial == entry.term) {
        diagonal[entry.term] = entry.value.high;
      } else {
        const double share = entry.value.high / diagonal[entry.monomial];
        terms.col(entry.term) -= share * terms.col(entry.monomial);
        sizes[entry.term] += std::abs(share) * sizes[entry.monomial];
      }
    }
    for (Index j = 0; j < constant; ++j) {
      if (terms.col(j).stableNorm() <= kRoundingShare * sizes[j]) terms.col(j).setZero();
    }
    return terms * diagonal.cwiseInverse().asDiagonal();
  }

  Vector scales = {};  // of the monomials; empty for ones

 private:
  using Entry = PolynomialBasis::Entry;

  PreciseTable scaled(PreciseTable table) const {
    for (Index k = 0; k < table.high.cols(); ++k) {
      for (Index j = 0; j < scales.size(); ++j) {
        const Precise value = table(j, k) * Precise{scales[j], 0};
        table.high(j, k) = value.high;
        table.low(j, k) = value.low;
      }
    }
    return table;
  }

  PreciseTable apply(const PreciseTable& input, Index Entry::* from, Index Entry::* to,
                     double factor = 1) const {
    PreciseTable result(Table::Zero(input.high.rows(), input.high.cols()));
    for (Index k = 0; k < input.high.cols(); ++k) {
      for (const Entry& entry : entries_) {
        if (input.high(entry.*from, k) != 0)
          result.add(entry.*to, k, entry.value * input(entry.*from, k) * Precise{factor, 0});
      }
      if (k % 16 == 15) poll_interrupt();
    }
    return result;
  }

  std::vector<Entry> entries_;
};

}  // namespace vorofit
