// Everything a solver learns about the data is a sum over rows. A Source computes such sums,
// wherever its rows are.
#pragma once

#include <atomic>

#include "vorofit/losses/losses.hpp"
#include "vorofit/matrix/matrix.hpp"

namespace vorofit {

// Below, X has a last column of ones, W holds the weights, and D_k the weighted second derivatives
// of class k. Rows of weight 0 count in no sum. Each says what it puts in Sums::tables.
enum class Sum {
  loss,              // no tables, and no gradient
  gradient,          // no tables
  survey,            // columns: X'w, (X^2)'w, and over a few rows, sums of log2|x| and of x != 0
  ranges,            // over a few rows, for X and then y: least, greatest, sum and count
  leja_points,       // basis.degree + 1 of them for each column of X, as a column
  diagonal,          // X'D_k 1 and (X^2)'D_k 1, a column a class
  shared_gram,       // X'DX, with one D for all classes (W for the squared loss)
  class_grams,       // X'D_k X, a table a class
  pair_grams,        // X' diag(w p_k p_l) X for (k, l) = (1, 0), (2, 0), (2, 1), ... side by side
  hessian_product,   // the gradient is X'DZ, for Z = X directions and that D; squared loss: Z'WZ
  precise_gradient,  // the low half of the squared loss's gradient, in double-double arithmetic
};

// A Gram matrix may keep row i with probability leverage_i * (sum over k of rates[k] * D_ik), and
// weigh it by the inverse. leverage_i = 1 + sum over j of inverse_squares[j] * x_ij^2.
struct Sampling {
  Vector rates;  // empty: all rows
  Vector inverse_squares;
};

struct Request {
  Sum sum = Sum::gradient;
  Loss loss = Loss::squared;
  Table theta;                 // (columns + 1, classes): the intercepts are the last row
  Index positive_class = -1;   // if not negative, labels are 1 for this class and 0 for the rest
  bool with_gradient = false;  // a Gram matrix of all rows also sums loss and gradient
  Table directions = {};
  Sampling sampling = {};
  Table theta_low = {};  // precise_gradient: the low half of theta ...
  Transform basis = {};  // ... and the basis, applied exactly to untransformed columns
};

// X'WX times `directions`.
inline Request gram_product(Table directions) {
  return {Sum::hessian_product, Loss::squared, Table::Zero(directions.rows(), 1), -1, false,
          std::move(directions)};
}

struct Sums {
  Vector losses;   // one a target; a classifier's is the first
  Vector weights;  // of each class, in a survey
  Table gradient;
  std::vector<Table> tables;  // Gram matrices fill their upper triangle

  void add(const Sums& other, Sum sum);
};

class Source {
 public:
  Source(Shape size, double latency) : shape(size), latency_cycles(latency) {}
  virtual ~Source() = default;

  virtual Sums sum(const Request& request) const = 0;

  // The results below read this source's data, and must not outlive it.
  virtual std::unique_ptr<Source> transformed(const Transform& transform) const = 0;
  // About one row in `step`; null where reading fewer rows would save nothing.
  virtual std::unique_ptr<Source> sampled(Index /*step*/) const { return nullptr; }

  const Shape shape;
  const double latency_cycles;  // what a sum costs beyond its arithmetic
};

}  // namespace vorofit
