#include "vorofit/objective/source.hpp"

#include "vorofit/matrix/double_double.hpp"
#include "vorofit/matrix/leja.hpp"

namespace vorofit {

void Sums::add(const Sums& other, Sum sum) {
  if (sum == Sum::leja_points) {
    // A tournament: the points of the whole are chosen among those of its parts.
    Table& points = tables[0];
    const Panel lines(2, 2 * points.rows());
    for (Index j = 0; j < points.cols(); ++j) {
      Eigen::Map<Vector>(lines[0], 2 * points.rows()) << points.col(j), other.tables[0].col(j);
      choose_leja_points(lines[0], 2 * points.rows(), lines[1], points.rows(), &points(0, j));
    }
    return;
  }
  losses += other.losses;
  weights += other.weights;
  if (sum == Sum::ranges) {
    tables[0] = tables[0].cwiseMin(other.tables[0]);
    tables[1] = tables[1].cwiseMax(other.tables[1]);
  }
  for (Index at = sum == Sum::ranges ? 2 : 0; at < size_of(tables); ++at)
    tables[at] += other.tables[at];
  if (sum != Sum::precise_gradient) {
    gradient += other.gradient;
    return;
  }
  for (Index at = 0; at < gradient.size(); ++at) {
    const Precise total = exact_sum(gradient(at), other.gradient(at));
    gradient(at) = total.high;
    tables[0](at) += total.low;
  }
}

}  // namespace vorofit
