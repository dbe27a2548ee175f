#include "vorofit/solvers/lasso.hpp"

#include <cmath>

#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/matrix/kernels.hpp"
#include "vorofit/threads/interrupt.hpp"

namespace vorofit {
namespace {

// Coordinate descent finds which entries are 0, and a linear solve settles the others, however
// ill-conditioned they are.
class Lasso {
 public:
  Lasso(Table hessian, Vector gradient, const Vector& start, const Vector& corners)
      : hessian_(std::move(hessian)),
        gradient_(std::move(gradient)),
        x_(start),
        corners_(corners) {}

  Vector solve() {
    double total = 0;
    for (int round = 0; round < 50; ++round) {
      // A few sweeps cost as much as one factorisation.
      const Index most_sweeps = 8 + x_.size() / 32;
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

  // Newton's steps on the entries that are not 0. One that reaches 0 is held there, and the rest go
  // on, so this ends at the minimum for the signs that remain even if the Hessian is singular.
  double settle_support() {
    Indices support;
    for (Index entry = 0; entry < x_.size(); ++entry) {
      if (x_[entry] != 0) support.push_back(entry);
    }
    if (support.empty()) return 0;
    Cholesky factor = Cholesky::of_semidefinite([&] { return Table(hessian_(support, support)); });
    Vector x = x_(support),
           slopes = gradient_(support) + corners_(support).cwiseProduct(x.cwiseSign());
    double decrease = 0;
    for (double length = 0; length < 1;) {
      Vector step = -slopes;
      factor.solve(step);
      const Vector crossings =
          (x.array() * step.array() < 0).select(-x.array() / step.array(), kInfinity);
      length = std::min(crossings.minCoeff(), 1.0);
      decrease -= length * (1 - length / 2) * slopes.dot(step);
      x = (crossings.array() <= length).select(0, x + length * step);
      slopes *= 1 - length;
      for (Index at = 0; at < x.size() && length < 1; ++at) {
        if (crossings[at] <= length) factor.remove(at);
      }
      poll_interrupt();
    }
    for (Index at = 0; at < x.size(); ++at) move(support[at], x[at]);
    return decrease;
  }

  Table hessian_;
  Vector gradient_, x_;
  const Vector& corners_;
};

}  // namespace

Vector solve_lasso(Table hessian, Vector gradient, const Vector& start, const Vector& corners) {
  mirror_upper(columns_of(hessian));
  // Entries without a corner (intercepts) are eliminated first. That centres the columns, without
  // which coordinate descent crawls.
  struct Eliminated {
    Index entry;
    Vector multipliers;
    double offset;
  };
  std::vector<Eliminated> eliminated;
  hessian.diagonal() *= 1 + 5e-14;  // or rounding could leave what remains indefinite
  Vector inner_start = start;
  for (Index entry = 0; entry < start.size(); ++entry) {
    if (corners[entry] > 0) continue;
    const double pivot = hessian(entry, entry);
    const double inverse = pivot > 1e-290 ? 1 / pivot : 0;
    const Vector column = hessian.col(entry);
    eliminated.push_back({entry, column * inverse, gradient[entry] * inverse});
    gradient -= eliminated.back().offset * column;
    hessian.noalias() -= column * eliminated.back().multipliers.transpose();
    hessian.row(entry).setZero();
    hessian.col(entry).setZero();
    gradient[entry] = inner_start[entry] = 0;
  }
  Vector result = Lasso(std::move(hessian), std::move(gradient), inner_start, corners).solve();
  Vector change = result - inner_start;
  for (auto last = eliminated.rbegin(); last != eliminated.rend(); ++last) {
    change[last->entry] = -last->offset - last->multipliers.dot(change);
    result[last->entry] = start[last->entry] + change[last->entry];
  }
  return result;
}

}  // namespace vorofit
