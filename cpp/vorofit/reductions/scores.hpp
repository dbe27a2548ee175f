// Sums of the rows' scores s: the gradients of their weighted losses, with a block shaped like a
// column of theta for each contrast. F is a root of the inverse Hessian, as in RootProducts.
#pragma once

#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// The sum of s s', each residual over (1 - its row's leverage)^power.
struct ScoreSquares {
  static constexpr const char* kName = "score squares";
  Predictor predictor;
  Table root;  // F; needed for a power above 0, and to whiten
  double power = 0;
  bool has_repeats = false;  // a sample weight counts so many rows, each with its own score
  bool whitens = false;      // sums F's in place of s, which keeps nearly dependent columns apart
  auto fields() { return std::tie(predictor, root, power, has_repeats, whitens); }

  struct Result {
    Table squares;
    Index rows = 0;
    Index decisive_row = -1;  // the first whose leverage cannot be told from 1
    auto fields() { return std::tie(squares, rows, decisive_row); }

    void merge(const Result& other) {
      squares += other.squares;
      if (decisive_row < 0 && other.decisive_row >= 0) decisive_row = rows + other.decisive_row;
      rows += other.rows;
    }
  };
  Result over(const Rows& rows) const;
};

// The sum of s over each of `count` groups from `first` on.
struct GroupScores {
  static constexpr const char* kName = "group scores";
  Predictor predictor;
  Index first = 0, count = 0;
  auto fields() { return std::tie(predictor, first, count); }

  struct Result {
    Indices groups;  // those that have weight here, less `first`
    Table sums;      // a column for each of them
    auto fields() { return std::tie(groups, sums); }

    void merge(const Result& other);
  };
  Result over(const Rows& rows) const;
};

// The gradient of -log det(X'DX) / 2 for the logistic loss: X'(h (p - 1/2)), with the leverages h.
struct JeffreysGradient {
  static constexpr const char* kName = "jeffreys gradient";
  Predictor predictor;
  Table root;
  auto fields() { return std::tie(predictor, root); }

  struct Result {
    Table gradient;
    auto fields() { return std::tie(gradient); }

    void merge(const Result& other) { gradient += other.gradient; }
  };
  Result over(const Rows& rows) const;
};

}  // namespace vorofit
