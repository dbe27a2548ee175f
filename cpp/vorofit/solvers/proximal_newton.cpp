#include "vorofit/solvers/proximal_newton.hpp"

#include <algorithm>
#include <cmath>

#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/objective/curvature.hpp"
#include "vorofit/solvers/lasso.hpp"
#include "vorofit/solvers/line_search.hpp"
#include "vorofit/solvers/quasi_newton.hpp"
#include "vorofit/solvers/working_set.hpp"

namespace vorofit {
namespace {

// `steps_without` is the most that an iteration without a Hessian has taken.
bool affords_hessian(const Objective& part, Index entries, Index steps_without) {
  const Shape& shape = part.source.shape();
  const double cycles = part.gram_cycles(part.full_gram(), static_cast<double>(shape.rows)) +
                        2 * Cholesky::cycles(entries) + static_cast<double>(15 * entries * entries);
  const auto numbers = static_cast<double>(part.width() * part.classes) *
                       static_cast<double>(part.width() * part.classes);
  const double data = static_cast<double>(shape.rows) * shape.entries_per_row;
  return cycles < 5e5 + (6 + static_cast<double>(steps_without)) * part.pass_cycles() &&
         numbers < (steps_without > 200 ? 2e7 : 2e6) + data / 50;
}

// Keeps steps where the quadratic model holds, as in Levenberg and Marquardt's method.
class Damping {
 public:
  // Whether that changed the model.
  bool apply(const Objective& part, const Point& point, const Indices& entries,
             Table& model) const {
    const Table floors = strength_ * part.least_curvatures(point);
    const bool is_raised = raise_diagonal(model, floors.reshaped()(entries));
    if (strength_ < 10) return is_raised;
    // Steps keep failing, so it is a combination of entries that lacks curvature.
    Vector squares = Vector::Ones(part.width());
    squares.head(part.width() - 1) = part.usual_sizes.cwiseAbs2().array() + 1e-300;
    const double per_square = (floors.array().colwise() / squares.array()).maxCoeff() / 1000;
    for (Index at = 0; at < size_of(entries); ++at)
      model(at, at) += per_square * squares[entries[at] % part.width()];
    return true;
  }

  // `share` is the decrease over what the slope alone promised: a half for a perfect model.
  void learn(double length, double share) {
    if (length < 1) strength_ = std::min(strength_ * (length < 0.01 ? 16 : 2), 1e9);
    if (length == 1)
      strength_ = strength_ > 1 || share > 0.75 ? std::max(strength_ / 4, 1e-9) : strength_;
  }

 private:
  double strength_ = 1;
};

// The minimum of the quadratic model.
Table newton_target(const Objective& part, const Point& point, const Indices& entries,
                    Table model) {
  Table target = point.theta;
  const Table corners = part.penalty.absolute.replicate(1, part.classes);
  target.reshaped()(entries) =
      solve_lasso(std::move(model), point.gradient.reshaped()(entries),
                  point.theta.reshaped()(entries), corners.reshaped()(entries));
  return target;
}

// A step that gains on heavy rows can throw light ones so deep into saturation that no quadratic
// model finds the way back. So scores grow at most fivefold a step.
double trusted_length(const Objective& objective, const Table& theta, const Table& target) {
  return std::min(1.0, (30 + 4 * objective.in_scores(theta)) / objective.in_scores(target - theta));
}

// Enough rows for each step to shrink the gap a hundredfold, if that is far fewer than all.
double rows_for_hessian(const Objective& part, Index entries) {
  const double rows = 100 * static_cast<double>(entries + 20);
  const auto all_rows = static_cast<double>(part.source.shape().rows);
  const bool pays = part.gram_cycles(part.full_gram(), all_rows - rows) > 2 * part.pass_cycles();
  return pays && part.source.latency_cycles() == 0 ? rows : 0;
}

class ProximalNewton {
 public:
  ProximalNewton(const Objective& objective, const Options& options, Point& point)
      : objective_(objective), options_(options), point_(point) {}

  Summary run() {
    while (summary_.iterations < static_cast<double>(options_.most_iterations)) {
      summary_.iterations += 0.25;
      const WorkingSet set = choose_working_set(objective_, point_);
      const Objective part = objective_.on_columns(set.columns);
      Point on_part{point_.theta(set.rows, Eigen::all), point_.value,
                    point_.gradient(set.rows, Eigen::all)};
      const Indices entries = active_entries(part, on_part);
      const bool is_settled = affords_hessian(part, size_of(entries), steps_without_)
                                  ? step_with_hessian(set, part, on_part, entries)
                                  : step_without_hessian(set, part, on_part, size_of(entries));
      if (!set.is_complete) summary_.gap = std::max(summary_.gap, 1e-3);
      if (is_settled && set.is_complete) return finish(Stop::converged);
      if (failures_ > 8) return finish(Stop::stalled);
      if (options_.observe &&
          options_.observe(static_cast<Index>(summary_.iterations), summary_.gap, point_.theta)) {
        return finish(Stop::observer);
      }
    }
    return finish(Stop::iteration_limit);
  }

