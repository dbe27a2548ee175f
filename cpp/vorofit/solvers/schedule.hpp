#pragma once

#include <optional>

#include "vorofit/curvature/ladder.hpp"

namespace vorofit {

// Owns the curvature model, and decides by estimated cost when to build which. The rule is that of
// renting skis: buy a better model once the steps taken without it have cost about as much, and
// only if the steps still to come would cost more.
class Schedule {
 public:
  explicit Schedule(const Problem& problem) : problem_(problem) {}

  // What to sum at the first point. At a cold start, all rows have the same probabilities.
  Order first_order(bool is_cold) const;
  // The first model may come from a sample of the problem, at that sample's minimum.
  void build_first(const Problem& from, const Point& point);
  // Rebuilds if that should pay, given the factor by which the gap still has to shrink.
  bool rebuild_if_worthwhile(const Point& point, double predicted_decrease, double still_to_shrink);
  // What to sum at the next point: what the proof may need, or a remote model.
  Order next_order(double still_to_shrink) const;
  void note_step(double length);

  const CurvatureModel& model() const { return *model_; }

  // Of the models that memory allows.
  Level richest_within(double cycles) const;

 private:
  Level at_most_shared(Level level) const;
  bool orders_ahead() const;
  Level first_level(bool is_cold) const;
  std::optional<Level> worthwhile(const Point& point, double predicted_decrease,
                                  double still_to_shrink) const;
  double sample_rows(const Problem& from, Level level) const;
  double build_cycles(Level level) const;
  void build(const Problem& from, const Point& point, Level level);

  const Problem& problem_;
  Model model_;
  Level level_ = Level::diagonal;
  std::optional<Level> ordered_;  // the model whose sums will come with the next point
  double value_at_build_ = 0;
  double sample_growth_ = 1;
  double step_cycles_ = 0, cycles_spent_ = 0;
  Index steps_ = 0, steps_since_build_ = 0;
  std::vector<double> decreases_;  // predicted at each step since the build
};

}  // namespace vorofit
