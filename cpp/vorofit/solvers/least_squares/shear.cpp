#include "vorofit/solvers/least_squares/shear.hpp"

#include <cmath>
#include <set>

#include "vorofit/routes.hpp"

namespace vorofit {

// Gram and Schmidt's method on the centred columns.
Table find_shear(const Table& rows, Index degree) {
  constexpr double kLeastRemainder = 1e-6;  // a smaller share of the spread may be rounding
  constexpr Index kLeastRowsEach = 3;       // fewer rows a variable show correlations by chance
  Table remainders = rows.rowwise() - rows.colwise().mean(), shear;
  Indices earlier;
  double least_share = 1;
  for (Index j = 0; j < rows.cols(); ++j) {
    if (size_of(std::set(rows.col(j).begin(), rows.col(j).end())) <= degree) continue;
    if (kLeastRowsEach * size_of(earlier) >= rows.rows()) break;
    auto own = remainders.col(j);
    const double spread = own.norm();
    Vector slopes = Vector::Zero(rows.cols());
    for (const Index other : earlier) {
      const double slope = own.dot(remainders.col(other)) / remainders.col(other).squaredNorm();
      own -= slope * remainders.col(other);
      slopes += slope * (Vector::Unit(rows.cols(), other) - shear.row(other).transpose());
    }
    if (!(own.norm() > kLeastRemainder * spread)) continue;
    least_share = std::min(least_share, own.norm() / spread);
    if (shear.size() == 0) shear.setZero(rows.cols(), rows.cols());
    shear.row(j) = slopes;
    earlier.push_back(j);
  }
  if (std::pow(least_share, -degree) < thresholds.shear_gain) return {};
  note(Route::sheared_basis);
  return shear;
}

}  // namespace vorofit
