#pragma once

#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/problem/problem.hpp"

namespace vorofit {

// The rows from which a Hessian is summed, and the factor that makes them stand for all.
struct HessianRows {
  Source source;
  double factor;

  static HessianRows of(const Problem& problem) { return {problem.source, problem.factor}; }
  // About `count` local rows for each of `samples` (1, or one a class), drawn by curvature times
  // leverage, which keeps rare columns and classes.
  static std::vector<HessianRows> drawn(const Problem& problem, const Point& point, double count,
                                        Index samples = 1);
};

// X'DX + ridge on some entries of theta, with what it takes to multiply by it again through X.
class Hessian {
 public:
  // The true Hessian of the smooth part. `entries` are j + k * width, increasing. Where softmax is
  // free to shift a row of theta, the entry of one class is left out.
  Hessian(const Problem& problem, HessianRows rows, const Point& point, Indices entries,
          double softening = 0);
  // On one column of theta, from the Gram matrix of a weighting with one D.
  Hessian(const Problem& problem, HessianRows rows, const Point& point, Weighting weighting,
          Table gram);

  // Of the first constructor.
  static double cycles(const Problem& problem, const Point& point, const Indices& entries,
                       double rows);

  // Raises each diagonal entry to its floor; these are shaped like theta.
  void raise_diagonal(const Table& floors);
  bool is_raised() const { return raised_.size() > 0; }

  // On the entries at these positions, which increase.
  Hessian restricted(const Indices& positions) const;
  // Takes a pass.
  Cholesky::Products multiply(const Table& directions) const;
  Cholesky resolved_factor() const;
  // H^-1 gradient on the entries, and 0 elsewhere.
  Table solve(const Cholesky& factor, const Table& gradient) const;
  // Shaped like theta, and 0 off the entries.
  Table as_step(const Vector& on_entries) const;

  const Table& matrix() const { return matrix_; }  // its upper triangle
  const Indices& entries() const { return entries_; }
  const HessianRows& rows() const { return rows_; }
  const Predictor& anchor() const { return anchor_; }
  // Whether steps have their common shift removed, so that the ridge is ridge * (I - 11' / K).
  bool removes_common_shift() const { return removes_common_shift_; }

 private:
  Hessian(const Hessian& whole, const Indices& positions);
  bool has_come_along(const Point& point) const;
  void sum_by_grams(const Point& point, const Indices& columns);
  void sum_by_entries(const Point& point);
  void leave_out_reference(const Vector& class_curvatures);
  void add_ridge();

  const Problem& problem_;
  const HessianRows rows_;
  const Predictor anchor_;
  const Weighting weighting_;
  const bool removes_common_shift_;
  Indices entries_;
  Table matrix_;
  Vector raised_;
};

}  // namespace vorofit
