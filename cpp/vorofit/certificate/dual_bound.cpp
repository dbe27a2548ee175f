#include "vorofit/certificate/dual_bound.hpp"

#include <cmath>

#include "vorofit/matrix/conjugate_gradients.hpp"
#include "vorofit/reductions/moments.hpp"
#include "vorofit/reductions/precise_columns.hpp"
#include "vorofit/routes.hpp"

namespace vorofit {

namespace {

// No probability may lose more than this share of itself. The rest is room for the correction that
// rounding leaves undone.
constexpr double kLargestLoss = 0.5;
constexpr double kLargestLeftoverShare = 0.1, kLargestUnusedShare = 0.1;

constexpr double kLeastSpreadShare = 1e-10;  // of a mean square: the level is then that of rounding

constexpr int kMostRefinements = 8;

// Double-double sums have no rounding to speak of, unless the entries themselves were rounded.
void discount_precise(const Problem& problem, const Point& point, Vector& roundings) {
  if (point.precise.empty() || problem.data_error > 0) return;
  roundings(point.precise) *= kEpsilon;
  roundings.tail(1) *= kEpsilon;
}

}  // namespace

double score_rounding(const Problem& problem, const Point& point) {
  Vector terms =
      problem.columns->mean_squares.cwiseSqrt().cwiseProduct(largest_in_rows(point.theta));
  discount_precise(problem, point, terms);
  // A target, which is about 1, is rounded as well.
  if (problem.loss == Loss::squared)
    return 2 * kEpsilon * (terms.sum() + 1) * std::sqrt(problem.total_weight());
  return 2 * kEpsilon * terms.sum() * std::sqrt(point.loss);
}

DualBound::DualBound(const Problem& problem, const Point& point, const Hessian& hessian,
                     const Cholesky& factor, bool moves_all)
    : problem_(problem), point_(point), hessian_(hessian), factor_(factor) {
  assign_roles();
  // A row's curvature is at most its weight. In a classifier, that and its squared residual are at
  // most its loss.
  const Columns& columns = *problem.columns;
  const Vector norms = columns.mean_squares.cwiseSqrt();
  const Vector sizes =
      columns.maxima.size() > 0 ? columns.maxima : Vector(4 * norms.cwiseMax(columns.usual_sizes));
  reaches_ = std::sqrt(problem.total_weight()) * norms;
  if (problem.loss != Loss::squared) reaches_ = reaches_.cwiseMin(std::sqrt(point.loss) * sizes);
  noises_ = 2 * kEpsilon * std::sqrt(point.loss) * reaches_;
  discount_precise(problem, point, noises_);
  noises_ +=
      4 * kEpsilon *
      (problem.penalty.lasso + problem.penalty.ridge.cwiseProduct(largest_in_rows(point.theta)));
  gradient_noise_ = estimate_gradient_noise();

  if (moves_all) {
    const Penalty& penalty = problem.penalty;
    const Table curvatures = problem.moments(point).squares.colwise() + penalty.ridge;
    in_use_ = inverses_ = Table::Zero(problem.width(), problem.lines);
    for (Index entry = 0; entry < in_use_.size(); ++entry) {
      const Index j = entry % problem.width();
      in_use_(entry) = j < penalty.rows() && (penalty.lasso[j] == 0 || point.theta(entry) != 0);
      if (roles_[entry] == outside)
        inverses_(entry) = in_use_(entry) * inverse_or_zero(curvatures(entry));
    }
  }
  const Table pull = wanted_slopes(Table::Zero(problem.width(), problem.lines)) - point.gradient;
  step_ = solve(pull);
  step_norm_ = moves_all ? std::sqrt(std::abs(pull.cwiseProduct(step_).sum())) : newton_norm(pull);
}

Table DualBound::solve(const Table& pull) const {
  if (in_use_.size() == 0) return hessian_.solve(factor_, pull);
  const Index width = problem_.width(), lines = problem_.lines;

  // Along dependent columns the pull is noise, and the residual rises again once that is all.
  Vector best = Vector::Zero(pull.size());
  double least = 1;
  Index products = 0;
  conjugate_gradients(
      pull.cwiseProduct(in_use_).reshaped(),
      [&](const Vector& direction) -> Vector {
        return problem_.hessian_times(hessian_.anchor(), direction.reshaped(width, lines))
            .cwiseProduct(in_use_)
            .reshaped();
      },
      [&](const Vector& residual) -> Vector {
        const Table slopes = residual.reshaped(width, lines);
        Table step = hessian_.solve(factor_, slopes) + slopes.cwiseProduct(inverses_);
        if (hessian_.removes_common_shift()) remove_common_shift(step);
        return step.reshaped();
      },
      [&](const Vector& so_far, double left) {
        if (left < least) std::tie(best, least) = std::tie(so_far, left);
        return left <= kSolvedResidual || ++products >= kMostProducts;
      });
  return best.reshaped(width, lines);
}

void DualBound::assign_roles() {
  const Index width = problem_.width(), lines = problem_.lines;
  const Indices& entries = hessian_.entries();
  roles_.assign(width * lines, outside);
  for (const Index entry : entries) roles_[entry] = corrected;
  // Only all rows, as they are now, can show that columns are dependent.
  const bool is_proof = factor_.is_resolved() && !hessian_.rows().source.is_sample() &&
                        (problem_.loss == Loss::squared || hessian_.anchor().theta == point_.theta);
  for (const Index at : factor_.held()) roles_[entries[at]] = is_proof ? dependent : outside;
  // A row of v adds up to 0, so the class that the Hessian leaves out follows the others.
  for (Index j = 0; j < width && lines > 1; ++j) {
    Index counts[3] = {};
    for (Index k = 0; k < lines; ++k) ++counts[roles_[j + k * width]];
    for (Index k = 0; k < lines && counts[outside] == 1 && problem_.penalty.lasso[j] == 0; ++k) {
      Role& role = roles_[j + k * width];
      if (role == outside) role = counts[dependent] > 0 ? dependent : corrected;
    }
  }
}

Table DualBound::wanted_slopes(const Table& step) const {
  Table change = step;
  if (hessian_.removes_common_shift()) change.colwise() -= point_.theta.rowwise().mean();
  return -(problem_.penalty.ridge.asDiagonal() * change +
           problem_.penalty.lasso.asDiagonal() * point_.theta.cwiseSign());
}

// The root of slopes' H^-1 slopes.
double DualBound::newton_norm(const Table& slopes) const {
  Vector on_entries = slopes.reshaped()(hessian_.entries());
  factor_.multiply_by_inverse_root_transposed(on_entries);
  return on_entries.norm();
}

// The signs of the errors are unknown, and their sizes are far above the usual, so any signs do.
double DualBound::estimate_gradient_noise() const {
  const Indices& entries = hessian_.entries();
  Vector errors = 4 * hashed_vector(size_of(entries));
  for (Index at = 0; at < errors.size(); ++at)
    errors[at] *= noises_[entries[at] % problem_.width()];
  factor_.multiply_by_inverse_root_transposed(errors);
  return errors.norm();
}

// At least the most by which `change` moves one score of a row against another.
double DualBound::largest_move(const Table& change) const {
  const Vector& maxima = problem_.columns->maxima;
  if (problem_.lines == 1) return maxima.dot(change.col(0).cwiseAbs());
  return maxima.dot(change.rowwise().maxCoeff() - change.rowwise().minCoeff());
}

// The divergence and the corrected entries' terms. A further step of norm `leftover` would complete
// the tilt; its divergence is at most `looseness` times its quadratic estimate.
double DualBound::inside(double divergence, const Table& step, double leftover,
                         double looseness) const {
  const Table slopes = wanted_slopes(step);
  for (Index k = 0; k < problem_.lines; ++k) {
    for (Index j = 0; j < problem_.width(); ++j) {
      if (roles_[j + k * problem_.width()] == corrected)
        divergence += problem_.penalty.fenchel_gap(j, point_.theta(j, k), slopes(j, k));
    }
  }
  return square(std::sqrt(divergence) + std::sqrt(looseness / 2) * leftover +
                score_rounding(problem_, point_));
}

// Each entry pays the least that it can: its Fenchel-Young gap, with Q drawn towards Y as far as
// its domain demands; or, given `curvatures`, what it could gain along a direction at the noise
// level.
double DualBound::outside_sum(const Table& slopes, double leftover, const Table& curvatures) const {
  const Penalty& penalty = problem_.penalty;
  const Columns& columns = *problem_.columns;
  const double largest_term = penalty.is_smooth() ? 0 : columns.in_scores(point_.theta);
  // That level is a share of the column's spread, whatever its offset.
  const auto spread_share = [&](Index j) {
    return std::max(1 - square(columns.means[j]) / (columns.mean_squares[j] + 1e-300),
                    kLeastSpreadShare);
  };
  double total = 0, shrinkage = 0;
  for (Index k = 0; k < problem_.lines; ++k) {
    for (Index j = 0; j < penalty.rows(); ++j) {
      const Role role = roles_[j + k * problem_.width()];
      if (role == corrected) continue;
      const double x = point_.theta(j, k), slope = slopes(j, k),
                   doubt = noises_[j] + reaches_[j] * leftover;
      double gap = penalty.fenchel_gap(j, x, slope + std::copysign(doubt, slope));
      if (penalty.lasso[j] > 0)
        gap = std::max(gap, penalty.fenchel_gap(j, x, slope - std::copysign(doubt, slope)));
      const double excess = penalty.infeasibility(j, slope, doubt);
      const double share = excess > 0 ? excess / (excess + penalty.lasso[j]) : 0;
      double other = kInfinity;
      if (role == dependent || curvatures.size() > 0) {
        // Where the loss is flat, a lasso gains only until some coefficient reaches 0.
        const double violation = std::abs(penalty.violation(j, x, slope)),
                     reach = (1 + largest_term) / columns.usual_sizes[j];
        other = role == dependent
                    ? (violation + noises_[j]) * reach
                    : square(violation / kScalerNoise) / (spread_share(j) * curvatures(j, k)) +
                          std::min(violation, 2 * penalty.lasso[j]) * reach;
      }
      if (other < gap + share * point_.value) {
        total += other;
      } else {
        total += gap;
        shrinkage = std::max(shrinkage, share);
      }
    }
  }
  // The bound is convex in Q, and f at Q = Y.
  return total + shrinkage * point_.value;
}

double DualBound::without_pass() {
  if (hessian_.rows().source.is_sample()) return kInfinity;
  double drift = 1;  // no probability is this many times smaller than it was at the anchor
  if (problem_.loss != Loss::squared) {
    if (problem_.columns->maxima.size() == 0) return kInfinity;
    drift = std::exp(largest_move(point_.theta - hessian_.anchor().theta));
    if (!(drift * largest_move(step_) <= kLargestLoss)) return kInfinity;
  }
  const double leftover = step_norm_ + gradient_noise_;
  const Table none = Table::Zero(step_.rows(), step_.cols());
  return inside(0, none, leftover, drift * (1 + kLargestLoss)) +
         outside_sum(point_.gradient, std::sqrt(drift) * leftover, {});
}

Tilt::Result DualBound::tilt_by(const Table& step) const {
  if (!step.any()) return {step};
  Vector inverse_diagonal = Vector::Zero(problem_.width());
  for (Index at = 0; at < factor_.size(); ++at) {
    const Index entry = hessian_.entries()[at];
    double& inverse = inverse_diagonal[entry % problem_.width()];
    if (roles_[entry] == corrected) inverse = std::max(inverse, 1 / hessian_.matrix()(at, at));
  }
  const HessianRows& rows = hessian_.rows();
  Tilt::Result tilt = rows.source.sum(
      Tilt{hessian_.anchor(), point_.theta, point_.precise, step, rows.factor, inverse_diagonal});
  take_precise_rows(tilt.precise, point_.precise, tilt.gradient_change);
  return tilt;
}

// Where terms cancel, a step misses by a good share, and further tilts take up what it left.
double DualBound::with_pass(double wanted) {
  Tilt::Result tilt = tilt_by(step_);
  double best = bound_after(tilt, wanted);
  for (int round = 0; round < kMostRefinements && !(best <= wanted) && !point_.precise.empty();
       ++round) {
    const Table step = solve(wanted_slopes(step_) - point_.gradient - tilt.gradient_change);
    const Tilt::Result more = tilt_by(step);
    step_ += step;
    tilt.gradient_change += more.gradient_change;
    tilt.least_ratio += more.least_ratio;
    tilt.unused_trace = more.unused_trace;
    tilt.divergence =
        (1 - more.least_ratio) * square(std::sqrt(tilt.divergence) + std::sqrt(more.divergence));
    best = std::min(best, bound_after(tilt, wanted));
    if (tilt.divergence > wanted) break;
  }
  return best;
}

double DualBound::bound_after(const Tilt::Result& tilt, double wanted) const {
  const Table slopes = point_.gradient + tilt.gradient_change;
  const double missed = newton_norm(slopes - wanted_slopes(step_));
  // What is left to correct must lie within the curvature of the probabilities that did move.
  const double unused_share =
      tilt.unused_trace > 0 ? tilt.unused_trace * factor_.amplification() : 0;
  if (!(tilt.least_ratio >= -kLargestLoss && unused_share <= kLargestUnusedShare &&
        missed <= kLargestLeftoverShare * step_norm_ + gradient_noise_))
    return kInfinity;

  const double looseness = 4 * std::max(1.0, 2 * tilt.divergence / (square(step_norm_) + 1e-300));
  const double leftover = missed + gradient_noise_,
               of_inside = inside(tilt.divergence, step_, leftover, looseness);
  const double plain = of_inside + outside_sum(slopes, leftover, {});
  if (plain <= wanted ||
      of_inside + outside_sum(slopes, leftover, reaches_.cwiseAbs2().replicate(1, problem_.lines)) >
          wanted)
    return plain;
  const Table curvatures = problem_.moments(point_).squares;
  return std::min(plain, 2 * of_inside + outside_sum(slopes, leftover, curvatures));
}

}  // namespace vorofit
