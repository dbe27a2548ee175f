#include "vorofit/solvers/quasi_newton.hpp"

#include <cmath>

#include "vorofit/solvers/line_search.hpp"
#include "vorofit/solvers/schedule.hpp"
#include "vorofit/solvers/secants.hpp"

namespace vorofit {
namespace {

// An iteration does at least as much as one of any scikit-learn solver, so max_iter can be copied.
constexpr double kIterationsPerBuild = 1.0 / 3, kIterationsPerStep = 1.0 / 100;

// As many as cost a small share of a pass.
Index affordable_secants(const Objective& objective) {
  const auto size = static_cast<double>(objective.width() * objective.classes);
  const double most = std::min(16.0, 4e6 / size);
  return static_cast<Index>(std::max(std::min(objective.pass_cycles() / (20 * size), most), 4.0));
}

class QuasiNewton {
 public:
  QuasiNewton(const Objective& objective, const Options& options)
      : objective_(objective),
        options_(options),
        has_corners_(objective.penalty.absolute.any()),
        least_ridge_(objective.penalty.squared.head(objective.width() - 1).minCoeff()),
        schedule_(objective, has_corners_),
        secants_(affordable_secants(objective)) {}

  // From the minimum of a sample, if that beats theta.
  void start(Point guess) {
    Table& theta = guess.theta;
    const bool is_evaluated = guess.gradient.size() > 0;
    const Index step = sample_step(objective_);
    const Objective sample = step > 1 ? objective_.on_sample(step) : objective_;
    if (step > 1 && is_evaluated) {
      point_ = std::move(guess);
      return build_from_sample(sample, point_.theta);
    }
    if (step > 1) {
      const double value_before = sample.evaluate(theta, Sum::loss).value;
      const Options rough{
          0.5 * static_cast<double>(theta.size()) / static_cast<double>(sample.source.shape().rows),
          10,
          false,
          {}};
      const Objective bounded = sample.kept_finite();
      QuasiNewton on_sample(bounded, rough);
      on_sample.start({theta});
      on_sample.run(false);
      point_ = objective_.evaluate(on_sample.point_.theta);
      if (point_.value < 1.5 * value_before)
        return build_from_sample(sample, on_sample.point_.theta);
      // The sample missed something that matters, such as an outlier.
      is_careful_ = true;
    }
    point_ = is_evaluated ? std::move(guess)
                          : objective_.evaluate(std::move(theta), objective_.usual_sum());
    if (!std::isfinite(point_.value)) throw NotFinite();
    schedule_.build_first(objective_, point_);
  }

  Summary run(bool may_polish) {
    const double first_value = point_.value;
    for (;;) {
      find_direction();
      is_careful_ |= may_polish && schedule_.model().may_mislead;
      // A diagonal is blind to nearly dependent columns. Without the ridge's word, ask a better
      // model.
      is_careful_ |= may_polish && !has_corners_ && schedule_.level() <= Level::low_rank &&
                     summary_.gap <= options_.gap && gap_bound_ > std::max(options_.gap, 1e-8);
      const double goal = goal_for(may_polish);
      if (summary_.gap > goal &&
          schedule_.rebuild_if_worthwhile(point_, -slope_ / 2, summary_.gap / goal)) {
        note_build();
        continue;
      }
      // Without a penalty, only separable classes let the loss vanish.
      if (least_ridge_ == 0 && !has_corners_ &&
          point_.value <
              1e-10 * std::max(first_value, objective_.factor * objective_.mean_weight)) {
        return finish(Stop::separated);
      }
      if (summary_.gap <= goal && !is_careful_ && may_polish && gap_bound_ > options_.gap &&
          schedule_.has_drifted(point_)) {
        schedule_.refresh(point_);
        secants_.clear();
        note_build();
        continue;
      }
      if (summary_.gap <= goal) {
        if (!is_careful_ || schedule_.is_best_possible() || has_corners_)
          return take_last_step(may_polish);
        rebuild_exactly();
        continue;
      }
      if (summary_.iterations >= static_cast<double>(options_.most_iterations))
        return finish_early(Stop::iteration_limit);
      if (!take_step()) {
        if (schedule_.is_best_possible()) return finish_early(Stop::stalled);
        // Secants of steps lost in rounding are noise, so a fresh model retries, and then judges.
        rebuild_exactly();
        if (!std::exchange(has_retried_, true)) continue;
        find_direction();
        return finish_early(Stop::stalled);
      } else if (options_.observe && options_.observe(static_cast<Index>(summary_.iterations),
                                                      summary_.gap, point_.theta)) {
        return finish(Stop::observer);
      }
    }
  }

  Point& point() { return point_; }

 private:
  // Without the ridge that kept its fit finite, which would hide any direction of less curvature.
  // If the sample is blind to some direction, a step by its model could go anywhere.
  void build_from_sample(const Objective& sample, const Table& theta) {
    schedule_.build_first(sample, {theta, 0, point_.gradient});
    if (schedule_.model().may_mislead) schedule_.refresh(point_);
  }

  double goal_for(bool may_polish) const {
    if (is_careful_) return std::min(options_.gap, kMachineGap * schedule_.distrust());
    if (!may_polish || !is_small(objective_) || !schedule_.is_full_within(1e6)) return options_.gap;
    // The last step squares the gap if the model is exact.
    return schedule_.distrust() == 1 ? kMachineGap : 1e-20;
  }

