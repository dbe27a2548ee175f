#include "vorofit/solvers/schedule.hpp"

#include <cmath>

#include "vorofit/objective/diagonal_models.hpp"

namespace vorofit {
namespace {

// After this many steps a model may outgrow the data: the right answer matters more than memory.
constexpr Index kStepsBeforeAnyMemory = 400;

double memory_limit(const Shape& shape, Index steps) {
  const double data = 8 * static_cast<double>(shape.rows) * shape.entries_per_row;
  if (steps > kStepsBeforeAnyMemory) return 2 * data + 256e6;
  const bool is_tall = shape.rows >= 20 * shape.columns;
  return (is_tall ? data / 25 : 2 * data) + 20e6;
}

}  // namespace

CurvatureSchedule::CurvatureSchedule(const Objective& objective, bool only_diagonal)
    : objective_(objective), only_diagonal_(only_diagonal) {}

double CurvatureSchedule::sample_rows(const Objective& objective, Level level) const {
  if (level <= Level::low_rank || objective.source.latency_cycles() > 0) return 0;
  // Drawing costs a pass, so a sample may as well cost as much again.
  const double cycles_per_row =
      (model_cost(objective, level, 2).build_cycles - model_cost(objective, level, 1).build_cycles);
  const auto unknowns =
      static_cast<double>(objective.width() * (level == Level::full ? objective.classes : 1));
  const double rows =
      sample_growth_ * std::max(8 * unknowns + 200, objective_.pass_cycles() / cycles_per_row);
  const double exact_cycles = model_cost(objective, level, 0).build_cycles;
  if (exact_cycles < 7 * objective_.pass_cycles()) return 0;
  // Asked for all the rows, a draw still leaves out the saturated ones: for one class of many,
  // most.
  const double enough =
      static_cast<double>(objective.source.shape().rows) * (level == Level::per_class ? 3 : 0.7);
  return rows < enough ? rows : 0;
}

Level CurvatureSchedule::richest_within(double cycles) const {
  for (const Level level : {Level::full, Level::per_class, Level::shared, Level::low_rank}) {
    const bool applies = level == Level::low_rank ? objective_.width() > 4 * kLowRank &&
                                                        !objective_.source.shape().is_sparse
                                                  : level == Level::full || objective_.classes > 1;
    if (only_diagonal_ || !applies) continue;
    const double rows = std::min(sample_rows(objective_, level),
                                 static_cast<double>(objective_.source.shape().rows));
    const ModelCost cost = model_cost(objective_, level, rows);
    if (cost.build_cycles <= cycles &&
        cost.bytes <= memory_limit(objective_.source.shape(), steps_))
      return level;
  }
  return Level::diagonal;
}

void CurvatureSchedule::build(const Objective& from, const Point& point, Level level,
                              double sample_rows) {
  model_.reset();
  model_ = build_model(from, point, level, sample_rows);
  level_ = level;
  is_from_all_rows_ = &from == &objective_ && sample_rows == 0;
  step_cycles_ = objective_.pass_cycles() + model_cost(objective_, level, 0).solve_cycles;
  steps_since_build_ = 0;
  built_at_ = point.theta;
  drift_ = 0;
  decreases_.clear();
}

void CurvatureSchedule::build_first(const Objective& from, const Point& point) {
  const Level level = richest_within(12 * objective_.pass_cycles());
  build(from, point, level, sample_rows(from, level));
}

void CurvatureSchedule::rebuild_exactly(const Point& point) {
  build(objective_, point, richest_within(kInfinity), 0);
}

bool CurvatureSchedule::rebuild_if_worthwhile(const Point& point, double predicted_decrease,
                                              double still_to_shrink) {
  decreases_.push_back(predicted_decrease);
  if (steps_since_build_ == 0) return false;
  const Index window = std::min<Index>(size_of(decreases_) - 1, 4);
  const double shrinking =
      std::log(decreases_[size_of(decreases_) - 1 - window] / predicted_decrease) /
      static_cast<double>(window);
  const double steps_to_come = shrinking > 0 ? std::log(still_to_shrink) / shrinking : kInfinity;

  const double pass = objective_.pass_cycles();
  const Level level = std::max(level_, richest_within(12 * pass + 1.2 * cycles_spent_));
  const double rows = sample_rows(objective_, level);
  const double cost =
      model_cost(objective_, level,
                 std::min(rows, static_cast<double>(objective_.source.shape().rows)))
          .build_cycles;
  const double spent = static_cast<double>(steps_since_build_) * step_cycles_;
  const bool is_full = level == Level::full;
  const double steps_saved =
      is_full ? steps_to_come - 3 : steps_to_come * (level > level_ ? 0.6 : 0.3);
  const bool is_free = cost < pass / 10;  // the sums came with the gradient
  if (!is_free && (steps_saved * step_cycles_ < cost || spent + pass < 0.9 * cost)) return false;
  if (!is_full && level == level_ && spent < 0.65 * cycles_spent_) return false;
  build(objective_, point, level, rows);
  decreases_.push_back(predicted_decrease);
  // Close to the minimum, slow progress comes from the sample's noise.
  sample_growth_ =
      std::min(sample_growth_ * (predicted_decrease < 1e-2 * point.value ? 2 : 1.2), 1e9);
  return true;
}

void CurvatureSchedule::refresh(const Point& point) {
  build(objective_, point, level_, sample_rows(objective_, level_));
}

void CurvatureSchedule::note_step(const Point& point, double length) {
  // A new model whose first step has to be cut short has missed rows that matter.
  if (steps_since_build_ == 0 && length < 0.5) sample_growth_ = std::min(2 * sample_growth_, 1e9);
  if (level_ > Level::low_rank) drift_ = std::max(drift_, drift_to(point));
  ++steps_;
  ++steps_since_build_;
  cycles_spent_ += step_cycles_;
}

bool CurvatureSchedule::is_full_within(double cycles) const {
  return level_ == Level::full || richest_within(cycles) == Level::full;
}

bool CurvatureSchedule::is_best_possible() const {
  return steps_since_build_ == 0 && is_from_all_rows_ && level_ == richest_within(kInfinity);
}

double CurvatureSchedule::distrust() const {
  constexpr double kByLevel[] = {1e6, 1e6, 1e3, 1e2, 4};
  if (model_->is_damped) return kByLevel[0];
  const bool is_exact = level_ == Level::full && is_from_all_rows_ && steps_since_build_ == 0;
  return is_exact ? 1 : kByLevel[static_cast<int>(level_)];
}

}  // namespace vorofit
