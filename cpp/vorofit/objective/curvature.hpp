// Models of the Hessian that can be solved with, from the cheapest to the exact one.
#pragma once

#include "vorofit/objective/objective.hpp"

namespace vorofit {

enum class Level {
  diagonal,   // of the centred columns
  low_rank,   // that and a few dense directions, for all classes
  shared,     // one matrix for all classes
  per_class,  // a matrix for each class
  full,
};

class CurvatureModel {
 public:
  virtual ~CurvatureModel() = default;
  // gradient <- H^-1 gradient. Only the diagonal model takes `free`: 0 where theta is held, else 1.
  virtual void solve(Table& gradient, const Table& free) const = 0;

  // Whether the model may hide a large decrease: rounding can swamp a direction of almost no
  // curvature, and an outlier can swamp its column.
  bool may_mislead = false;
  // Whether Objective::least_curvatures raised some entry, which understates the decrease too.
  std::atomic<bool> is_damped = false;
};

// Softmax ignores a shift common to all classes, and a ridge wants none.
inline void remove_common_shift(Table& theta) {
  if (theta.cols() > 1) theta.colwise() -= theta.rowwise().mean().eval();
}

// Whether that changed anything.
inline bool raise_diagonal(Table& matrix, const Vector& floors) {
  const bool is_below = (matrix.diagonal().array() < floors.array()).any();
  matrix.diagonal() = matrix.diagonal().cwiseMax(floors);
  return is_below;
}

std::unique_ptr<CurvatureModel> build_model(const Objective& objective, const Point& point,
                                            Level level, double sample_rows);

struct ModelCost {
  double build_cycles, solve_cycles, bytes;
};
ModelCost model_cost(const Objective& objective, Level level, double sample_rows);

// The Hessian of the smooth part, from the tables of Objective::full_gram().
class Hessian {
 public:
  Hessian(const Objective& objective, Table grams);

  // The rows and columns for some entries of theta, given in increasing order of j + k * width.
  // Only the upper triangle is set.
  Table restricted(const Indices& entries) const;
  // Shaped like theta, without the penalty.
  Table diagonal() const;
  // The entries of theta that can move, but for softmax those of the class with the most curvature:
  // holding it fixed removes the freedom of a common shift.
  Indices free_entries() const;

 private:
  const Objective& objective_;
  Table within_, between_;  // the blocks (k, k), and minus the blocks (k, l)
};

}  // namespace vorofit
