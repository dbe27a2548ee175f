#include "vorofit/objective/survey.hpp"

#include <cmath>

#include "vorofit/reductions/moments.hpp"

namespace vorofit {

Survey survey_columns(const Source& source, Index classes, Centring centring, bool is_penalised) {
  const Index columns = source.shape().columns;
  const Census request{classes};
  Survey survey;
  Transform& transform = survey.transform;
  const auto edit = [&]() -> Transform& {
    if (transform.shift.size() == 0) transform = {{}, Vector::Zero(columns), Vector::Ones(columns)};
    return transform;
  };
  // A shift found in one round is made exact in the next, so that a constant column becomes zeros.
  for (int round = 0;; ++round) {
    const Census::Result sums =
        round == 0 ? source.sum(request) : source.transformed(transform).sum(request);
    const double weight = sums.moments.sums(columns);
    survey.mean_weight = weight / static_cast<double>(source.shape().rows);
    survey.class_shares = sums.class_weights / weight;
    survey.mean_squares = sums.moments.squares.topRows(columns) / weight;
    survey.usual_sizes.resize(columns);
    survey.has_outliers = false;
    if (weight == 0) return survey;
    bool needs_another_round = false;
    for (Index j = 0; j < columns; ++j) {
      const double mean = sums.moments.sums(j) / weight;
      double& square = survey.mean_squares[j];
      if (std::isnan(mean) || (round > 0 && !std::isfinite(square))) throw NotFinite();
      const bool was_shifted = round > 0 && transform.shift[j] != 0;
      const bool is_far = mean * mean > 0.999 * square;  // 30 standard deviations
      const double counted = sums.nonzeros(j), usual_exponent = sums.exponents(j) / counted;
      // A column that the few rows missed is rare. If its entries are alike, they are square /
      // mean.
      survey.usual_sizes[j] =
          counted > 0 ? std::ldexp(1.4, static_cast<int>(std::lround(usual_exponent)))
                      : std::min(std::sqrt(square * static_cast<double>(source.shape().rows)),
                                 square / (std::abs(mean) + 1e-300));
      if (round == 0 && (square > 1e200 || (square < 1e-200 && mean != 0 && !is_penalised))) {
        const int exponent = std::isfinite(mean) && mean != 0 ? std::ilogb(mean) : 700;
        edit().scale[j] = std::ldexp(1, -std::clamp(exponent, -1000, 1000));
        needs_another_round = true;
      } else if (was_shifted || centring == Centring::all ||
                 (centring == Centring::where_needed && is_far && square > 0)) {
        edit().shift[j] += mean / edit().scale[j];
        needs_another_round |= is_far && !was_shifted && round < 2;
        square = square - mean * mean > 1e-12 * square ? square - mean * mean : 0;
        survey.usual_sizes[j] = std::min(survey.usual_sizes[j], std::sqrt(square));
      } else if (counted > 0) {
        survey.has_outliers |= std::ilogb(square) > 2 * usual_exponent + 20;
      }
    }
    if (!needs_another_round) return survey;
  }
}

}  // namespace vorofit
