#pragma once

#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// A few rows R that stand for all: |R v| = |W^(1/2) [B 1 Y] v| for every v, where B holds the terms
// of a basis and Y the targets less their centres. Like the R of a QR factorisation, it shows
// nearly dependent columns at their own scale. But it costs only a Gram matrix, and a further pass
// over the same rows if there are such columns.
struct Root {
  static constexpr const char* kName = "root";
  // The share by which |R v|^2 may be off, beyond what the rounding of its entries does.
  static constexpr double kError = 7e-8;
  Transform basis;
  Vector target_centres;
  auto fields() { return std::tie(basis, target_centres); }

  struct Result {
    Table rows;
    auto fields() { return std::tie(rows); }

    void merge(const Result& other);
    // To no more rows than columns.
    void compress();
  };
  Result over(const Rows& rows) const;
};

}  // namespace vorofit
