#include "vorofit/solvers/firth.hpp"

#include <optional>

#include "vorofit/matrix/kernels.hpp"
#include "vorofit/reductions/scores.hpp"
#include "vorofit/solvers/secants.hpp"

namespace vorofit {
namespace {

// Distances are g'H^-1 g, in squared standard errors. Under the second, rounding in the determinant
// may hide what a step gains.
constexpr double kFirthGoal = 1e-20, kFirthNear = 1e-5;
constexpr int kFirthHalvings = 60, kNearFirthHalvings = 4;

class FirthPoint final : public CurvatureModel {
 public:
  // Its value is infinite where saturated rows leave the Hessian singular.
  FirthPoint(const Problem& problem, Table theta, Indices& entries, bool drops_dependent)
      : point(problem.evaluate(std::move(theta), Order::hessian)) {
    if (!std::isfinite(point.value)) return;
    const Hessian hessian(problem, HessianRows::of(problem), point, entries);
    const Cholesky factor = hessian.resolved_factor();
    const Indices held = factor.held();
    point.value =
        held.empty() || drops_dependent ? point.loss - factor.log_determinant() / 2 : kInfinity;
    if (point.value == kInfinity) return;
    root_ = Table::Zero(problem.width(), factor.size());
    root_(entries, Eigen::indexing::all) = factor.inverse_root();
    for (const Index at : held) entries[at] = -1;
    entries.erase(std::remove(entries.begin(), entries.end(), -1), entries.end());
    point.gradient +=
        problem.source.sum(JeffreysGradient{problem.predictor(point), root_}).gradient;
    distance = inner_products(root_, point.gradient).squaredNorm();
  }

  void solve(Table& gradient) const override {
    gradient = multiply_tables(root_, inner_products(root_, gradient));
  }

  Point point;
  double distance = kInfinity;

 private:
  Table root_;
};

std::optional<FirthPoint> firth_step(const Problem& problem, const FirthPoint& from,
                                     Table direction, Indices& entries) {
  const bool is_near = from.distance < kFirthNear;
  for (int halving = 0; halving < (is_near ? kNearFirthHalvings : kFirthHalvings); ++halving) {
    FirthPoint next(problem, from.point.theta + direction, entries, false);
    const double promised = tuning::kArmijoShare * dot(direction, from.point.gradient);
    if (is_near ? next.distance < from.distance : next.point.value <= from.point.value + promised)
      return next;
    direction /= 2;
  }
  return std::nullopt;
}

Outcome descend_firth(const Problem& problem, const Options& options, Point& point) {
  Indices entries = all_entries(problem);
  FirthPoint current(problem, point.theta, entries, true);
  if (!std::isfinite(current.point.value)) throw NotFinite();
  Outcome outcome{Stop::rounding, {}, 0, "lbfgs"};
  Secants secants(problem);
  while (current.distance > kFirthGoal) {
    if (outcome.iterations >= static_cast<double>(options.most_iterations)) {
      outcome.stop = Stop::iteration_limit;
      break;
    }
    outcome.iterations += tuning::kIterationsPerModel;
    std::optional<FirthPoint> next =
        firth_step(problem, current, secants.direction(current.point.gradient, current), entries);
    if (!next) break;
    secants.remember(current.point, next->point);
    current = *std::move(next);
    if (options.observe &&
        options.observe(static_cast<Index>(outcome.iterations), kInfinity, current.point.theta)) {
      outcome.stop = Stop::observer;
      break;
    }
  }
  if (current.distance <= std::max(options.tolerance, kLeastTolerance) * current.point.loss)
    outcome.stop = Stop::converged;
  point = std::move(current.point);
  return outcome;
}

}  // namespace

Outcome minimise_firth(const Problem& problem, const Options& options, Table& theta) {
  Point from_given{theta}, from_zero{Table::Zero(theta.rows(), 1)};
  const Outcome first = descend_firth(problem, options, from_given);
  if (theta.any() && first.stop != Stop::observer) {
    const Outcome second =
        descend_firth(problem, {options.tolerance, true, options.most_iterations}, from_zero);
    if (from_zero.value < from_given.value - kFirthNear) {
      theta = std::move(from_zero.theta);
      return second;
    }
  }
  theta = std::move(from_given.theta);
  return first;
}

}  // namespace vorofit