 private:
  Table on_all_columns(const WorkingSet& set, const Table& part) const {
    Table theta = Table::Zero(objective_.width(), objective_.classes);
    theta(set.rows, Eigen::all) = part;
    return theta;
  }

  // Both steps return whether the working set is solved to the end.
  bool step_with_hessian(const WorkingSet& set, const Objective& part, const Point& on_part,
                         const Indices& entries) {
    std::vector<Table> grams = part.curvature(
        on_part, part.full_gram(), is_careful_ ? 0 : rows_for_hessian(part, size_of(entries)));
    is_careful_ |= part.shows_outliers(grams);
    Table model = Hessian(part, std::move(grams[0])).restricted(entries);
    const bool is_damped = damping_.apply(part, on_part, entries, model);
    Table target = on_all_columns(set, newton_target(part, on_part, entries, std::move(model)));
    const double reach = trusted_length(objective_, point_.theta, target);
    if (reach < 1) target = point_.theta + reach * (target - point_.theta);

    const Table direction = target - point_.theta,
                growth = target.cwiseAbs() - point_.theta.cwiseAbs();
    const double promise = std::abs((point_.gradient.cwiseProduct(direction) +
                                     objective_.penalty.absolute.asDiagonal() * growth)
                                        .sum());
    // A step that was held back promises far less than there may be to gain.
    summary_.gap = std::min(promise / point_.value * (is_damped || reach < 1 ? 1e6 : 1), 1.0);
    // A full step lands on the exact zeros.
    std::optional<Step> step = search_line(
        objective_, point_, direction, -promise - 1e-300, false,
        [&](double length) { return length == 1 ? target : point_.theta + length * direction; });
    if (!step) {
      ++failures_;
      damping_.learn(0, 0);
      return is_close();
    }
    damping_.learn(reach * step->length, (point_.value - step->point.value) / promise);
    point_ = std::move(step->point);
    const bool polishes = is_careful_ || (is_small(objective_) && size_of(entries) < 100);
    return summary_.gap <= (polishes ? kMachineGap : asked_);
  }

  bool step_without_hessian(const WorkingSet& set, const Objective& part, Point& on_part,
                            Index entries) {
    const double gap = std::max(asked_ / 10, set.is_complete ? summary_.gap / 10 : 1.0);
    const Summary inner =
        minimise_quasi_newton(part, {gap, steps_without_ < 100 ? 2 : 10, false, {}}, on_part);
    const double value_before =
        std::exchange(point_, objective_.evaluate(on_all_columns(set, on_part.theta))).value;
    summary_.gap = std::max(inner.gap, value_before / point_.value - 1);
    summary_.iterations += inner.iterations;
    const bool has_stalled = inner.stop == Stop::stalled;
    failures_ = has_stalled ? failures_ + 3 : 0;
    steps_without_ = std::max<Index>(steps_without_, has_stalled ? 1000 : inner.steps);
    // A diagonal model is blind to nearly dependent columns, so a Hessian has the last word if it
    // can.
    constexpr Index kStepsForLastWord = 100;
    if (summary_.gap <= 1e4 * asked_ && affords_hessian(part, entries, kStepsForLastWord)) {
      steps_without_ = std::max(steps_without_, kStepsForLastWord);
      return false;
    }
    return inner.stop == Stop::converged && summary_.gap <= asked_;
  }

  bool is_close() const { return summary_.gap <= 10 * asked_; }

  Summary finish(Stop stop) {
    summary_.stop = stop != Stop::observer && is_close() ? Stop::converged : stop;
    return summary_;
  }

  const Objective& objective_;
  const Options& options_;
  Point& point_;
  const double asked_ = std::max(options_.gap, kMachineGap);
  bool is_careful_ = options_.is_careful;
  Summary summary_{Stop::converged, 1, 0, "proximal-newton"};
  Damping damping_;
  Index steps_without_ = 0, failures_ = 0;
};

}  // namespace

Summary minimise_proximal_newton(const Objective& objective, const Options& options, Point& point) {
  if (point.gradient.size() == 0) point = objective.evaluate(std::move(point.theta));
  if (!std::isfinite(point.value)) throw NotFinite();
  return ProximalNewton(objective, options, point).run();
}

}  // namespace vorofit
