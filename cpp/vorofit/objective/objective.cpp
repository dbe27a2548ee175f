#include "vorofit/objective/objective.hpp"

#include <cmath>

#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/reductions/gram.hpp"
#include "vorofit/reductions/hessian_product.hpp"
#include "vorofit/reductions/importance.hpp"
#include "vorofit/reductions/moments.hpp"

namespace vorofit {

Point Objective::evaluate(Table theta, Sum sum) const {
  Gram::Result sums;
  if (sum == Sum::loss || sum == Sum::gradient) {
    sums.loss = source.sum(LossSum{predictor(theta), sum == Sum::gradient});
  } else {
    sums = source.sum(Gram{predictor(theta), Weighting::exact(loss, classes), true});
  }
  Point point{std::move(theta), factor * sums.loss.losses.sum(), std::move(sums.loss.gradient)};
  if (sums.grams.size() > 0) point.grams.push_back(std::move(sums.grams));
  point.value += absolute_penalty(point.theta);
  for (Index k = 0; k < classes; ++k) {
    const auto pull = penalty.squared.cwiseProduct(point.theta.col(k));
    point.value += pull.dot(point.theta.col(k)) / 2;
    if (sum == Sum::loss) continue;
    point.gradient.col(k) = factor * point.gradient.col(k) + pull;
    if (!penalty.has_intercept) point.gradient(width() - 1, k) = 0;
  }
  return point;
}

double Objective::absolute_penalty(const Table& theta) const {
  double total = 0;
  for (Index k = 0; k < classes; ++k) total += penalty.absolute.dot(theta.col(k).cwiseAbs());
  return total;
}

double Objective::in_scores(const Table& theta) const {
  const Vector sizes = usual_sizes.cwiseMax(mean_squares.cwiseSqrt());
  return (sizes.asDiagonal() * theta.topRows(width() - 1)).cwiseAbs().maxCoeff();
}

Table Objective::steepest_slopes(const Point& point) const {
  Table slopes(width(), classes);
  for (Index k = 0; k < classes; ++k) {
    for (Index j = 0; j < width(); ++j) {
      const double theta = point.theta(j, k), gradient = point.gradient(j, k),
                   corner = penalty.absolute[j];
      slopes(j, k) = gradient + (theta != 0 ? std::copysign(corner, theta)
                                            : std::max(-corner, std::min(-gradient, corner)));
    }
  }
  return slopes;
}

Table Objective::least_curvatures(const Point& point) const {
  // A penalty's own pull is no sign of such rows.
  const auto of_loss = point.gradient - penalty.squared.asDiagonal() * point.theta;
  Table floors = steepest_slopes(point).cwiseAbs().cwiseMin(of_loss.cwiseAbs()) / 4;
  floors.topRows(width() - 1).array().colwise() *= usual_sizes.array();
  return floors;
}

std::vector<Table> Objective::curvature(const Point& point, Sum sum, double sample_rows) const {
  const Predictor at = predictor(point.theta);
  if (sum == Sum::diagonal) {
    const Moments::Result moments = source.sum(Moments{at});
    return {factor * moments.sums, factor * moments.squares};
  }
  if (sum == full_gram() && !point.grams.empty()) return {factor * point.grams[0]};
  const Weighting weighting = sum == Sum::class_grams  ? Weighting{Weighting::classes, 0, classes}
                              : sum == Sum::pair_grams ? Weighting::exact(loss, classes)
                                                       : Weighting{};
  std::vector<Table> tables(sum == Sum::class_grams ? classes : 1);
  const Index count = size_of(tables);
  if (sample_rows == 0) {
    const Table grams = source.sum(Gram{at, weighting}).grams;
    for (Index k = 0; k < count; ++k)
      tables[k] = factor * grams.middleCols(k * width(), grams.cols() / count);
    return tables;
  }
  // Leverage is measured against the curvature here: heavy rows may all be saturated by now.
  const Table squares = curvature(point, Sum::diagonal)[1];
  const Vector of_classes = squares.row(width() - 1),
               of_columns = squares.rowwise().sum() + penalty.squared;
  const double share =
      factor * sample_rows * static_cast<double>(count) / static_cast<double>(classes * width());
  const std::vector<Sample> samples =
      ImportanceDraw{
          at, share / (of_classes.array() + 1e-6 * of_classes.mean() + 1e-250),
          (of_classes.sum() / (of_columns.head(width() - 1).array() + 1e-250)).min(1e250), count}
          .over(source.rows());
  parallel_for(count, [&](Index k) {
    const Weighting own = count > 1 ? Weighting{Weighting::classes, k, 1} : weighting;
    tables[k] = factor * source.sampled(samples[k]).sum(Gram{at, own}).grams;
  });
  return tables;
}

Table Objective::hessian_product(const Point& point, const Table& directions) const {
  return factor * source.sum(HessianProduct{predictor(point.theta), directions}).products;
}

bool Objective::shows_outliers(const std::vector<Table>& grams) const {
  Vector squares = Vector::Zero(width());
  for (const Table& table : grams) {
    for (Index first = 0; first < table.cols(); first += width())
      squares += table.middleCols(first, width()).diagonal();
  }
  const auto expected = mean_squares.array() * squares[width() - 1];
  return (expected > 0 && squares.head(width() - 1).array() > 100 * expected).any();
}

Objective Objective::on_columns(const Indices& columns) const {
  Indices rows = columns;
  rows.push_back(width() - 1);
  return {source.transformed({columns, {}, {}}),
          loss,
          classes,
          {penalty.squared(rows), penalty.absolute(rows), penalty.has_intercept},
          factor,
          positive_class,
          mean_squares(columns),
          usual_sizes(columns),
          mean_weight};
}

Objective Objective::on_sample(Index step) const {
  Objective sample = *this;
  sample.source = source.sampled(step);
  sample.factor *=
      static_cast<double>(source.shape().rows) / static_cast<double>(sample.source.shape().rows);
  // Fewer rows overfit more, and a sample that is held back lands closer.
  sample.penalty.squared *= std::sqrt(sample.factor / factor);
  return sample;
}

Objective Objective::kept_finite() const {
  Objective result = *this;
  const double ridge = 0.05 * factor * mean_weight;
  result.penalty.squared.head(width() - 1) += ridge * mean_squares;
  result.penalty.squared[width() - 1] += ridge / 100;
  return result;
}

double Objective::pass_cycles() const {
  const Shape& shape = source.shape();
  return static_cast<double>(shape.rows) * shape.product_cycles_per_row(classes) +
         static_cast<double>(8 * width() * classes) + 2000 + source.latency_cycles();
}

double Objective::gram_cycles(Sum sum, double rows) const {
  const Shape& shape = source.shape();
  const Index matrices = sum == Sum::pair_grams    ? classes * (classes - 1) / 2
                         : sum == Sum::class_grams ? classes
                                                   : 1;
  const Index loads = sum == Sum::class_grams ? classes : 1;
  return static_cast<double>(matrices) *
             (rows * shape.gram_cycles_per_row() + static_cast<double>(width() * width())) +
         static_cast<double>(loads) * rows * shape.product_cycles_per_row(classes) + 2000;
}

bool Objective::is_latency_bound() const {
  const double cycles = gram_cycles(full_gram(), static_cast<double>(source.shape().rows));
  return source.latency_cycles() > 0 &&
         cycles + Cholesky::cycles(width() * classes) < 2 * pass_cycles();
}

}  // namespace vorofit
