// The only code that can say that an iterative fit has converged. It knows no solver.
#pragma once

#include "vorofit/curvature/model.hpp"

namespace vorofit {

// What a solver happens to have. It can save the certificate work, but cannot make it wrong.
struct Hint {
  const Hessian* hessian = nullptr;  // of any rows, and from any earlier point
  const Cholesky* factor = nullptr;
  View proposal = {};  // in their place: see proposed_bound.hpp. The point then needs only theta.
};

enum class Effort {
  quick,     // with the hint, or else from a sample of the rows
  fresh,     // from all rows, at this point
  thorough,  // and on all entries in use
};

struct Certificate {
  double gap = kInfinity;  // at least (f - f*) / f*, for the coefficients that the user gets
  bool is_met = false;
  // For an unpenalised fit: whether it found positive probabilities that fit the labels' sums on
  // every column. Then only the directions without curvature can separate the classes.
  bool covers_all_columns = false;
  // Those, with a column a class each.
  Table flat_directions = {};
};

Certificate certify(const Problem& problem, const Point& point, Hint hint, Effort effort,
                    double tolerance);

// For a point that no solver brought near the minimum, from one that has its certificate.
Certificate certify_against(const Problem& problem, const Table& theta, const Point& best,
                            const Certificate& of_best, double tolerance);

// For a lasso on the squared loss, at a point within `excess` of the minimum on some of the
// columns, where the loss has these slopes. If no other column's margin is negative, that minimum
// is the whole problem's.
Vector screening_margins(const Problem& problem, const Vector& slopes, double excess);

// About the gap that a certificate without a hint would prove, at the cost of no pass.
class Forecast {
 public:
  explicit Forecast(const Problem& problem);
  double operator()(const Point& point) const;

 private:
  const Problem& problem_;
  Vector weights_;  // of the squared slopes; 0 for the entries that are corrected exactly
};

// The entries of as many of the largest columns as can be factored: all of them, or in about
// `cycles`.
Indices most_entries(const Problem& problem, const Point& point, double cycles);

}  // namespace vorofit
