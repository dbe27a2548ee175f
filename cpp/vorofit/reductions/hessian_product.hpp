#pragma once

#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// X'DZ for Z = X directions, and Z'DZ. Unlike a product with X'DX, these show a direction of very
// little curvature at its own scale.
struct HessianProduct {
  static constexpr const char* kName = "hessian product";
  Predictor predictor;
  // A direction is a column; under the weighting by pairs, a column for each class.
  Table directions;
  Weighting weighting = {};  // with one D
  bool with_inner = false;
  // If given, the directions and products have rows only for these columns and the intercept.
  Indices columns = {};
  auto fields() { return std::tie(predictor, directions, weighting, with_inner, columns); }

  struct Result {
    Table products;  // shaped like the directions
    Table inner;
    auto fields() { return std::tie(products, inner); }

    void merge(const Result& other) {
      products += other.products;
      inner += other.inner;
    }
  };
  Result over(const Rows& rows) const;
};

// X'WX times `directions`.
inline HessianProduct gram_product(Table directions, bool with_inner = false) {
  return {weights_alone(directions.rows() - 1), std::move(directions), {}, with_inner};
}

}  // namespace vorofit
