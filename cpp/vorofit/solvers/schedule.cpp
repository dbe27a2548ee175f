#include "vorofit/solvers/schedule.hpp"

#include <cmath>

#include "vorofit/routes.hpp"
#include "vorofit/solvers/tuning.hpp"

namespace vorofit {

using namespace tuning;

namespace {

// After many steps, or where each is a round over dense rows, a model may outgrow the data: time
// then matters more than memory.
double memory_limit(const Source& source, Index steps) {
  const Shape& shape = source.shape();
  const auto rows = static_cast<double>(shape.rows);
  const double data = 8 * rows * shape.entries_per_row;
  if (steps > kStepsBeforeAnyMemory) return 2 * data + kLateModelBytes;
  const bool is_tall = rows >= kTallRatio * static_cast<double>(shape.columns);
  return (is_tall ? kTallMemoryShare : 2) * data +
         (source.is_local() || shape.is_sparse ? kModelBytes : kLateModelBytes);
}

}  // namespace

double Schedule::sample_rows(const Problem& from, Level level) const {
  if (level <= Level::low_rank || !from.source.is_local()) return 0;
  const double pass = thresholds.sample_scale * problem_.pass_cycles();
  if (model_cost(from, level, 0).build_cycles < kLeastPassesToDraw * pass) return 0;
  // Drawing costs a pass, so a sample may as well cost as much again.
  const double cycles_per_row =
      model_cost(from, level, 2).build_cycles - model_cost(from, level, 1).build_cycles;
  const auto entries = static_cast<double>(from.width() * (level == Level::full ? from.lines : 1));
  const double rows = sample_growth_ * std::max(thresholds.sample_scale *
                                                    (kDrawnRowsPerEntry * entries + kDrawnRows),
                                                pass / cycles_per_row);
  // Asked for all the rows, a draw still leaves out the saturated ones: for one class of many,
  // most.
  const double useful = level == Level::per_class ? kUsefulClassDrawShare : kUsefulDrawShare;
  return rows < useful * static_cast<double>(from.shape().rows) ? rows : 0;
}

double Schedule::build_cycles(Level level) const {
  return model_cost(
             problem_, level,
             std::min(sample_rows(problem_, level), static_cast<double>(problem_.shape().rows)))
      .build_cycles;
}

Level Schedule::richest_within(double cycles) const {
  for (const Level level : {Level::full, Level::per_class, Level::shared, Level::low_rank}) {
    if (applies(problem_, level) && build_cycles(level) <= cycles &&
        model_cost(problem_, level, 0).bytes <= memory_limit(problem_.source, steps_))
      return level;
  }
  return Level::diagonal;
}

void Schedule::build(const Problem& from, const Point& point, Level level) {
  const Indices& stiff = problem_.columns->stiff;
  model_.reset();
  model_ = build_model(problem_, from, point, level, sample_rows(from, level),
                       stiff.empty() ? stiff : entries_on(problem_, stiff));
  level_ = level;
  value_at_build_ = point.value;
  step_cycles_ = problem_.pass_cycles() + model_cost(problem_, level, 0).solve_cycles;
  steps_since_build_ = 0;
  decreases_.clear();
}

// Far from the minimum, a class's own block misses the rows that the next step will bring into
// play.
Level Schedule::at_most_shared(Level level) const {
  const bool may_wait = !problem_.source.is_local() && applies(problem_, Level::shared) &&
                        problem_.usual_order() != Order::hessian;
  return may_wait ? std::min(level, Level::shared) : level;
}

Level Schedule::first_level(bool is_cold) const {
  const Level level = richest_within(kFirstModelPasses * problem_.pass_cycles());
  // The diagonal is free at a cold start, and will do if the ridge is not far below the loss's
  // whole curvature.
  const Index count = problem_.shape().columns;
  const Columns& columns = *problem_.columns;
  const double trace = problem_.total_weight() /
                       static_cast<double>(std::max<Index>(problem_.lines, 4)) *
                       (columns.mean_squares - columns.means.cwiseAbs2())
                           .head(count)
                           .cwiseQuotient(problem_.penalty.ridge.head(count))
                           .sum();
  if (trace < kEasyTrace && problem_.source.is_local() && !problem_.is_small())
    return Level::diagonal;
  return is_cold ? at_most_shared(level) : level;
}

Order Schedule::first_order(bool is_cold) const {
  if (problem_.source.is_local()) return Order::gradient;
  return std::max(problem_.usual_order(), order_of(first_level(is_cold)));
}

void Schedule::build_first(const Problem& from, const Point& point) {
  build(from, point, first_level(point.order == Order::shared_block));
}

// Remote sums are ordered a step ahead, if they can come with a gradient.
bool Schedule::orders_ahead() const {
  return !problem_.source.is_local() && level_ >= Level::shared;
}

std::optional<Level> Schedule::worthwhile(const Point& point, double predicted_decrease,
                                          double still_to_shrink) const {
  const Index steps = steps_since_build_ + orders_ahead();
  if (steps == 0) return std::nullopt;
  const Index window = std::min(size_of(decreases_) - 1, kRateWindow);
  const double rate = std::log(decreases_[size_of(decreases_) - 1 - window] / predicted_decrease) /
                      static_cast<double>(window);
  const double steps_to_come = rate > 0 ? std::log(still_to_shrink) / rate : kInfinity;

  const double pass = problem_.pass_cycles();
  Level level = richest_within(kFirstModelPasses * pass + kBudgetPerCycleSpent * cycles_spent_);
  if (predicted_decrease > kSaturatingShare * point.value) level = at_most_shared(level);
  level = std::max(level, level_);
  const double cost = build_cycles(level), spent = static_cast<double>(steps) * step_cycles_;
  const bool is_full = level == Level::full;
  const double steps_saved =
      is_full ? steps_to_come - kNewtonStepsToCome
              : steps_to_come * (level > level_ ? kSavedByRicher : kSavedByRenewal);
  // The curvature moves for as long as the value does.
  const bool is_stale =
      orders_ahead() && value_at_build_ > (1 + kStaleShare) * (point.value - predicted_decrease);
  const bool is_due =
      is_full || level > level_ || is_stale || spent >= kRenewalShare * cycles_spent_;
  if (is_due && steps_saved * step_cycles_ >= cost && spent + pass >= kLeastSpentShare * cost)
    return level;
  // While a richer model is saved for, one that costs less than a round is kept fresh.
  if (is_stale && build_cycles(level_) < spent) return level_;
  return std::nullopt;
}

bool Schedule::rebuild_if_worthwhile(const Point& point, double predicted_decrease,
                                     double still_to_shrink) {
  decreases_.push_back(predicted_decrease);
  std::optional<Level> level = std::exchange(ordered_, std::nullopt);
  if (point.order == Order::hessian && steps_since_build_ > 0 &&
      richest_within(kInfinity) == Level::full)
    level = Level::full;
  if (!level) {
    level = worthwhile(point, predicted_decrease, still_to_shrink);
    if (level && orders_ahead()) ordered_.swap(level);
  }
  if (!level) return false;
  build(problem_, point, *level);
  sample_growth_ *=
      predicted_decrease < kNearShare * point.value ? kGrowthWhenNear : kGrowthWhenFar;
  return true;
}

Order Schedule::next_order(double still_to_shrink) const {
  const Index count = size_of(decreases_);
  const double last_shrinkage = count > 1 ? decreases_[count - 2] / decreases_[count - 1] : 0;
  const bool needs_block =
      (problem_.lines > 1 && problem_.penalty.has_intercept) || !problem_.columns->stiff.empty();
  const bool may_be_last =
      needs_block && !model_->exact() && !problem_.source.is_sample() &&
      still_to_shrink <
          std::max(last_shrinkage, problem_.source.is_local() ? 0 : kLastRemoteShrinkage);
  return std::max(problem_.usual_order(), ordered_      ? order_of(*ordered_)
                                          : may_be_last ? Order::stiff_block
                                                        : Order::gradient);
}

void Schedule::note_step(double length) {
  // A new model whose first step has to be halved has missed rows that matter.
  if (steps_since_build_ == 0 && length < 0.5) sample_growth_ *= kGrowthWhenNear;
  ++steps_;
  ++steps_since_build_;
  cycles_spent_ += step_cycles_;
}

}  // namespace vorofit
