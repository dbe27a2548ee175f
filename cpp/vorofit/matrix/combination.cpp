#include "vorofit/matrix/combination.hpp"

#include <algorithm>

namespace vorofit {

Combination::Combination(const Transform& basis, Index size)
    : summands_(size),
      far_rows_(basis.elimination.rows.transpose()),
      far_terms_(basis.elimination.terms.leftCols(size).transpose()) {
  const Indices& pivots = basis.elimination.pivots;
  for (Index t = 0; t < size; ++t) {
    for (Index i = 0; i < size_of(pivots) && pivots[i] <= t; ++i) {
      if (const Precise weight = basis.elimination.weights(i, t); weight.high != 0)
        summands_[t].push_back({pivots[i], weight});
    }
    if (!std::binary_search(pivots.begin(), pivots.end(), t)) summands_[t].push_back({t, {1, 0}});
    if (!std::binary_search(basis.linear.begin(), basis.linear.end(), t)) numeric_.push_back(t);
  }
}

Lanes Combination::find_far_rows(Lines variables, Index at) const {
  Lanes found = broadcast(-1);
  for (Index row = 0; row < far_rows_.cols(); ++row) {
    Lanes distance{};
    for (const Index j : numeric_) {
      if (j >= far_rows_.rows()) break;
      distance += abs(load(variables[j] + at) - far_rows_(j, row));
    }
    found = distance == 0 ? broadcast(static_cast<double>(row)) : found;
  }
  return found;
}

PreciseTable Combination::to_coefficients_of_products(const PreciseTable& of_terms) const {
  return multiply(of_terms, true);
}

PreciseTable Combination::to_sums_of_terms(const PreciseTable& of_products) const {
  return multiply(of_products, false);
}

PreciseTable Combination::multiply(const PreciseTable& input, bool is_transposed) const {
  const Index constant = size_of(summands_);
  PreciseTable result(Table::Zero(constant + 1, input.high.cols()));
  for (Index k = 0; k < input.high.cols(); ++k) {
    result.add(constant, k, input(constant, k));
    for (Index t = 0; t < constant; ++t) {
      for (const auto& [product, weight] : summands_[t]) {
        const Index row = product == kOne ? constant : product;
        result.add(is_transposed ? row : t, k, weight * input(is_transposed ? t : row, k));
      }
    }
    poll_interrupt();
  }
  return result;
}

Vector Combination::spread(const Vector& errors) const {
  return Vector::NullaryExpr(errors.size(), [&](Index t) {
    double total = 0;
    for (const auto& [product, weight] : summands_[t])
      total += product == kOne ? 0 : std::abs(weight.high) * errors[product];
    return total;
  });
}

}  // namespace vorofit