  void find_direction() {
    if (has_corners_) {
      steepest_ = objective_.steepest_slopes(point_);
      free_ = (point_.theta.array() != 0 || steepest_.array() != 0).cast<double>();
    }
    const Table& gradient = has_corners_ ? steepest_ : point_.gradient;
    direction_ =
        secants_.direction(gradient, schedule_.model(), schedule_.level() < Level::full, free_);
    slope_ = Secants::dot(gradient, direction_);
    // A ridge bounds the gap whatever the model: f - f* <= |gradient|^2 / (2 ridge). Being a bound
    // and seldom tight, it is allowed five times the goal.
    const double predicted = std::abs(slope_) / 2;
    gap_bound_ = least_ridge_ > 0
                     ? (gradient.squaredNorm() / (2 * least_ridge_) / 5 + predicted) / point_.value
                     : kInfinity;
    const double distrust = has_corners_ ? 1e3 : schedule_.distrust();
    summary_.gap =
        predicted > 0 ? std::min(predicted * distrust / point_.value, gap_bound_) : predicted;
  }

  Table move(double length) const {
    Table theta = point_.theta + length * direction_;
    for (Index k = 0; has_corners_ && k < theta.cols(); ++k) {
      for (Index j = 0; j < theta.rows(); ++j) {
        const double side = point_.theta(j, k) != 0 ? point_.theta(j, k) : -steepest_(j, k);
        if (objective_.penalty.absolute[j] > 0 && (theta(j, k) > 0) != (side > 0)) theta(j, k) = 0;
      }
    }
    return theta;
  }

  // False if there is no lower point, or if several steps in a row were lost in rounding.
  bool take_step() {
    if (!(slope_ < 0)) return false;
    std::optional<Step> step = search_line(objective_, point_, direction_, slope_, !has_corners_,
                                           [&](double length) { return move(length); });
    if (!step) return false;
    const bool gained =
        step->point.value < (1 - 1e-15) * point_.value || summary_.gap < least_gap_ / 2;
    least_gap_ = std::min(least_gap_, summary_.gap);
    idle_steps_ = gained ? 0 : idle_steps_ + 1;
    if (step->point.value < (1 - 1e-12) * point_.value) has_retried_ = false;
    secants_.remember(point_, step->point);
    point_ = std::move(step->point);
    schedule_.note_step(point_, step->length);
    summary_.steps += 1 + step->cuts;
    summary_.iterations += kIterationsPerStep * (1 + step->cuts);
    return idle_steps_ < (schedule_.level() == Level::full ? 3 : 10);
  }

  Summary take_last_step(bool may_polish) {
    if (is_careful_ && schedule_.level() == Level::full && summary_.gap > kMachineGap / 100) {
      // Where a loss decays like exp(-t), Newton's step is 1 for ever and leaves 1 / e of the
      // slope. A step that is merely short can leave as much, but four times as far it has
      // overshot.
      const auto slope_left = [&](const Point& at) {
        return Secants::dot(at.gradient, direction_) / slope_;
      };
      Point next = objective_.evaluate(move(1), objective_.usual_sum());
      const double left = slope_left(next);
      const bool is_separated = least_ridge_ == 0 && left > 0.15 && left < 0.6 &&
                                slope_left(objective_.evaluate(move(4))) > -0.3;
      if (next.value <= (1 + 1e-13) * point_.value) point_ = std::move(next);
      if (is_separated) return finish(Stop::separated);
    } else if (may_polish && schedule_.level() == Level::full &&
               (is_small(objective_) || schedule_.distrust() == 1) &&
               objective_.in_scores(direction_) < 0.01) {
      point_.theta += direction_;  // too short to need checking
    }
    return finish(Stop::converged);
  }

  void note_build() {
    if (schedule_.level() == Level::full) secants_.clear();
    summary_.iterations += kIterationsPerBuild;
    idle_steps_ = 0;
  }

  void rebuild_exactly() {
    schedule_.rebuild_exactly(point_);
    secants_.clear();
    note_build();
  }

  // Polishing may end early; the fit has converged if it met the gap that was asked for.
  Summary finish_early(Stop stop) {
    const double predicted = std::abs(slope_) / 2 / point_.value;
    const bool is_at_rounding = stop == Stop::stalled && predicted < 10 * kMachineGap;
    return finish(summary_.gap <= options_.gap || is_at_rounding ? Stop::converged : stop);
  }

  Summary finish(Stop stop) {
    summary_.stop = stop;
    summary_.was_near_singular = schedule_.level() == Level::full && schedule_.model().may_mislead;
    summary_.method = schedule_.level() == Level::full ? "newton" : "lbfgs";
    return summary_;
  }

  const Objective& objective_;
  const Options& options_;
  const bool has_corners_;
  const double least_ridge_;
  bool is_careful_ = options_.is_careful;
  CurvatureSchedule schedule_;
  Secants secants_;
  Summary summary_;
  Point point_;
  Table steepest_, free_, direction_;
  double slope_ = 0, gap_bound_ = kInfinity, least_gap_ = kInfinity;
  Index idle_steps_ = 0;
  bool has_retried_ = false;
};

}  // namespace

Index sample_step(const Objective& objective) {
  const double least_rows =
      std::max<double>(2000, static_cast<double>(objective.width()) *
                                 (20 + 3 * static_cast<double>(objective.classes)));
  const double step = static_cast<double>(objective.source.shape().rows) / least_rows;
  return step < 4 || !objective.source.is_local() ? 1 : static_cast<Index>(std::min(step, 16.0));
}

Summary minimise_quasi_newton(const Objective& objective, const Options& options, Point& point) {
  QuasiNewton solver(objective, options);
  solver.start(std::move(point));
  const Summary summary = solver.run(true);
  point = std::move(solver.point());
  return summary;
}

}  // namespace vorofit
