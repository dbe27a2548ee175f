#pragma once

#include "vorofit/objective/curvature.hpp"

namespace vorofit {

// Owns the curvature model, and decides by estimated cost when to build which. The rule is that of
// renting skis: buy a better model once the steps taken without it have cost about as much, and
// only if the steps still to come would cost more.
class CurvatureSchedule {
 public:
  CurvatureSchedule(const Objective& objective, bool only_diagonal);

  // The first model may come from a sample's objective, at that objective's minimum.
  void build_first(const Objective& from, const Point& point);
  // Rebuilds if that should pay, given the factor by which the gap still has to shrink.
  bool rebuild_if_worthwhile(const Point& point, double predicted_decrease, double still_to_shrink);
  // The richest model that may be built, from all rows.
  void rebuild_exactly(const Point& point);
  // The same level again, at this point.
  void refresh(const Point& point);
  void note_step(const Point& point, double length);

  const CurvatureModel& model() const { return *model_; }
  Level level() const { return level_; }
  // Whether the model is the full one, or that would cost at most so many cycles.
  bool is_full_within(double cycles) const;
  // Whether rebuild_exactly would give the same model.
  bool is_best_possible() const;
  // Whether some coefficient has moved far enough since the build to change its rows' curvature
  // beyond any distrust.
  bool has_drifted(const Point& point) const { return std::max(drift_, drift_to(point)) > 1; }
  // How many times too small the decrease that this model predicts may be.
  double distrust() const;

 private:
  double drift_to(const Point& point) const {
    return objective_.in_scores(point.theta - built_at_);
  }
  Level richest_within(double cycles) const;
  double sample_rows(const Objective& objective, Level level) const;
  void build(const Objective& from, const Point& point, Level level, double sample_rows);

  const Objective& objective_;
  const bool only_diagonal_;
  std::unique_ptr<CurvatureModel> model_;
  Level level_ = Level::diagonal;
  bool is_from_all_rows_ = false;
  double sample_growth_ = 1;
  Table built_at_;
  double drift_ = 0;  // the farthest on the way, in scores; cheap models do not track it
  double step_cycles_ = 0, cycles_spent_ = 0;
  Index steps_ = 0, steps_since_build_ = 0;
  std::vector<double> decreases_;  // predicted at each step since the build
};

}  // namespace vorofit
