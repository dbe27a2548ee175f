#include "vorofit/solvers/proximal_newton.hpp"

#include <algorithm>
#include <cmath>

#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/objective/curvature.hpp"
#include "vorofit/solvers/lasso.hpp"
#include "vorofit/solvers/line_search.hpp"
#include "vorofit/solvers/quasi_newton.hpp"

namespace vorofit {
namespace {

struct WorkingSet {
  Indices columns;   // increasing
  Indices rows;      // of theta: the columns, then the intercept
  bool is_complete;  // no column outside wants to enter
};

WorkingSet choose_working_set(const Objective& objective, const Point& point) {
  const Index columns = objective.width() - 1;
  const Vector sizes = point.theta.cwiseAbs().rowwise().maxCoeff();
  const Vector excess = point.gradient.cwiseAbs().rowwise().maxCoeff() - objective.penalty.absolute;
  WorkingSet set;
  std::vector<std::pair<double, Index>> candidates;
  for (Index j = 0; j < columns; ++j) {
    if (sizes[j] != 0) {
      set.columns.push_back(j);
    } else if (excess[j] > 0) {
      // Minus the decrease that the column promises on its own.
      candidates.emplace_back(-excess[j] * excess[j] / (objective.mean_squares[j] + 1e-300), j);
    }
  }
  const Index entering = std::min(size_of(candidates), std::max<Index>(100, size_of(set.columns)));
  std::nth_element(candidates.begin(), candidates.begin() + entering, candidates.end());
  for (Index at = 0; at < entering; ++at) set.columns.push_back(candidates[at].second);
  if (set.columns.empty()) set.columns.push_back(0);
  std::sort(set.columns.begin(), set.columns.end());
  set.rows = set.columns;
  set.rows.push_back(columns);
  set.is_complete = entering == size_of(candidates);
  return set;
}

// The entries of theta that are in use or want to be.
Indices active_entries(const Objective& objective, const Point& point) {
  Indices entries;
  for (Index k = 0; k < objective.classes; ++k) {
    for (Index j = 0; j < objective.width() - !objective.penalty.has_intercept; ++j) {
      if (point.theta(j, k) != 0 ||
          std::abs(point.gradient(j, k)) >= objective.penalty.absolute[j]) {
        entries.push_back(j + k * objective.width());
      }
    }
  }
  return entries;
}

// `steps_without` is the most that an iteration without a Hessian has taken.
bool affords_hessian(const Objective& part, Index entries, Index steps_without) {
  const Shape& shape = part.source->shape;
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
  const auto all_rows = static_cast<double>(part.source->shape.rows);
  const bool pays = part.gram_cycles(part.full_gram(), all_rows - rows) > 2 * part.pass_cycles();
  return pays && part.source->latency_cycles == 0 ? rows : 0;
}

}  // namespace

Summary minimise_proximal_newton(const Objective& objective, const Options& options, Point& point) {
  if (point.gradient.size() == 0) point = objective.evaluate(std::move(point.theta));
  if (!std::isfinite(point.value)) throw NotFinite();
  Summary summary{Stop::converged, 1, 0, "proximal-newton"};
  const double asked = std::max(options.gap, kMachineGap);
  const auto finish = [&](Stop stop) {
    summary.stop = stop != Stop::observer && summary.gap <= 10 * asked ? Stop::converged : stop;
    return summary;
  };
  bool is_careful = options.is_careful;
  Damping damping;
  Index steps_without = 0, failures = 0;
  bool is_settled = false;  // the last working set was solved to the end
  while (summary.iterations < static_cast<double>(options.most_iterations)) {
    summary.iterations += 0.25;
    const WorkingSet set = choose_working_set(objective, point);
    const Objective part = objective.on_columns(set.columns);
    Point on_part{point.theta(set.rows, Eigen::all), point.value,
                  point.gradient(set.rows, Eigen::all)};
    const Indices entries = active_entries(part, on_part);
    Table target = Table::Zero(objective.width(), objective.classes);

    if (!affords_hessian(part, size_of(entries), steps_without)) {
      const double inner_gap = std::max(asked / 10, set.is_complete ? 1e-1 * summary.gap : 1.0);
      const Summary inner = minimise_quasi_newton(
          part, {inner_gap, steps_without < 100 ? 2 : 10, false, {}}, on_part);
      target(set.rows, Eigen::all) = on_part.theta;
      const double value_before = std::exchange(point, objective.evaluate(std::move(target))).value;
      summary.gap = std::max(inner.gap, value_before / point.value - 1);
      summary.iterations += inner.iterations;
      steps_without = std::max(steps_without, inner.steps);
      is_settled = inner.stop == Stop::converged && summary.gap <= asked;
      if (inner.stop != Stop::stalled) failures = 0;
      if (inner.stop == Stop::stalled) steps_without = std::max<Index>(steps_without, 1000);
      if (inner.stop == Stop::stalled && ++failures > 2) return finish(Stop::stalled);
    } else {
      std::vector<Table> grams = part.curvature(
          on_part, part.full_gram(), is_careful ? 0 : rows_for_hessian(part, size_of(entries)));
      is_careful |= part.shows_outliers(grams);
      Table model = Hessian(part, std::move(grams[0])).restricted(entries);
      const bool is_damped = damping.apply(part, on_part, entries, model);
      target(set.rows, Eigen::all) = newton_target(part, on_part, entries, std::move(model));
      const double reach = trusted_length(objective, point.theta, target);
      if (reach < 1) target = point.theta + reach * (target - point.theta);
      const Table direction = target - point.theta;
      const Table growth = target.cwiseAbs() - point.theta.cwiseAbs();
      const double slope = (point.gradient.cwiseProduct(direction) +
                            objective.penalty.absolute.asDiagonal() * growth)
                               .sum();
      summary.gap =
          std::min(std::abs(slope) / point.value * (is_damped || reach < 1 ? 1e6 : 1), 1.0);
      is_settled =
          summary.gap <=
          (is_careful || (is_small(objective) && size_of(entries) < 100) ? kMachineGap : asked);
      // A full step lands on the exact zeros.
      std::optional<Step> step = search_line(
          objective, point, direction, -std::abs(slope) - 1e-300, false,
          [&](double length) { return length == 1 ? target : point.theta + length * direction; });
      if (!step) {
        if (summary.gap <= 10 * asked || ++failures > 8) return finish(Stop::stalled);
        damping.learn(0, 0);
        continue;
      }
      damping.learn(reach * step->length, (point.value - step->point.value) / std::abs(slope));
      point = std::move(step->point);
    }
    if (is_settled && set.is_complete) return finish(Stop::converged);
    if (!set.is_complete) summary.gap = std::max(summary.gap, 1e-3);
    if (options.observe &&
        options.observe(static_cast<Index>(summary.iterations), summary.gap, point.theta))
      return finish(Stop::observer);
  }
  return finish(Stop::iteration_limit);
}

}  // namespace vorofit
