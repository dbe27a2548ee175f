#include "vorofit/solvers/conjugate_steps.hpp"

#include "vorofit/curvature/diagonal_model.hpp"
#include "vorofit/curvature/exact_model.hpp"
#include "vorofit/matrix/conjugate_gradients.hpp"
#include "vorofit/reductions/hessian_product.hpp"
#include "vorofit/routes.hpp"

namespace vorofit {

using namespace tuning;

namespace {

// The directions that no row has, such as those between rare words, all have the ridge's curvature.
// The diagonal would scatter that cluster, so the model goes only half way to it.
Model halfway_model(const Problem& problem, const Point& point) {
  CentredDiagonal diagonal(problem, problem.moments(point));
  const auto ridges = problem.penalty.ridge.array();
  const Eigen::ArrayXd whole = diagonal.spreads.array() + ridges;
  diagonal.spreads = (whole * ridges).sqrt().max(whole / kMostUnderDiagonal) - ridges;
  if (!problem.penalty.has_intercept) diagonal.spreads.bottomRows(1).setConstant(kInfinity);
  Model rough = diagonal_model(problem.penalty, std::move(diagonal));
  if (problem.columns->stiff.empty()) return rough;
  Hessian block(problem, HessianRows::of(problem), point,
                entries_on(problem, problem.columns->stiff));
  return std::make_unique<ExactModel>(FactoredHessian(std::move(block), true), std::move(rough));
}

}  // namespace

Table solve_normal_equations(
    const Problem& problem, const CurvatureModel& model, const Point& point,
    const std::function<bool(const Table&, const Table&, double)>& is_done) {
  note(Route::iterated_least_squares);
  HessianProduct request = gram_product(Table(problem.width(), 1));
  const Table* latest = nullptr;
  return conjugate_gradients<Table>(
      -point.gradient,
      [&](const Table& direction) {
        request.directions = direction;
        Table product = problem.source.sum(request).products;
        product.array() += problem.penalty.ridge.array() * direction.array();
        product.bottomRows(1) *= problem.penalty.has_intercept;
        return product;
      },
      [&](const Table& residual) {
        Table solved = *(latest = &residual);
        model.solve(solved);
        return solved;
      },
      [&](const Table& so_far, double left) { return is_done(so_far, *latest, left); });
}

ConjugateSteps::ConjugateSteps(const Problem& problem, Point& point, Index most_iterations)
    : Solver(problem, point),
      model_(halfway_model(problem, point)),
      most_products_(std::min(
          kMostProducts,
          static_cast<Index>(static_cast<double>(most_iterations) / kIterationsPerStep))) {}

Gaps ConjugateSteps::plan(const Gaps& goal) {
  goal_ = std::min(goal.bound, goal.distance);
  const double bound = forecast_(point_);
  return {bound, bound};
}

bool ConjugateSteps::step() {
  Index products = 0;
  Point foreseen{{}};
  double next_look = kInfinity;  // the forecast falls about as the residual does
  direction_ = solve_normal_equations(
      problem_, *model_, point_, [&](const Table& so_far, const Table& pull, double left) {
        if (++products >= most_products_ || left <= kSolvedResidual) return true;
        if (left > next_look) return false;
        foreseen.gradient = pull;  // the forecast ignores its sign
        foreseen.value = std::max(point_.value + so_far.cwiseProduct(point_.gradient).sum() / 2,
                                  problem_.least_value);
        const double forecast = forecast_(foreseen);
        next_look = left * std::sqrt(goal_ / forecast);
        return forecast <= goal_;
      });
  iterations_ += kIterationsPerStep * static_cast<double>(products + 1);
  Point next = problem_.evaluate(point_.theta + direction_);
  if (!(next.value <= point_.value * (1 + kValueNoise))) return false;
  const double promise = -direction_.cwiseProduct(point_.gradient).sum();
  return move_to(std::move(next), promise) < kIdleNewtonSteps && iterations_ < kMostQuickIterations;
}

}  // namespace vorofit
