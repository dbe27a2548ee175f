#include "vorofit/certificate/certificate.hpp"

#include <algorithm>
#include <cmath>

#include "vorofit/certificate/dual_bound.hpp"
#include "vorofit/certificate/proposed_bound.hpp"
#include "vorofit/problem/units.hpp"
#include "vorofit/routes.hpp"

namespace vorofit {

namespace {

constexpr double kRoundingOfValue = 1e-14;  // added to every gap
constexpr Index kSampleStep = 8;
constexpr double kSampleRowsPerEntry = 200;
constexpr double kThoroughPasses = 100, kThoroughCycles = 1e9;

// How much f can rise when the intercepts are rounded in the user's units. Along a move of d in the
// scores, the second derivative starts under d^2 times the loss, and grows at most by exp(d).
double rise_by_rounding(const Problem& problem, const Point& point) {
  const Vector errors = to_user(problem, point.theta).intercept_errors;
  const double move =
      problem.lines > 1 ? errors.maxCoeff() - errors.minCoeff() : std::abs(errors[0]);
  const double curvature =
      problem.loss == Loss::squared ? problem.total_weight() : point.loss * std::exp(move);
  return point.gradient.bottomRows(1).cwiseAbs().sum() * move + curvature * move * move / 2;
}

// An error in the data's squares is at most its share of |residual| times the distance from the
// minimum, and that distance is at most the root of twice the excess.
Certificate from_excess(const Problem& problem, double excess, double value, double tolerance) {
  if (problem.data_error > 0)
    excess = square(std::sqrt(excess) + 2 * problem.data_error * std::sqrt(value));
  const double gap = excess < value ? excess / (value - excess) + kRoundingOfValue : kInfinity;
  return {gap, gap <= tolerance};
}

Certificate certify_with(const Problem& problem, const Point& point, const Hessian& hessian,
                         const Cholesky& factor, double tolerance, bool moves_all = false) {
  const double rise = rise_by_rounding(problem, point);
  DualBound bound(problem, point, hessian, factor, moves_all);
  Certificate result = from_excess(problem, bound.without_pass() + rise, point.value, tolerance);
  if (result.is_met) {
    note(Route::certified_without_pass);
  } else {
    result = from_excess(problem, bound.with_pass(tolerance * point.value / 2) + rise, point.value,
                         tolerance);
  }
  if (!problem.penalty.is_none()) return result;
  const Table null = factor.null_space();
  result.flat_directions.resize(problem.width(), 0);
  for (Index at = 0; at < null.cols(); ++at) {
    const Table direction = hessian.as_step(null.col(at));
    if (problem.columns->in_scores(direction) == 0) continue;  // a column of zeros
    result.flat_directions.conservativeResize(Eigen::NoChange,
                                              result.flat_directions.cols() + problem.lines);
    result.flat_directions.rightCols(problem.lines) = direction;
  }
  // A sample may lack just the rows that those directions move.
  if (result.flat_directions.size() > 0 && hessian.rows().source.is_sample()) return {};
  // Separated rows whose losses are under the gradient's rounding would not show in the step.
  constexpr double kLargestNoise = 1e-4 * kEpsilon;
  result.covers_all_columns =
      result.is_met && std::pow(bound.gradient_noise(), 2) <= kLargestNoise * point.loss &&
      factor.size() == problem.penalty.rows() * std::max<Index>(problem.lines - 1, 1);
  return result;
}

Indices entries_in_use(const Problem& problem, const Point& point) {
  return entries_on(problem, problem.columns->largest(problem.width()), &point);
}

// Every dual point gives a bound, so a refusal is not final before two more have been tried.
Certificate with_other_steps(const Problem& problem, const Point& point, const Hessian& hessian,
                             const Cholesky& factor, Certificate best, double tolerance) {
  const auto try_step = [&](const Cholesky& by, bool moves_all) {
    Certificate found = certify_with(problem, point, hessian, by, tolerance, moves_all);
    if (found.gap < best.gap) best = std::move(found);
  };
  // Rounding theta leaves slopes outside the Hessian that only a step too short to take removes.
  if (!best.is_met && size_of(entries_in_use(problem, point)) > thresholds.exact_entries) {
    note(Route::certified_by_conjugate_gradients);
    try_step(factor, true);
  }
  // Rounding in the gradient can ask for an impossible step along the weakest directions. Left out
  // of the step, they pay through the penalty instead.
  if (!best.is_met && !problem.penalty.is_none())
    try_step(Cholesky::of_independent(hessian.matrix()), false);
  return best;
}

Certificate certify_by_hint(const Problem& problem, const Point& point, Hint hint,
                            double tolerance) {
  note(Route::certified_by_hint);
  if (hint.factor && hint.factor->is_faithful())
    return certify_with(problem, point, *hint.hessian, *hint.factor, tolerance);
  Indices in_use;
  for (Index at = 0; at < size_of(hint.hessian->entries()); ++at) {
    const Index entry = hint.hessian->entries()[at];
    if (point.theta(entry) != 0 || problem.penalty.lasso[entry % problem.width()] == 0)
      in_use.push_back(at);
  }
  const Hessian hessian = hint.hessian->restricted(in_use);
  // A lasso lets a dependent entry pay its own way, unless its column is stiff.
  const bool needs_all =
      problem.penalty.is_smooth() || !problem.columns->stiff.empty() || !point.precise.empty();
  return certify_with(
      problem, point, hessian,
      needs_all ? hessian.resolved_factor() : Cholesky::of_independent(hessian.matrix()),
      tolerance);
}

}  // namespace

Indices most_entries(const Problem& problem, const Point& point, double cycles) {
  Indices entries = entries_in_use(problem, point);
  if (size_of(entries) <= thresholds.exact_entries)
    return problem.penalty.is_smooth() && point.theta.size() <= thresholds.exact_entries
               ? all_entries(problem)
               : entries;
  const auto rows = static_cast<double>(problem.shape().rows);
  for (Index count = problem.width() / 2; count > size_of(problem.columns->stiff); count /= 2) {
    entries = entries_on(problem, problem.columns->largest(count), &point);
    if (size_of(entries) <= thresholds.exact_entries &&
        Hessian::cycles(problem, point, entries, rows) + Cholesky::cycles(size_of(entries)) <=
            cycles)
      return entries;
  }
  return entries_on(problem, problem.columns->stiff, &point);
}

Certificate certify(const Problem& problem, const Point& point, Hint hint, Effort effort,
                    double tolerance) {
  if (problem.loss == Loss::squared) {  // no fit is better than an exact one
    const double excess =
        square(std::sqrt(point.value - problem.least_value) + score_rounding(problem, point));
    const Certificate found =
        from_excess(problem, excess + rise_by_rounding(problem, point), point.value, tolerance);
    if (found.is_met) return found;
  }
  if (!hint.proposal.empty()) {
    note(Route::certified_by_proposal);
    const ProposedBound bound = bound_by_proposal(problem, point.theta, hint.proposal);
    if (!(bound.excess < kInfinity)) return {};
    return from_excess(problem, bound.excess + rise_by_rounding(problem, bound.point),
                       bound.point.value, tolerance);
  }
  if (const Hessian* given = hint.hessian;
      given && !given->is_raised() && given->anchor().softening == 0) {
    // Dependent columns need a Hessian of this very point, and one that came with it is free.
    const bool is_fresh =
        !given->rows().source.is_sample() && given->anchor().theta == point.theta && hint.factor;
    const bool has_better = point.grams.size() > 0 && hint.factor && !hint.factor->is_faithful();
    if (is_fresh || (effort == Effort::quick && !has_better)) {
      Certificate found = certify_by_hint(problem, point, hint, tolerance);
      if (effort != Effort::thorough) return found;
      return with_other_steps(problem, point, *given, *hint.factor, std::move(found), tolerance);
    }
  }
  note(Route::certified_by_own_hessian);
  const bool needs_most = effort == Effort::thorough || point.grams.size() > 0 ||
                          !(Forecast(problem)(point) <= tolerance);
  const Indices entries =
      needs_most ? most_entries(problem, point,
                                std::max(kThoroughPasses * problem.pass_cycles(), kThoroughCycles))
                 : entries_on(problem, problem.columns->stiff, &point);
  const double least_rows =
      thresholds.sample_scale * kSampleRowsPerEntry * static_cast<double>(size_of(entries));
  const Index step =
      std::min(kSampleStep,
               static_cast<Index>(static_cast<double>(problem.shape().rows) / (least_rows + 1)));
  const bool may_sample = effort == Effort::quick && problem.source.is_local() && step > 1;
  const Hessian hessian(problem, HessianRows::of(may_sample ? problem.on_sample(step) : problem),
                        point, entries);
  const Cholesky factor = hessian.resolved_factor();
  Certificate found = certify_with(problem, point, hessian, factor, tolerance);
  if (effort != Effort::thorough) return found;
  return with_other_steps(problem, point, hessian, factor, std::move(found), tolerance);
}

Certificate certify_against(const Problem& problem, const Table& theta, const Point& best,
                            const Certificate& of_best, double tolerance) {
  const Point point = problem.evaluate(theta);
  // Two values are compared here, so the rounding of each score counts in full.
  const double rounding = 4 * kEpsilon * problem.columns->in_scores(theta) * point.loss;
  const double excess = std::max(point.value - best.value / (1 + of_best.gap), 0.0);
  return from_excess(problem, excess + rounding + rise_by_rounding(problem, point), point.value,
                     tolerance);
}

// The squared loss is strongly convex in the fitted values, so those of the minimum lie within the
// root of twice the excess (Fercoq, Gramfort and Salmon, 2015).
Vector screening_margins(const Problem& problem, const Vector& slopes, double excess) {
  const Vector doubts =
      (2 * excess * problem.total_weight() * problem.columns->mean_squares).cwiseSqrt();
  return Vector::NullaryExpr(problem.shape().columns, [&](Index j) {
    return problem.penalty.lasso[j] - problem.penalty.pull(j, slopes[j]) - doubts[j];
  });
}

Forecast::Forecast(const Problem& problem) : problem_(problem) {
  constexpr double kUsualCurvature = 0.02;
  const Columns& columns = *problem.columns;
  const double at_noise_level =
      kScalerNoise * kScalerNoise * kUsualCurvature * problem.total_weight();
  weights_ =
      (2 * problem.penalty.ridge.cwiseMax(at_noise_level * columns.mean_squares).array() + 1e-300)
          .inverse();
  weights_(columns.stiff).setZero();
  weights_.tail(1).setZero();
}

double Forecast::operator()(const Point& point) const {
  const Penalty& penalty = problem_.penalty;
  double total = 0, shrinkage = 0;
  for (Index k = 0; k < problem_.lines; ++k) {
    // Correcting the intercept centres the columns.
    const auto slopes =
        point.gradient.col(k) - point.gradient(problem_.width() - 1, k) * problem_.columns->means;
    if (penalty.is_smooth()) {
      total += slopes.cwiseAbs2().dot(weights_);
      continue;
    }
    for (Index j = 0; j < problem_.width(); ++j) {
      if (weights_[j] == 0 ||
          (point.theta(j, k) == 0 && penalty.pull(j, slopes[j]) <= penalty.lasso[j]))
        continue;
      total += penalty.fenchel_gap(j, point.theta(j, k), slopes[j]);
      shrinkage =
          std::max(shrinkage, penalty.infeasibility(j, slopes[j]) / (std::abs(slopes[j]) + 1e-300));
    }
  }
  const double forecast = total / point.value + shrinkage;
  return problem_.least_value > 0 ? std::min(forecast, 1 - problem_.least_value / point.value)
                                  : forecast;
}

}  // namespace vorofit
