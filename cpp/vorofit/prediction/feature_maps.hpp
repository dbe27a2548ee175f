// Squares and distances. All throw NotFinite if a result is not finite.
#pragma once

#include "vorofit/matrix/view.hpp"

namespace vorofit {

// `centres` has a line a centre. With none, the appended features are the squares of the variables.
inline Index feature_count(Index variables, Lines centres) {
  return variables + (centres.count > 0 ? centres.count : variables);
}

// Fills the lines of `features` after the first `variables`.
void append_features(Index variables, Lines centres, Index rows, MutableLines features);

// Writes the rows of X, each followed by its new features.
void write_features(const View& X, Lines centres, double* out);

// For each row of X, the first site with the least |x - site|^2 - weight.
void find_nearest_sites(const View& X, Lines sites, const double* weights, Index* out);

}  // namespace vorofit
