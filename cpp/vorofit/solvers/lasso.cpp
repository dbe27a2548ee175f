#include "vorofit/solvers/lasso.hpp"

#include <cmath>

#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/threads/interrupt.hpp"

namespace vorofit {
namespace {

// Coordinate descent finds which entries are 0, and a linear solve settles the others, however
// ill-conditioned they are.
class Lasso {
 public:
  Lasso(Table hessian, Vector gradient, const Vector& start, const Vector& corners)
      : hessian_(std::move(hessian)), gradient_(std::move(gradient)), x_(start), corners_(corners) {}

  Vector solve() {
    double total = 0;
    for (int round = 0; round < 50; ++round) {
      // A few sweeps cost as much as one factorisation.
      const Index most_sweeps = static_cast<Index>(8) + x_.size() / 32;
      for (Index sweeps = 0; sweeps < most_sweeps; ++sweeps) {
        const double decrease = sweep();
        total += decrease;
        if (decrease > 1e-6 * total) continue;
        if (round > 0 && sweeps == 0) return x_;
        break;
      }
      total += settle_support();
      poll_interrupt();
    }
    return x_;
  }

 private:
  void move(Index entry, double to) {
    gradient_ += (to - x_[entry]) * hessian_.col(entry);
    x_[entry] = to;
  }

  double sweep() {
    double decrease = 0;
    for (Index entry = 0; entry < x_.size(); ++entry) {
      const double curvature = hessian_(entry, entry), corner = corners_[entry];
      const double pull = curvature * x_[entry] - gradient_[entry];
      const double excess = pull - std::clamp(pull, -corner, corner);
      if (excess != 0 && !(curvature > 1e-290)) continue;
      const double to = excess == 0 ? 0 : excess / curvature, change = to - x_[entry];
      if (change == 0) continue;
      decrease += curvature * change * change / 2;
      move(entry, to);
    }
    return decrease;
  }

  // Newton's step on the entries that are not 0, with any that would change sign stopped at 0.
  double settle_support() {
    Indices support;
    for (Index entry = 0; entry < x_.size(); ++entry) {
      if (x_[entry] != 0) support.push_back(entry);
    }
    if (support.empty()) return 0;
    const Table block = hessian_(support, support);
    const Vector from = x_(support);
    const Vector slopes = gradient_(support) + corners_(support).cwiseProduct(from.cwiseSign());
    Vector step = -slopes;
    Cholesky::of_semidefinite([&] { return block; }).solve(step);
    // The length at which each entry reaches 0; up to the first, the model only falls.
    const Vector crossings = (from.array() * step.array() < 0).select(-from.array() / step.array(), kInfinity);
    const double first_crossing = std::min(crossings.minCoeff(), 1.0);
    for (double length = 1;; length = length < 1e-2 ? first_crossing : std::max(length / 3, first_crossing)) {
      const Vector change = (crossings.array() <= length).select(-from, length * step);
      const double decrease = -change.dot(slopes + block * change / 2);
      if (decrease > 0) {
        for (Index at = 0; at < from.size(); ++at) move(support[at], from[at] + change[at]);
        return decrease;
      }
      if (!(length > first_crossing)) return 0;
    }
  }

  Table hessian_;
  Vector gradient_, x_;
  const Vector& corners_;
};

}  // namespace

Vector solve_lasso(Table hessian, Vector gradient, const Vector& start, const Vector& corners) {
  hessian.triangularView<Eigen::StrictlyLower>() = hessian.transpose();
  // Entries without a corner (intercepts) are eliminated first. That centres the columns, without
  // which coordinate descent crawls.
  struct Eliminated {
    Index entry;
    Vector multipliers;
    double offset;
  };
  std::vector<Eliminated> eliminated;
  const Vector diagonal = hessian.diagonal();
  Vector inner_start = start;
  for (Index entry = 0; entry < start.size(); ++entry) {
    if (corners[entry] > 0) continue;
    const double pivot = hessian(entry, entry);
    const double inverse = pivot > 1e-12 * diagonal[entry] && pivot > 1e-290 ? 1 / pivot : 0;
    const Vector column = hessian.col(entry);
    eliminated.push_back({entry, column * inverse, gradient[entry] * inverse});
    gradient -= eliminated.back().offset * column;
    hessian.noalias() -= column * eliminated.back().multipliers.transpose();
    hessian.row(entry).setZero();
    hessian.col(entry).setZero();
    gradient[entry] = inner_start[entry] = 0;
  }
  hessian.diagonal() = hessian.diagonal().cwiseMax(1e-15 * diagonal);
  Vector result = Lasso(std::move(hessian), std::move(gradient), inner_start, corners).solve();
  Vector change = result - inner_start;
  for (auto last = eliminated.rbegin(); last != eliminated.rend(); ++last) {
    change[last->entry] = -last->offset - last->multipliers.dot(change);
    result[last->entry] = start[last->entry] + change[last->entry];
  }
  return result;
}

}  // namespace vorofit
