#pragma once

#include "vorofit/reductions/source.hpp"

namespace vorofit {

enum class Centring { none, where_needed, all };

struct SurveyPlan {
  Index classes = 0;
  Centring centring = Centring::none;
  bool is_penalised = false;
  bool with_maxima = false;
  bool with_class_weights = true;
};

// What a first look at the rows says about the columns, after `transform`. The vectors have a last
// entry for the column of ones.
struct Columns {
  // Centres columns that lie far from zero and rescales those whose squares would leave the range
  // of a double. Empty if no column needs it.
  Transform transform;
  Vector means, mean_squares;
  Vector usual_sizes;   // of the entries that are not 0; outliers hardly count
  Vector maxima;        // of |x|, if they were asked for
  Vector noise_shares;  // see noise_share
  // The few columns that dwarf the typical one, largest first. Cheap models cannot precondition
  // them, nor can a penalty absorb their gradients.
  Indices stiff;
  Vector class_shares;
  double mean_weight = 1;
  bool is_of_all_rows = true;
  double largest_size = 1;  // of usual_sizes

  static Columns survey(const Source& source, const SurveyPlan& plan);

  bool is_transformed() const { return transform.shift.size() > 0; }
  // Of these columns alone, in this order.
  Columns selected(const Indices& chosen) const;
  // At most `count` columns that are not all 0, largest first.
  Indices largest(Index count) const;
  // About the most that any one of these coefficients adds to a usual score.
  double in_scores(const Table& theta) const;
};

// The standard deviation of each column under the sample weights; 1 for a constant one.
Vector column_deviations(const Source& source);

// A direction this far below the scale of its columns cannot be told from what a scaler's rounding
// leaves: an offset of 1e5 standard deviations is ordinary in times and temperatures.
constexpr double kScalerNoise = 1e-11;

// The share of a shifted column's norm that is noise: its rounding as it was given and, unless it
// still has a large offset, that of any offset that a scaler has taken from it. A penalty keeps a
// fit from using noise, so only unpenalised fits count the latter. `size` is the root mean square.
double noise_share(double size, double shift, double usual_size, bool may_be_rescaled);

}  // namespace vorofit
