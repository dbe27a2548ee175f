#include "vorofit/prediction/feature_maps.hpp"

#include "vorofit/losses/link.hpp"
#include "vorofit/matrix/matrix.hpp"

namespace vorofit {
namespace {

// From differences, which keep their digits far from the origin.
VOROFIT_INLINE Lanes squared_distance(Lines variables, Index at, const double* centre) {
  Lanes total{};
  for (Index j = 0; j < variables.count; ++j) {
    const Lanes difference = load(variables[j] + at) - centre[j];
    total += difference * difference;
  }
  return total;
}

// By the side of each bisector that row i lies on. Far from close sites, the squared distances
// round to the same number.
Index nearest_by_borders(Lines variables, Index i, Lines sites, const double* weights) {
  Index nearest = 0;
  for (Index site = 1; site < sites.count; ++site) {
    const double *own = sites[site], *rival = sites[nearest];
    double lead = weights[site] - weights[nearest];
    for (Index j = 0; j < variables.count; ++j)
      lead += (own[j] - rival[j]) * ((variables[j][i] - own[j]) + (variables[j][i] - rival[j]));
    if (lead > 0) nearest = site;
  }
  return nearest;
}

// Calls use(rows, lines) for each block of X, whose columns are the first of `line_count` lines.
template <class Use>
void for_each_panel(const View& X, Index line_count, Index centres, const Use& use) {
  constexpr Index kRows = 64;
  const Index stripes =
      count_stripes(static_cast<double>(X.rows * X.columns) * static_cast<double>(8 + centres) / 4);
  parallel_for(stripes, [&](Index stripe) {
    const Panel lines(line_count, std::min(kRows, X.rows));
    for_each_block({0, X.rows}, split(X.rows, stripe, stripes, kRows), kRows, [&](Selection rows) {
      pack(X, rows, lines);
      use(rows, lines);
    });
  });
}

}  // namespace

void append_features(Index variables, Lines centres, Index rows, MutableLines features) {
  for (Index j = 0; j < variables && centres.count == 0; ++j) {
    multiply_lines(features[j], features[j], rows, features[variables + j]);
  }
  for (Index centre = 0; centre < centres.count; ++centre) {
    for (Index at = 0; at < rows; at += kLanes) {
      store(features[variables + centre] + at,
            sqrt(squared_distance(features.slice(0, variables), at, centres[centre])));
    }
  }
}

void write_features(const View& X, Lines centres, double* out) {
  const Index width = feature_count(X.columns, centres);
  for_each_panel(X, width, centres.count, [&](Selection rows, MutableLines features) {
    append_features(X.columns, centres, rows.count, features);
    if (!all_finite(features, rows.count)) throw NotFinite();
    write_rows(features, rows.count, out + rows.first * width);
  });
}

void find_nearest_sites(const View& X, Lines sites, const double* weights, Index* out) {
  const double rounding = 2 * static_cast<double>(X.columns + 3) * kEpsilon,
               heaviest = Eigen::Map<const Vector>(weights, sites.count).cwiseAbs().maxCoeff();
  for_each_panel(X, X.columns, sites.count, [&](Selection rows, Lines variables) {
    for (Index at = 0; at < rows.count; at += kLanes) {
      Lanes least = broadcast(kInfinity), second = least, nearest{}, number{};
      for (Index site = 0; site < sites.count; ++site, number += 1) {
        const Lanes power = squared_distance(variables, at, sites[site]) - weights[site];
        nearest = power < least ? number : nearest;
        second = min(max(power, least), second);
        least = min(power, least);
      }
      for (Index lane = 0; lane < std::min(kLanes, rows.count - at); ++lane) {
        if (!(least[lane] < kInfinity)) throw NotFinite();
        const bool is_clear =
            second[lane] - least[lane] > rounding * (std::abs(least[lane]) + 2 * heaviest);
        out[rows.first + at + lane] =
            is_clear ? static_cast<Index>(nearest[lane])
                     : nearest_by_borders(variables, at + lane, sites, weights);
      }
    }
  });
}

}  // namespace vorofit
