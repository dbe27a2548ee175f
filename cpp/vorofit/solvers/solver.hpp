#pragma once

#include "vorofit/certificate/certificate.hpp"
#include "vorofit/solvers/tuning.hpp"

namespace vorofit {

// Relative to the value: the distance from the minimum, and the bound on it that could be proved.
struct Gaps {
  double distance = kInfinity, bound = kInfinity;

  // How many times too large these are.
  double over(const Gaps& goal) const {
    return std::max(distance > goal.distance ? distance / goal.distance : 0,
                    bound > goal.bound ? bound / goal.bound : 0);
  }
  bool meets(const Gaps& goal) const { return distance <= goal.distance && bound <= goal.bound; }
};

// Moves a point towards the minimum. It only guesses how near that is.
class Solver {
 public:
  Solver(const Problem& problem, Point& point)
      : problem_(problem), point_(point), forecast_(problem) {}
  virtual ~Solver() = default;

  // Prepares the next step, unless the point seems to meet the goal. Returns its guess.
  virtual Gaps plan(const Gaps& goal) = 0;
  // False once it makes no progress.
  virtual bool step() = 0;
  virtual Hint hint() const = 0;
  virtual const char* name() const = 0;
  // Whether machine precision is only a few cheap steps further.
  virtual bool polishes() const { return false; }

  // Whether a proof is hopeless while its guess of the bound is too large.
  virtual bool has_tight_guess() const { return !problem_.penalty.is_smooth(); }
  // A solver with a state of its own may leave the point behind until it is needed.
  virtual void update_point() {}

  double iterations() const { return iterations_; }
  const Table& direction() const { return direction_; }

 protected:
  // Takes the point of a step. Returns the steps in a row that have neither lowered the value by a
  // fair share of their promise, nor halved that.
  Index move_to(Point point, double promise) {
    least_value_ = std::min(least_value_, point_.value);
    const double gain = least_value_ - point.value;
    const bool has_gained =
        gain > tuning::kLeastGain * least_value_ + tuning::kLeastKeptPromise * promise;
    const bool is_nearer = promise < least_promise_ / 2;
    if (has_gained || is_nearer) least_promise_ = promise;
    point_ = std::move(point);
    return idle_steps_ = has_gained || is_nearer ? 0 : idle_steps_ + 1;
  }

  // A Hessian of one row in s gives a dual point about s times as far from P.
  double bound_by(const Hessian& hessian, double distance) const {
    return distance * static_cast<double>(problem_.shape().rows) /
           static_cast<double>(hessian.rows().source.shape().rows + 1) * tuning::kHintLooseness;
  }

  const Problem& problem_;
  Point& point_;
  const Forecast forecast_;
  Table direction_;
  double iterations_ = 0;

 private:
  double least_value_ = kInfinity, least_promise_ = kInfinity;
  Index idle_steps_ = 0;
};

// The softening of the next Hessian, raised and lowered as in Levenberg and Marquardt's method.
class Softening {
 public:
  explicit Softening(Loss loss) : most_(loss != Loss::squared) {}

  double value() const { return value_; }
  bool can_rise() const { return value_ < most_; }

  // The barrier's natural size is the gap for each row. A step that failed has the length 0.
  void learn(const Problem& problem, const Point& point, double length, double gain) {
    using namespace tuning;
    const double weight = problem.total_weight();
    if (length < kShortStep) {
      value_ = std::min(std::max(value_ * (length > 0 ? kSofteningFactor : kFailedSofteningFactor),
                                 kFirstSoftening * point.loss / weight),
                        most_);
    } else if (length >= 1) {
      value_ = gain > kLeastSoftenedGain * point.value
                   ? std::min(value_ / kSofteningFactor, gain / weight)
                   : 0;
    }
  }

 private:
  const double most_;
  double value_ = 0;
};

// The share of its squared residual that an inexact Newton step may leave (Dembo, Eisenstat and
// Steihaug, 1982).
inline double forcing_term(double distance) {
  return std::clamp(std::sqrt(distance), tuning::kTightestForcing, tuning::kLoosestForcing);
}

}  // namespace vorofit
