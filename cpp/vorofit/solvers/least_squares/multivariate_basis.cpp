#include "vorofit/solvers/least_squares/multivariate_basis.hpp"

#include <algorithm>
#include <set>

#include "vorofit/matrix/leja.hpp"
#include "vorofit/matrix/polynomial.hpp"
#include "vorofit/solvers/least_squares/shear.hpp"

namespace vorofit {
namespace {

// About what the condition number gains, by the largest product at an outlier. Less is not worth
// it.
constexpr double kLeastGain = 1e4;
// At a row that gets no term. Beyond this, new rows like it would be lost in the rounding.
constexpr double kLargestExplainedTerm = 1e26;

// Distinct rows, the farthest first.
Table find_outliers(const Table& rows, const FarRows::Fences& fences) {
  Table ratios = Table::NullaryExpr(rows.rows(), rows.cols(),
                                    [&](Index i, Index j) { return fences.ratio(j, rows(i, j)); });
  Indices far;
  for (Index i = 0; i < rows.rows(); ++i) {
    if (ratios.row(i).maxCoeff() > 1 && !is_among(rows.row(i), rows(far, Eigen::indexing::all)))
      far.push_back(i);
  }
  // Where a column has too many, the nearest of them must not crowd out other columns' outliers.
  for (Index j = 0; j < rows.cols() && size_of(far) > FarRows::kMostOutliers; ++j) {
    Vector sorted = ratios(far, j);
    std::sort(sorted.begin(), sorted.end(), std::greater<>());
    ratios.col(j) /= std::max(sorted[FarRows::kMostOutliers], 1.0);
  }
  const Vector largest = largest_in_rows(ratios);
  std::stable_sort(far.begin(), far.end(),
                   [&](Index a, Index b) { return largest[a] > largest[b]; });
  far.resize(std::min((largest(far).array() > 1).count(), FarRows::kMostOutliers));
  return rows(far, Eigen::indexing::all);
}

Table without(const Table& rows, const Table& outliers) {
  Indices others;
  for (Index i = 0; i < rows.rows(); ++i) {
    if (!is_among(rows.row(i), outliers)) others.push_back(i);
  }
  return rows(others, Eigen::indexing::all);
}

// Among the values of the usual rows, and the points of all rows but those that only outliers
// reach. They repeat once the values are used up.
Table leja_points_of(const Table& usual, const Table& outliers, const Table& points,
                     const Vector& centres) {
  Table own(points.rows(), points.cols());
  const Index count = usual.rows() + points.rows();
  const Panel lines(2, count);
  for (Index j = 0; j < points.cols(); ++j) {
    const double reach = (usual.col(j).array() - centres[j]).matrix().lpNorm<Eigen::Infinity>();
    Eigen::Map<Vector>(lines[0], count) << usual.col(j), points.col(j).unaryExpr([&](double x) {
      return (outliers.col(j).array() == x).any() && std::abs(x - centres[j]) > reach ? kNotANumber
                                                                                      : x;
    });
    choose_leja_points(lines[0], count, lines[1], own.rows(), &own(0, j), centres[j]);
  }
  return own;
}

// Newton's basis on those points. Sheared variables get points of their own, among the usual rows.
Transform basis_on(const Table& usual, Table points, Table shear, Transform basis) {
  const Panel lines(2, usual.rows());
  for (Index j = 0; j < shear.rows(); ++j) {
    if (!shear.row(j).any()) continue;
    Eigen::Map<Vector> values(lines[0], usual.rows());
    values = usual.col(j) - (usual.rowwise() - points.row(0)).lazyProduct(shear.row(j).transpose());
    choose_leja_points(lines[0], usual.rows(), lines[1], points.rows(), &points(0, j),
                       lower_median({values.begin(), values.end()}));
  }
  basis.shear = std::move(shear);
  return newtons_basis(points, std::move(basis));
}

// The products that have a factor for each usual value of some variable.
std::vector<bool> find_flat(const PolynomialBasis& basis, const Table& points,
                            const Indices& linear) {
  std::vector<bool> are_flat(basis.size());
  for (Index j = 0; j < points.cols(); ++j) {
    const Index values = size_of(std::set(points.col(j).begin(), points.col(j).end()));
    if (values == points.rows() || std::binary_search(linear.begin(), linear.end(), j)) continue;
    const Vector powers = basis.sum_over_factors(Vector::Unit(points.cols(), j));
    for (Index t = 0; t < basis.size(); ++t)
      are_flat[t] = are_flat[t] || powers[t] >= static_cast<double>(values);
  }
  return are_flat;
}

}  // namespace

void choose_multivariate_basis(const Extent::Result& extent, bool may_shear, Basis& chosen) {
  const FarRows::Fences fences = extent.far.fences(extent.leja.points);
  const Table origin = Table::Zero(1, extent.far.rows.cols());
  // Without an intercept, the polynomial has to pass through the origin, as if a row lay there.
  const bool has_origin = !chosen.basis.has_intercept;
  const Table shear =
      may_shear ? find_shear(fences.within(chosen.sample), chosen.basis.degree) : Table();
  chosen.basis = basis_on(
      extent.far.rows,
      leja_points_of(extent.far.rows, origin.topRows(0), extent.leja.points, fences.centres),
      has_origin ? Table() : shear, std::move(chosen.basis));
  Table outliers = without(find_outliers(extent.far.rows, fences), origin.topRows(has_origin));
  while (outliers.rows() + has_origin > 0) {
    Table apart(has_origin + outliers.rows(), origin.cols());
    apart << origin.topRows(has_origin), outliers;
    const Table usual = without(extent.far.rows, apart);
    const Table points = leja_points_of(usual, apart, extent.leja.points, fences.centres);
    Transform basis = basis_on(usual, points, shear, chosen.basis);
    basis.has_intercept |= has_origin;
    const PolynomialBasis old(origin.cols(), basis);
    basis.has_intercept = chosen.basis.has_intercept;
    const PreciseTable terms = old.products_at(apart);
    if (!terms.low.allFinite()) return;
    if (outliers.rows() > 0 &&
        terms.high.bottomRows(outliers.rows()).cwiseAbs().maxCoeff() < kLeastGain) {
      outliers.resize(0, origin.cols());
      continue;
    }
    Eliminated found = eliminate(terms, find_flat(old, points, basis.linear), has_origin);
    Indices redundant;
    for (const Index row : found.explained) {
      if (terms.high.row(row).cwiseAbs().maxCoeff() > kLargestExplainedTerm)
        redundant.push_back(row);
    }
    if (!redundant.empty()) {
      outliers = without(outliers, apart(redundant, Eigen::indexing::all));
      continue;
    }
    chosen.old_sizes =
        old.products_at(usual).high.colwise().norm() / std::sqrt(std::max<Index>(usual.rows(), 1));
    chosen.sure_terms = found.sure_terms;
    basis.elimination = std::move(found.elimination);
    basis.elimination.rows = apart;
    chosen.basis = std::move(basis);
    return;
  }
}

}  // namespace vorofit
