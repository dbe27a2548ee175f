#include "vorofit/solvers/orthant_wise.hpp"

#include "vorofit/curvature/centred_diagonal.hpp"
#include "vorofit/curvature/ladder.hpp"
#include "vorofit/routes.hpp"
#include "vorofit/solvers/line_search.hpp"

namespace vorofit {

using namespace tuning;

bool OrthantWise::suits(const Problem& problem) {
  const double hessian_cycles =
      thresholds.hessian_price * model_cost(problem, Level::full, 0).build_cycles;
  return problem.lines >= thresholds.orthant_classes && problem.columns->stiff.empty() &&
         hessian_cycles > kOrthantHessianPasses * problem.pass_cycles();
}

OrthantWise::OrthantWise(const Problem& problem, Point& point)
    : Solver(problem, point), secants_(problem) {
  note(Route::orthant_wise);
  if (point.gradient.size() == 0) point = problem.evaluate(std::move(point.theta));
  if (!std::isfinite(point.value)) throw NotFinite();
}

void OrthantWise::Diagonal::solve(Table& gradient) const {
  gradient.array() *= free.array();
  solve_centred(means, gradient, [&] { gradient.array() *= inverses.array() * free.array(); });
  gradient.bottomRows(1).array() *= free.bottomRows(1).array();
}

void OrthantWise::renew_model() {
  CentredDiagonal diagonal(problem_, problem_.moments(point_));
  diagonal.spreads = diagonal.spreads.cwiseMax(least_curvatures(problem_, point_).colwise() -
                                               problem_.penalty.ridge);
  model_.inverses = diagonal.inverses(problem_.penalty);
  model_.means = std::move(diagonal.means);
  secants_.note_model(model_);
  next_renewal_ = kFirstRenewal + 2 * steps_;
}

Gaps OrthantWise::plan(const Gaps&) {
  const double forecast = forecast_(point_);
  return {std::min(promise_ / point_.value, forecast), forecast};
}

double OrthantWise::project(const Table& step) {
  const Penalty& penalty = problem_.penalty;
  direction_ = step;
  double promise = 0;
  for (Index k = 0; k < step.cols(); ++k) {
    for (Index j = 0; j < step.rows(); ++j) {
      const double x = point_.theta(j, k), side = x != 0 ? x : -violations_(j, k);
      double& change = direction_(j, k);
      if (penalty.lasso[j] > 0 && (x + change > 0) != (side > 0)) change = -x;
      promise -= violations_(j, k) * change;
    }
  }
  return promise;
}

bool OrthantWise::step() {
  if (steps_++ == next_renewal_) renew_model();
  violations_ = Table::NullaryExpr(problem_.width(), problem_.lines, [&](Index j, Index k) {
    return problem_.penalty.violation(j, point_.theta(j, k), point_.gradient(j, k));
  });
  model_.free = (point_.theta.array() != 0 || violations_.array() != 0).cast<double>();
  // Stopping entries at 0 can turn a long step uphill, but not a short one.
  Table whole = secants_.direction(violations_, model_, &model_.free);
  for (int trial = 0; !((promise_ = project(whole)) > 0) && trial < kMostTrials; ++trial)
    whole /= 2;

  std::optional<Step> step = search_line(problem_, point_, direction_, -promise_);
  if (!step) return false;
  secants_.remember(point_, step->point);
  iterations_ += kIterationsPerStep * step->trials;
  if (promise_ < promise_at_advance_ / kOrthantAdvance) {
    promise_at_advance_ = promise_;
    last_advance_ = steps_;
  }
  return move_to(std::move(step->point), promise_) < kIdleQuasiNewtonSteps &&
         steps_ - last_advance_ < kOrthantPatience;
}

}  // namespace vorofit
