#include "vorofit/solvers/minimise.hpp"

#include <algorithm>
#include <optional>

#include "vorofit/certificate/separation.hpp"
#include "vorofit/reductions/precise_columns.hpp"
#include "vorofit/solvers/conjugate_steps.hpp"
#include "vorofit/solvers/dual/ascent.hpp"
#include "vorofit/solvers/dual/choice.hpp"
#include "vorofit/solvers/newton.hpp"
#include "vorofit/solvers/orthant_wise.hpp"
#include "vorofit/solvers/proximal_newton.hpp"
#include "vorofit/solvers/quasi_newton.hpp"
#include "vorofit/solvers/row_span.hpp"

namespace vorofit {

using namespace tuning;

namespace {

Gaps first_goal(const Problem& problem, const Options& options) {
  return {options.polishes && problem.penalty.is_none() ? kMachineGap : kInfinity,
          std::min(kGoalShare * options.tolerance, kLoosestGoal)};
}

// Runs one solver until there is a verdict. Stop::rounding says only that this solver has no more.
class Attempt {
 public:
  Attempt(const Problem& problem, const Options& options, Point& point, Solver& solver,
          Effort effort, Outcome& outcome)
      : problem_(problem),
        options_(options),
        point_(point),
        solver_(solver),
        outcome_(outcome),
        effort_(effort),
        earlier_iterations_(outcome.iterations),
        goal_(first_goal(problem, options)),
        value_tested_(point.value) {}

  Stop run() {
    for (;;) {
      const Gaps goal{options_.polishes && solver_.polishes() ? kPolishedGap : goal_.distance,
                      goal_.bound};
      const Gaps guess = solver_.plan(goal);
      distance_ = guess.distance;
      least_distance_ = std::min(least_distance_, distance_);
      outcome_.iterations = earlier_iterations_ + solver_.iterations();
      outcome_.method = solver_.name();
      if (guess.meets(goal)) {
        if (const std::optional<Stop> stop = verdict()) return *stop;
        if (!ask_for_more(guess)) return Stop::rounding;
      } else if (suspects_separation(guess) &&
                 finds_separation(problem_, point_, solver_.direction(), distance_ < kSpentGap)) {
        outcome_.certificate = {};
        return Stop::separated;
      }
      if (outcome_.iterations >= static_cast<double>(options_.most_iterations))
        return verdict().value_or(Stop::iteration_limit);
      if (!solver_.step()) {
        // A stronger solver will go on, and a proof from here would cost more than that.
        const bool is_hopeless = effort_ != Effort::thorough && solver_.has_tight_guess() &&
                                 !(guess.bound <= options_.tolerance);
        return is_hopeless ? Stop::rounding : verdict(true).value_or(Stop::rounding);
      }
      if (!options_.observe) continue;
      solver_.update_point();
      if (options_.observe(static_cast<Index>(outcome_.iterations), guess.distance, point_.theta))
        return verdict().value_or(Stop::observer);
    }
  }

 private:
  std::optional<Stop> verdict(bool has_stalled = false) {
    solver_.update_point();
    const Certificate& certificate = outcome_.certificate =
        certify(problem_, point_, solver_.hint(), effort_, options_.tolerance);
    const bool is_spent =
        !certificate.is_met &&
        (has_stalled ? (effort_ == Effort::thorough ? least_distance_ : distance_) < kMachineGap
                     : distance_ < kSpentGap);
    if ((certificate.is_met || is_spent) && moves_rows(problem_, certificate.flat_directions))
      return Stop::separated;
    if (problem_.penalty.is_none() && !certificate.covers_all_columns &&
        finds_separation(problem_, point_, solver_.direction(), is_spent))
      return Stop::separated;
    return certificate.is_met ? std::optional(Stop::converged) : std::nullopt;
  }

  // Tightens the goal, and now and then the certificate's effort. False once neither is left to do.
  bool ask_for_more(const Gaps& guess) {
    const double excess = outcome_.certificate.gap / options_.tolerance;
    goal_.bound = guess.bound / std::min(kTightening * excess, kMostTightening);
    if (effort_ == Effort::thorough || ++refusals_ < kRefusalsPerEffort) return true;
    refusals_ = 0;
    return std::exchange(effort_, Effort::fresh) == Effort::quick;
  }

