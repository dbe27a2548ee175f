#include "vorofit/problem/columns.hpp"

#include <algorithm>
#include <cmath>

#include "vorofit/reductions/moments.hpp"

namespace vorofit {

namespace {

constexpr double kFarShare = 0.999;  // of the mean square: a mean of 30 standard deviations
constexpr double kLargestSquare = 1e200;
constexpr double kStiffRatio = 1e7;  // of a mean square to the median one
constexpr Index kMostStiff = 32;

Indices find_stiff(const Columns& columns) {
  const auto squares = columns.mean_squares.head(columns.mean_squares.size() - 1).array();
  if (squares.maxCoeff() <= kStiffRatio * (squares > 0).select(squares, kInfinity).minCoeff())
    return {};
  std::vector<double> present;
  std::copy_if(squares.begin(), squares.end(), std::back_inserter(present),
               [](double square) { return square > 0; });
  const double least = kStiffRatio * lower_median(std::move(present));
  return columns.largest(std::min(kMostStiff, (squares > least).count()));
}

}  // namespace

double noise_share(double size, double shift, double usual_size, bool may_be_rescaled) {
  if (size == 0) return 0;
  const double offset = std::abs(shift) / size;
  const bool shows_offset = offset * offset * (1 - kFarShare) > 1;
  return 2 * kEpsilon * (1 + offset) +
         (may_be_rescaled && !shows_offset ? kScalerNoise * std::min(usual_size / size, 1.0) : 0);
}

Columns Columns::survey(const Source& source, const SurveyPlan& plan) {
  const Index count = source.shape().columns;
  const auto rows = static_cast<double>(source.shape().rows);
  const Census census{plan.classes, plan.with_maxima, plan.with_class_weights};
  Columns columns;
  columns.is_of_all_rows = !source.is_sample();
  Transform& transform = columns.transform;
  const auto edit = [&]() -> Transform& {
    if (transform.shift.size() == 0) transform = {{}, Vector::Zero(count), Vector::Ones(count)};
    return transform;
  };
  // A shift found in one round is made exact in the next, so that a constant column becomes zeros.
  bool needs_another_round = true;
  for (int round = 0; std::exchange(needs_another_round, false); ++round) {
    Census::Result sums =
        round == 0 ? source.sum(census) : source.transformed(transform).sum(census);
    const double weight = sums.moments.sums(count);
    columns.mean_weight = weight / rows;
    if (weight == 0) return columns;
    columns.class_shares = sums.class_weights / weight;
    columns.means = sums.moments.sums / weight;
    columns.mean_squares = sums.moments.squares / weight;
    columns.maxima = std::move(sums.maxima);
    columns.usual_sizes.setOnes(count + 1);
    columns.noise_shares.setConstant(count + 1, 2 * kEpsilon);
    if (plan.with_maxima) columns.maxima[count] = 1;
    for (Index j = 0; j < count; ++j) {
      double &mean = columns.means[j], &square = columns.mean_squares[j],
             &usual = columns.usual_sizes[j];
      if (std::isnan(mean) || (round > 0 && !std::isfinite(square))) throw NotFinite();
      const bool was_shifted = round > 0 && transform.shift[j] != 0;
      const bool is_far = mean * mean > kFarShare * square;
      // A column of zeros and one other value carries no rounding from a scaler.
      const bool is_indicator =
          std::abs(square - std::abs(mean) * (plan.with_maxima ? columns.maxima[j] : 1)) <=
          1e-12 * square;
      // A column that the few rows missed is rare. If its entries are alike, they are square /
      // mean.
      usual =
          sums.nonzeros[j] > 0
              ? std::ldexp(1.4, static_cast<int>(std::lround(sums.exponents[j] / sums.nonzeros[j])))
              : std::min(std::sqrt(square * rows), square / (std::abs(mean) + 1e-300));
      // A penalty holds the coefficient of a tiny column at 0 anyway.
      const bool is_tiny = square < 1 / kLargestSquare && mean != 0 && !plan.is_penalised;
      if (round == 0 && (!(square <= kLargestSquare) || is_tiny)) {
        const int exponent = std::isfinite(mean) && mean != 0 ? std::ilogb(mean) : 700;
        edit().scale[j] = std::ldexp(1, -std::clamp(exponent, -1000, 1000));
        needs_another_round = true;
      } else if (was_shifted || plan.centring == Centring::all ||
                 (plan.centring == Centring::where_needed && is_far && square > 0)) {
        edit().shift[j] += mean / edit().scale[j];
        needs_another_round |= is_far && !was_shifted && round < 2;
        square = square - mean * mean > 1e-12 * square ? square - mean * mean : 0;
        usual = std::min(usual, std::sqrt(square));
        if (plan.with_maxima) columns.maxima[j] += std::abs(mean);
        mean = 0;
      }
      const double shift = columns.is_transformed() ? transform.shift[j] * transform.scale[j] : 0;
      columns.noise_shares[j] = noise_share(std::sqrt(square), shift, usual,
                                            !plan.is_penalised && !is_far && !is_indicator);
    }
  }
  columns.largest_size = columns.usual_sizes.maxCoeff();
  columns.stiff = find_stiff(columns);
  return columns;
}

Vector column_deviations(const Source& source) {
  const Index count = source.shape().columns;
  const Columns columns = Columns::survey(source, {0, Centring::where_needed, false, false, false});
  if (columns.mean_weight == 0) throw NoWeight();
  Vector deviations =
      (columns.mean_squares - columns.means.cwiseAbs2()).head(count).cwiseMax(0).cwiseSqrt();
  if (columns.is_transformed()) deviations.array() /= columns.transform.scale.array();
  return (deviations.array() > 0).select(deviations, 1);
}

Columns Columns::selected(const Indices& chosen) const {
  Indices with_ones = chosen;
  with_ones.push_back(means.size() - 1);
  Columns own{{},
              means(with_ones),
              mean_squares(with_ones),
              usual_sizes(with_ones),
              {},
              noise_shares(with_ones),
              {},
              class_shares,
              mean_weight,
              is_of_all_rows,
              largest_size};
  if (is_transformed()) own.transform = {{}, transform.shift(chosen), transform.scale(chosen)};
  for (const Index j : stiff) {
    const auto place = std::find(chosen.begin(), chosen.end(), j);
    if (place != chosen.end()) own.stiff.push_back(place - chosen.begin());
  }
  return own;
}

Indices Columns::largest(Index count) const {
  Indices columns;
  columns.reserve(mean_squares.size());
  for (Index j = 0; j + 1 < mean_squares.size(); ++j) {
    if (mean_squares[j] > 0) columns.push_back(j);
  }
  const auto end = columns.begin() + std::min(count, size_of(columns));
  std::partial_sort(columns.begin(), end, columns.end(), [&](Index left, Index right) {
    return std::pair(mean_squares[left], right) > std::pair(mean_squares[right], left);
  });
  return {columns.begin(), end};
}

double Columns::in_scores(const Table& theta) const {
  return (usual_sizes.asDiagonal() * theta).cwiseAbs().maxCoeff();
}

}  // namespace vorofit
