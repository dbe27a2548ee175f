#include "vorofit/solvers/least_squares/basis.hpp"

#include <algorithm>
#include <cmath>

#include "vorofit/matrix/leja.hpp"
#include "vorofit/matrix/polynomial.hpp"
#include "vorofit/solvers/least_squares/multivariate_basis.hpp"

namespace vorofit {

Basis choose_basis(const Source& source, const LeastSquaresObjective& objective) {
  return choose_basis(source.sum(extent_for(objective)), objective);
}

Extent extent_for(const LeastSquaresObjective& objective) {
  return {{objective.degree > 1 ? objective.degree + 1 : 0, objective.linear}};
}

Basis choose_basis(const Extent::Result& extent, const LeastSquaresObjective& objective,
                   bool may_shear) {
  const Ranges::Result& ranges = extent.ranges;
  const Index columns = ranges.least.size() - objective.targets;
  Basis chosen{{{},
                Vector::Zero(columns),
                Vector::Ones(columns),
                objective.degree,
                objective.has_intercept,
                objective.linear},
               Vector::Zero(objective.targets),
               Vector::Ones(columns)};
  for (Index j = 0; j < columns + objective.targets; ++j) {
    const double least = ranges.least(j), greatest = ranges.greatest(j),
                 radius = greatest / 2 - least / 2;
    if (!std::isfinite(radius)) continue;
    const double mean = std::clamp(ranges.sums(j) / ranges.counts(j), least, greatest);
    const double centre = objective.has_intercept && std::abs(mean) > radius / 3 ? mean : 0;
    if (j >= columns) {
      chosen.target_centres[j - columns] = centre;
    } else {
      chosen.basis.shift[j] = centre;
      chosen.usual_sizes[j] =
          std::ldexp(1.4, static_cast<int>(ranges.exponents[j] / ranges.counts[j]));
      const double size = std::max(-least, greatest);
      if (size > 1e100 ||
          (size < 1e-100 && size > 1e-300 && (objective.ridge == 0 || objective.standardizes)))
        chosen.basis.scale[j] = std::ldexp(1, -std::ilogb(size));
    }
  }
  if (objective.degree == 1) return chosen;

  chosen.sample = extent.far.sample();
  if (chosen.sample.size() == 0) chosen.sample = extent.leja.points;
  if (extent.far.rows.size() > 0) {
    // A ridge is on the monomials, which a shear would make nearly dependent in its turn.
    choose_multivariate_basis(extent, may_shear && objective.ridge == 0, chosen);
  } else {
    chosen.basis = newtons_basis(extent.leja.points, std::move(chosen.basis));
  }
  return chosen;
}

Transform newtons_basis(const Table& points, Transform basis) {
  const Table finite = points.unaryExpr([](double x) { return std::isfinite(x) ? x : 0; });
  Table scales(points.cols(), basis.degree);
  for (Index j = 0; j < points.cols(); ++j) scales.row(j) = leja_scales(finite.col(j));
  scales(basis.linear, Eigen::indexing::all).setOnes();
  basis.shift = finite.topRows(basis.degree).transpose().reshaped();
  basis.scale = scales.reshaped();
  return basis;
}

Vector term_noises(const Basis& chosen, const LeastSquaresObjective& objective, const Vector& norms,
                   double total_weight) {
  const Index variables = chosen.usual_sizes.size(), terms = norms.size() - 1;
  const Transform& basis = chosen.basis;
  const bool is_combined = !basis.elimination.empty();
  const Vector old_norms = is_combined
                               ? Vector(chosen.old_sizes.head(terms) * std::sqrt(total_weight))
                               : Vector(norms.head(terms));
  // The first terms are the variables themselves. A sheared one has the noise of all its parts.
  const Vector own_sizes = old_norms.head(variables) / std::sqrt(total_weight);
  Vector sizes = own_sizes, shares(variables);  // the first become those before the shear
  Vector of_variables(variables);               // their noise
  for (Index j = 0; j < variables; ++j) {
    const double scale = basis.scale[j];
    double of_others = 0;
    for (Index other = 0; other < j && basis.shear.size() > 0; ++other) {
      const double weight = std::abs(basis.shear(j, other)) * scale / basis.scale[other];
      sizes[j] += weight * sizes[other];
      of_others += weight * of_variables[other];
    }
    shares[j] = 2 * kEpsilon + noise_share(sizes[j], basis.shift[j] * scale,
                                           chosen.usual_sizes[j] * scale, objective.ridge == 0);
    of_variables[j] = shares[j] * sizes[j];
    if (of_others > 0) shares[j] = (of_variables[j] + of_others) * inverse_or_zero(own_sizes[j]);
  }
  Vector noises = 4 * kEpsilon * norms;
  if (objective.degree == 1 && !is_combined) {
    noises.head(terms) = old_norms.cwiseProduct(shares);
    return noises;
  }
  constexpr double kWeightNoise = 1e-22;  // of a term whose weights should have cancelled
  const PolynomialBasis polynomials(variables, basis);
  const Vector of_products = old_norms.cwiseProduct(polynomials.sum_over_factors(shares));
  noises.head(terms) = is_combined ? noises.head(terms)
                                         .cwiseMax(polynomials.combination()->spread(of_products))
                                         .cwiseMax(kWeightNoise * norms[terms])
                                         .eval()
                                   : of_products;
  return noises;
}

}  // namespace vorofit
