#include "vorofit/solvers/conjugate_steps.hpp"

#include "vorofit/curvature/diagonal_model.hpp"
#include "vorofit/curvature/exact_model.hpp"
#include "vorofit/matrix/conjugate_gradients.hpp"
#include "vorofit/reductions/hessian_product.hpp"
#include "vorofit/routes.hpp"

namespace vorofit {

using namespace tuning;

namespace {

// The stiff columns and, as far as a few passes pay for their Hessian, those whose curvature over
// their ridge stands out from the rest, as that of common words does.
Indices heavy_columns(const Problem& problem, const Point& origin) {
  const Columns& columns = *problem.columns;
  const Index last = problem.width() - 1;
  const auto ratios = 1 + problem.total_weight() * columns.mean_squares.head(last).array() /
                              problem.penalty.ridge.head(last).array();
  const double most_cycles = kHeavyPasses * problem.pass_cycles();
  Index count = (ratios > kHeavyRatio * ratios.mean()).count();
  while (count > 0 && Cholesky::cycles(count) > most_cycles / 2) count = count * 7 / 8;
  if (count <= size_of(columns.stiff)) return columns.stiff;
  for (Indices heavy = columns.largest(count); heavy.size() > columns.stiff.size();
       heavy.resize(heavy.size() / 2)) {
    if (Hessian::cycles(problem, origin, entries_on(problem, heavy),
                        static_cast<double>(problem.shape().rows)) <= most_cycles)
      return heavy;
  }
  return columns.stiff;
}

// The directions that no row has, such as those between rare words, all have the ridge's curvature.
// The diagonal would scatter that cluster, so the model goes only half way to it.
Model halfway_model(const Problem& problem, const Point& origin, const Indices& heavy) {
  CentredDiagonal diagonal(problem, problem.moments(origin));
  const auto ridges = problem.penalty.ridge.array();
  auto curvatures = diagonal.spreads.col(0).array();
  curvatures += ridges;
  const Eigen::ArrayXd of_heavy = curvatures(heavy);
  const double of_ones = curvatures[problem.width() - 1];
  curvatures = (curvatures * ridges).sqrt().max(curvatures / kMostUnderDiagonal);
  if (heavy.size() > problem.columns->stiff.size()) {
    note(Route::blocked_least_squares);
    // So that the others' eigenvalues end about where the heavy columns' own Hessian puts theirs.
    const double raise = kHeavyLead * of_heavy[of_heavy.size() - 1] / curvatures[heavy.back()];
    curvatures(heavy) = of_heavy;
    curvatures.tail(1) = of_ones;
    curvatures *= raise;
  }
  curvatures -= ridges;
  if (!problem.penalty.has_intercept) curvatures.tail(1) = kInfinity;
  return diagonal_model(problem.penalty, std::move(diagonal));
}

// The Hessian is the same everywhere, and is summed quickest at 0.
Model preconditioner(const Problem& problem) {
  const Point origin{Table::Zero(problem.width(), 1)};
  const Indices heavy = heavy_columns(problem, origin);
  if (heavy.empty()) return halfway_model(problem, origin, heavy);
  FactoredHessian block({problem, HessianRows::of(problem), origin, entries_on(problem, heavy)},
                        true);
  return std::make_unique<ExactModel>(std::move(block), halfway_model(problem, origin, heavy));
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
      model_(preconditioner(problem)),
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