  // Without a penalty, separation shows as a loss that vanishes or as steps that gain nothing.
  bool suspects_separation(const Gaps& guess) {
    if (!problem_.penalty.is_none()) return false;
    const bool has_vanished = point_.value < kVanishedShare * value_tested_,
               has_settled = guess.distance < distance_tested_ &&
                             problem_.columns->in_scores(solver_.direction()) > kSeparatingMove;
    if (has_vanished) value_tested_ = point_.value;
    if (has_settled) distance_tested_ = kSettledFactor * guess.distance;
    return has_vanished || has_settled;
  }

  const Problem& problem_;
  const Options& options_;
  Point& point_;
  Solver& solver_;
  Outcome& outcome_;
  Effort effort_;
  const double earlier_iterations_;
  Gaps goal_;
  int refusals_ = 0;
  double distance_ = kInfinity, least_distance_ = kInfinity;  // of the guesses
  double value_tested_, distance_tested_ = kSettledGap;
};

Indices affordable_precise_columns(const Problem& problem) {
  const double cycles = std::max(kPrecisePasses * problem.pass_cycles(), kPreciseCycles);
  const double each =
      static_cast<double>(problem.shape().rows) * PreciseColumns::cycles_per_row(1, problem.lines);
  Indices columns = problem.columns->largest(
      std::max(static_cast<Index>(cycles / each), size_of(problem.columns->stiff)));
  std::sort(columns.begin(), columns.end());
  return columns;
}

// Leaves the point as it was if the solver gives up while still far from the minimum.
void attempt_dual_ascent(const Problem& problem, const Options& options, Point& point,
                         std::shared_ptr<DualState>& dual, Outcome& outcome) {
  Point proposed = point;
  DualAscent solver(problem, proposed, dual);
  outcome.stop = Attempt(problem, options, proposed, solver, Effort::quick, outcome).run();
  if (outcome.stop != Stop::rounding) {
    point = std::move(proposed);
  } else if (solver.gap() < kUsefulDualGap) {
    solver.update_point();
    remove_common_shift(proposed.theta);
    point = problem.evaluate(std::move(proposed.theta));
  }
}

}  // namespace

Outcome minimise(Problem problem, const Options& options, Point& point,
                 std::shared_ptr<DualState>& dual) {
  Outcome outcome;
  const auto attempt = [&](Solver&& solver, Effort effort) {
    outcome.stop = Attempt(problem, options, point, solver, effort, outcome).run();
  };
  const bool is_smooth = problem.penalty.is_smooth();
  if (suits_dual_ascent(problem)) {
    attempt_dual_ascent(problem, options, point, dual, outcome);
    if (outcome.stop != Stop::rounding) return outcome;
    dual.reset();
  }
  if (is_smooth && problem.loss == Loss::squared) {
    attempt(ConjugateSteps(problem, point, options.most_iterations), Effort::quick);
  } else if (is_smooth) {
    outcome.iterations += start_in_row_span(problem, first_goal(problem, options),
                                            static_cast<double>(options.most_iterations), point);
    attempt(QuasiNewton(problem, point), Effort::quick);
  } else {
    const bool is_orthant_wise = OrthantWise::suits(problem);
    if (is_orthant_wise) attempt(OrthantWise(problem, point), Effort::quick);
    if (!is_orthant_wise || outcome.stop == Stop::rounding)
      attempt(ProximalNewton(problem, point, false), Effort::quick);
  }
  if (outcome.stop != Stop::rounding) return outcome;

  problem.always_precise = affordable_precise_columns(problem);
  // No smooth solver steps along the common shift, but rounding may have.
  if (is_smooth) remove_common_shift(point.theta);
  point = problem.evaluate(std::move(point.theta));
  is_smooth ? attempt(Newton(problem, point), Effort::thorough)
            : attempt(ProximalNewton(problem, point, true), Effort::thorough);
  return outcome;
}

}  // namespace vorofit
