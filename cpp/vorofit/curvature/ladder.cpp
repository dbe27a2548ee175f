#include "vorofit/curvature/ladder.hpp"

#include "vorofit/curvature/class_model.hpp"
#include "vorofit/curvature/diagonal_model.hpp"
#include "vorofit/curvature/exact_model.hpp"
#include "vorofit/curvature/low_rank_model.hpp"
#include "vorofit/curvature/shared_model.hpp"
#include "vorofit/routes.hpp"

namespace vorofit {

bool applies(const Problem& problem, Level level) {
  if (static_cast<int>(level) > thresholds.richest_model) return false;
  if (level == Level::low_rank)
    return problem.width() > thresholds.low_rank_columns && !problem.shape().is_sparse;
  if (level == Level::full) return problem.width() * problem.lines <= thresholds.exact_entries;
  return level == Level::diagonal || problem.lines > 1;
}

ModelCost model_cost(const Problem& problem, Level level, double sample_rows) {
  const Shape& shape = problem.shape();
  const auto width = static_cast<double>(problem.width()),
             classes = static_cast<double>(problem.lines);
  constexpr double kDrawPasses = 2.5;
  const double pass = problem.pass_cycles();
  if (level == Level::diagonal) return {2 * pass, width * classes, 0};
  if (level == Level::low_rank) {
    const double products = 1.25 * static_cast<double>(shape.rows) *
                            shape.product_cycles_per_row(kLowRank + problem.lines);
    const double factors = width * kLowRank;
    return {2 * pass + products + 20 * factors, factors * (2 + classes) / 8, 48 * factors};
  }
  const bool has_pairs = level == Level::full && problem.lines > 1;
  const double blocks = level == Level::per_class ? classes : 1;
  const Index size = problem.width() * (has_pairs ? problem.lines - 1 : 1);
  const auto entries = static_cast<double>(size * size);
  const double rows = sample_rows > 0 ? sample_rows : static_cast<double>(shape.rows);
  const double summing =
      blocks * problem.gram_cycles(has_pairs ? problem.exact_weighting().count : 1, rows) +
      (sample_rows > 0 ? kDrawPasses * pass : 0);
  const bool came_along = level == Level::full && problem.usual_order() == Order::hessian;
  return {(came_along ? 0 : summing) + blocks * Cholesky::cycles(size),
          entries * (has_pairs ? 1 : classes) / 3, 8 * entries * (blocks + 1.5)};
}

Order order_of(Level level) {
  return level == Level::full        ? Order::hessian
         : level == Level::per_class ? Order::class_blocks
         : level == Level::shared    ? Order::shared_block
                                     : Order::gradient;
}

Model build_model(const Problem& problem, const Problem& from, const Point& point, Level level,
                  double sample_rows, const Indices& exact_entries) {
  if (level == Level::per_class) return class_model(from, point, sample_rows);
  Model rough;
  if (level < Level::full) {
    rough = level == Level::diagonal   ? diagonal_model(from, point)
            : level == Level::low_rank ? low_rank_model(from, point)
                                       : shared_model(from, point, sample_rows);
    if (exact_entries.empty()) return rough;
  }
  note(rough ? Route::stiff_block : Route::full_model);
  Hessian hessian(problem,
                  sample_rows > 0 && !rough ? HessianRows::drawn(from, point, sample_rows)[0]
                                            : HessianRows::of(from),
                  point, rough ? exact_entries : all_entries(problem));
  hessian.raise_diagonal(least_curvatures(problem, point));
  // Resolving takes rounds, which remote rows spend only once the certificate has refused.
  const bool may_resolve = problem.source.is_local() || rough;
  return std::make_unique<ExactModel>(FactoredHessian(std::move(hessian), may_resolve),
                                      std::move(rough));
}

}  // namespace vorofit
