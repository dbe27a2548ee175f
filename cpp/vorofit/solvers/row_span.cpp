#include "vorofit/solvers/row_span.hpp"

#include "vorofit/problem/row_space.hpp"
#include "vorofit/routes.hpp"
#include "vorofit/solvers/quasi_newton.hpp"

namespace vorofit {

using namespace tuning;

double start_in_row_span(const Problem& problem, const Gaps& goal, double most_iterations,
                         Point& point) {
  const Index rows = problem.shape().rows, columns = problem.shape().columns;
  const auto ridges = problem.penalty.ridge.head(columns).array();
  // A stiff column would swamp X X'.
  if (!problem.source.dense_matrix() ||
      static_cast<double>(columns) < kWideRatio * static_cast<double>(rows) || ridges[0] == 0 ||
      (ridges != ridges[0]).any() || !problem.columns->stiff.empty())
    return 0;
  const double passes = RowSpace::kernel_cycles(problem.shape()) / problem.pass_cycles();
  if (passes > kUsualPasses) {
    QuasiNewton direct(problem, point);
    if (direct.approach(goal, std::min(most_iterations, passes / kPassesPerIteration)))
      return direct.iterations();
  }

  note(Route::row_span);
  const RowSpace space = RowSpace::of(*problem.source.dense_matrix());
  const Cholesky factor = Cholesky::with_jitter(space.kernel());
  const Table root = factor.root();
  Rows reduced_rows = problem.source.rows();
  reduced_rows.matrix = std::make_shared<DenseMatrix>(view_of(root).transposed());
  reduced_rows.tally = nullptr;
  const Penalty penalty{problem.penalty.ridge.tail(rows + 1), Vector::Zero(rows + 1),
                        problem.penalty.has_intercept};
  Problem reduced{Source(reduced_rows), problem.loss, problem.lines, penalty, {}, problem.labels};
  const auto surveyed =
      std::make_shared<Columns>(Columns::survey(reduced.source, {0, Centring::none, true}));
  if (surveyed->is_transformed()) return 0;
  surveyed->class_shares = problem.columns->class_shares;
  surveyed->stiff.clear();
  reduced.columns = surveyed;

  Point in_span{Table::Zero(rows + 1, problem.lines)};
  in_span.theta.bottomRows(1) = point.theta.bottomRows(1);
  QuasiNewton solver(reduced, in_span);
  solver.approach(goal, most_iterations);
  // The whole problem has no Hessian, and must prove it from its gradient alone.
  if (!(Forecast(reduced)(in_span) <= goal.bound))
    solver.approach({kSpanGoalShare * goal.bound, goal.bound}, most_iterations);

  // theta = X' R^-1 z
  for (Index k = 0; k < problem.lines; ++k)
    factor.multiply_by_inverse_root(in_span.theta.col(k).head(rows));
  Table theta(columns + 1, problem.lines);
  theta << space.to_columns(in_span.theta), in_span.theta.bottomRows(1);
  if (Point start = problem.evaluate(std::move(theta)); start.value < point.value)
    point = std::move(start);
  return solver.iterations();
}

}  // namespace vorofit
