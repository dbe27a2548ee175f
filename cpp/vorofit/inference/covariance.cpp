#include "vorofit/inference/covariance.hpp"

#include <cmath>

#include "vorofit/curvature/hessian.hpp"
#include "vorofit/problem/units.hpp"

namespace vorofit {

LogisticErrors logistic_errors(const Problem& problem, const Table& theta) {
  const Point point = problem.evaluate(from_user(problem, theta), Order::hessian);
  if (!std::isfinite(point.value)) throw NotFinite();
  const Hessian hessian(problem, HessianRows::of(problem), point, all_entries(problem));
  const Cholesky factor = hessian.resolved_factor();
  if (!factor.held().empty()) return {point.loss};

  const Index width = problem.width(), columns = width - 1,
              contrasts = std::max<Index>(problem.lines - 1, 1);
  Table root = Table::Zero(width * problem.lines, factor.size());
  root(hessian.entries(), Eigen::indexing::all) = factor.inverse_root();
  const Transform unchanged{{}, Vector::Zero(columns), Vector::Ones(columns)};
  const Expansion expansion(
      columns, problem.columns->is_transformed() ? problem.columns->transform : unchanged);
  LogisticErrors result{point.loss,
                        point.gradient.reshaped().transpose().lazyProduct(root).squaredNorm(),
                        Table(width, contrasts)};
  for (Index k = 0; k < contrasts; ++k) {
    result.errors.col(k) = standard_errors(
        expansion, problem.lines == 1
                       ? root
                       : Table(root.middleRows((k + 1) * width, width) - root.topRows(width)));
  }
  return result;
}

}  // namespace vorofit
