#include "vorofit/solvers/quasi_newton.hpp"

#include <cmath>

#include "vorofit/routes.hpp"
#include "vorofit/solvers/line_search.hpp"

namespace vorofit {

using namespace tuning;

namespace {

// Fewer rows overfit more, and a sample that is held back lands closer.
Problem held_back(Problem sample) {
  const Index columns = sample.shape().columns;
  const double row = sample.factor * sample.columns->mean_weight;
  sample.penalty.ridge *= std::sqrt(sample.factor);
  sample.penalty.ridge.head(columns) +=
      kSampleRidge * row * sample.columns->mean_squares.head(columns);
  sample.penalty.ridge[columns] += kSampleInterceptRidge * row;
  return sample;
}

}  // namespace

Index sample_step(const Source& source, Index lines) {
  const auto width = static_cast<double>(source.shape().columns + 1);
  const double least_rows =
      std::max(kLeastSampleRows,
               width * (kSampleRowsPerColumn + kSampleRowsPerEntry * static_cast<double>(lines)));
  const double step =
      static_cast<double>(source.shape().rows) / (thresholds.sample_scale * least_rows);
  return step < kLeastSampleStep || !source.is_local()
             ? 1
             : static_cast<Index>(std::min(step, kMostSampleStep));
}

QuasiNewton::QuasiNewton(const Problem& problem, Point& point)
    : Solver(problem, point), schedule_(problem), secants_(problem) {
  if (const Index step = sample_step(problem.source, problem.lines);
      step > 1 && start_from_sample(step))
    return;
  if (point.gradient.size() == 0)
    point = problem.evaluate(std::move(point.theta), schedule_.first_order(true));
  if (!std::isfinite(point.value)) throw NotFinite();
  schedule_.build_first(problem, point);
}

bool QuasiNewton::start_from_sample(Index step) {
  note(Route::sample_start);
  const Problem sample = problem_.on_sample(step);
  if (point_.gradient.size() == 0) {
    const double value_before = sample.evaluate(point_.theta, Order::value).value;
    const Problem finite = held_back(sample);
    Point rough{point_.theta};
    const double noise =
        static_cast<double>(rough.theta.size()) / static_cast<double>(sample.shape().rows);
    QuasiNewton(finite, rough).approach({kSampleGapPerEntry * noise, kInfinity}, kSampleIterations);
    Point start = problem_.evaluate(std::move(rough.theta));
    // Otherwise the sample has missed something that matters, such as an outlier.
    if (!(start.value < kWorstSampleStart * value_before)) return false;
    point_ = std::move(start);
  }
  schedule_.build_first(sample, point_);
  return true;
}

bool QuasiNewton::approach(const Gaps& goal, double most_iterations) {
  while (!plan(goal).meets(goal)) {
    if (iterations_ >= most_iterations || !step()) return false;
  }
  return true;
}

Gaps QuasiNewton::plan(const Gaps& goal) {
  find_direction();
  while (!guess_.meets(goal) &&
         schedule_.rebuild_if_worthwhile(point_, -slope_ / 2, guess_.over(goal))) {
    secants_.note_model(schedule_.model());
    iterations_ += kIterationsPerModel;
    find_direction();
  }
  order_ = schedule_.next_order(guess_.over(goal));
  return guess_;
}

void QuasiNewton::find_direction() {
  direction_ = secants_.direction(point_.gradient, schedule_.model());
  slope_ = dot(point_.gradient, direction_);
  guess_ = {std::abs(slope_) / 2 / point_.value, forecast_(point_)};
  guess_.bound += guess_.distance;
  const FactoredHessian* exact = schedule_.model().exact();
  const double by_hint = exact ? bound_by(exact->hessian, guess_.distance) : kInfinity;
  prefers_hint_ = exact && (by_hint < guess_.bound || !exact->hessian.rows().source.is_sample());
  guess_.bound = std::min(guess_.bound, by_hint);
}

bool QuasiNewton::step() {
  std::optional<Step> step = search_line(problem_, point_, direction_, slope_, order_);
  if (!step) return false;
  secants_.remember(point_, step->point);
  schedule_.note_step(step->length);
  iterations_ += kIterationsPerStep * step->trials;
  const Index idle_steps = move_to(std::move(step->point), -slope_);
  return idle_steps < (schedule_.model().exact() ? kIdleNewtonSteps : kIdleQuasiNewtonSteps) &&
         iterations_ < kMostQuickIterations;
}

Hint QuasiNewton::hint() const {
  const FactoredHessian* exact = schedule_.model().exact();
  return prefers_hint_ ? Hint{&exact->hessian, &exact->factor} : Hint{};
}

bool QuasiNewton::polishes() const {
  return problem_.is_small() && (schedule_.model().exact() ||
                                 schedule_.richest_within(kPolishingModelCycles) == Level::full);
}

}  // namespace vorofit
