#pragma once

#include "vorofit/reductions/source.hpp"

namespace vorofit {

enum class Centring { none, where_needed, all };

// What a first look at the rows says about the columns, after `transform`.
struct Survey {
  // Centres columns that lie far from zero and rescales those whose squares would leave the range
  // of a double. Empty if no column needs it.
  Transform transform;
  Vector mean_squares;
  Vector usual_sizes;  // of the entries that are not 0
  Vector class_shares;
  double mean_weight = 1;
  // Some entry dwarfs the rest of its column. Its curvature hides theirs until it saturates.
  bool has_outliers = false;
};

// Tiny columns are rescaled only if `is_penalised` is false: a penalty holds them at zero anyway.
Survey survey_columns(const Source& source, Index classes, Centring centring, bool is_penalised);

}  // namespace vorofit
