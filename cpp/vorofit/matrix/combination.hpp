#pragma once

#include "vorofit/matrix/matrix.hpp"

namespace vorofit {

// An Elimination as the linear map C from the first `size` products of a basis to its terms.
class Combination {
 public:
  struct Summand {
    Index product;  // or kOne
    Precise weight;
  };

  Combination(const Transform& basis, Index size);

  const std::vector<Summand>& summands(Index term) const { return summands_[term]; }

  // In place, for one register of rows; `Number` is Lanes or PreciseLanes.
  template <class Number, class Terms>
  void apply(Terms&& terms) const;
  template <class Terms>
  Lanes largest_product(Terms& products) const {
    Lanes largest{};
    for (const Index t : numeric_) largest = max(largest, abs(products(t)));
    return largest;
  }

  // Which far row each row of a register is, or -1.
  Lanes find_far_rows(Lines variables, Index at) const;
  // Calls write(term, lane, its value there) for those, but not for the linear variables' terms.
  template <class Write>
  void look_up(Lanes far_rows, const Write& write) const {
    for (Index lane = 0; lane < kLanes; ++lane) {
      if (far_rows[lane] < 0) continue;
      for (const Index t : numeric_)
        write(t, lane, far_terms_(t, static_cast<Index>(far_rows[lane])));
    }
  }

  // In these two, the constant has the last row.
  PreciseTable to_coefficients_of_products(const PreciseTable& of_terms) const;  // C' of_terms
  PreciseTable to_sums_of_terms(const PreciseTable& of_products) const;          // C of_products
  Vector spread(const Vector& errors) const;                                     // |C| errors

 private:
  PreciseTable multiply(const PreciseTable& input, bool is_transposed) const;

  std::vector<std::vector<Summand>> summands_;
  Indices numeric_;  // the terms but those of linear variables; so the other variables come first
  Table far_rows_, far_terms_;  // a column a far row
};

template <class Number, class Terms>
void Combination::apply(Terms&& terms) const {
  for (Index t = size_of(summands_) - 1; t >= 0; --t) {
    Number total{};
    for (const auto& [product, weight] : summands_[t]) {
      if constexpr (std::is_same_v<Number, Lanes>) {
        total = multiply_add(product == kOne ? broadcast(1) : terms(product),
                             broadcast(weight.high), total);
      } else {
        const Number factor{broadcast(weight.high), broadcast(weight.low)};
        total = normalised(total + (product == kOne ? factor : factor * terms(product)));
      }
    }
    terms(t) = total;
  }
}

}  // namespace vorofit
