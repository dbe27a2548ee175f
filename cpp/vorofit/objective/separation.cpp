#include "vorofit/objective/separation.hpp"

#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/objective/curvature.hpp"
#include "vorofit/reductions/gram.hpp"

namespace vorofit {

bool has_saturated_direction(const Objective& objective, const Point& point,
                             bool is_near_singular) {
  const Index width = objective.width();
  const Table squares = point.grams.empty() ? objective.curvature(point, Sum::diagonal)[1]
                                            : Hessian(objective, point.grams[0]).diagonal();
  const double weight = objective.mean_weight * static_cast<double>(objective.source.shape().rows);
  const Vector least = squares.topRows(width - 1).rowwise().minCoeff();
  if ((least.array() < 1e-10 * weight * objective.mean_squares.array()).any()) return true;
  if (!is_near_singular) return false;

  // The Hessian may be singular only where the columns themselves are dependent.
  const Index rows = width - !objective.penalty.has_intercept;
  const Table gram = objective.source.sum(Gram{weights_alone(width - 1)}).grams;
  const Index dependent = Cholesky::of_semidefinite([&] {
                            return Table(gram.topLeftCorner(rows, rows));
                          }).count_pivots_below(1e-7);
  const Hessian hessian(objective, objective.curvature(point, objective.full_gram())[0]);
  const Indices entries = hessian.free_entries();
  const Index flat = Cholesky::of_semidefinite([&] {
                       return hessian.restricted(entries);
                     }).count_pivots_below(1e-11);
  return flat > dependent * size_of(entries) / rows;
}

}  // namespace vorofit
