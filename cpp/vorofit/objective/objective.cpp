#include "vorofit/objective/objective.hpp"

#include <cmath>

#include "vorofit/matrix/cholesky.hpp"

namespace vorofit {

Point Objective::evaluate(Table theta, Sum sum) const {
  Request request{sum, loss, std::move(theta), positive_class, true};
  Sums sums = source->sum(request);
  Point point{std::move(request.theta), factor * sums.losses.sum(), std::move(sums.gradient),
              std::move(sums.tables)};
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
  Request request{sum, loss, point.theta, positive_class};
  if (sample_rows > 0) {
    // Leverage is measured against the curvature here: heavy rows may all be saturated by now.
    const Table squares = curvature(point, Sum::diagonal)[1];
    const Vector of_classes = squares.row(width() - 1),
                 of_columns = squares.rowwise().sum() + penalty.squared;
    const auto tables = static_cast<double>(sum == Sum::class_grams ? classes : 1);
    const double share = factor * sample_rows * tables / static_cast<double>(classes * width());
    request.sampling = {
        share / (of_classes.array() + 1e-6 * of_classes.mean() + 1e-250),
        (of_classes.sum() / (of_columns.head(width() - 1).array() + 1e-250)).min(1e250)};
  }
  const bool came_along = sum == full_gram() && !point.grams.empty();
  std::vector<Table> tables = came_along ? point.grams : source->sum(request).tables;
  for (Table& table : tables) {
    if (factor != 1) table *= factor;
  }
  return tables;
}

Table Objective::hessian_product(const Point& point, const Table& directions) const {
  return factor *
         source->sum({Sum::hessian_product, loss, point.theta, positive_class, false, directions})
             .gradient;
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
  return {source->transformed({columns, {}, {}}),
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
  sample.source = source->sampled(step);
  if (!sample.source) return sample;
  sample.factor *=
      static_cast<double>(source->shape.rows) / static_cast<double>(sample.source->shape.rows);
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
  const Shape& shape = source->shape;
  return static_cast<double>(shape.rows) * shape.product_cycles_per_row(classes) +
         static_cast<double>(8 * width() * classes) + 2000 + source->latency_cycles;
}

double Objective::gram_cycles(Sum sum, double rows) const {
  const Shape& shape = source->shape;
  const Index matrices = sum == Sum::pair_grams    ? classes * (classes - 1) / 2
                         : sum == Sum::class_grams ? classes
                                                   : 1;
  const Index loads = sum == Sum::class_grams ? classes : 1;
  return static_cast<double>(matrices) *
             (rows * shape.gram_cycles_per_row() + static_cast<double>(width() * width())) +
         static_cast<double>(loads) * rows * shape.product_cycles_per_row(classes) + 2000;
}

bool Objective::is_latency_bound() const {
  const double cycles = gram_cycles(full_gram(), static_cast<double>(source->shape.rows));
  return source->latency_cycles > 0 &&
         cycles + Cholesky::cycles(width() * classes) < 2 * pass_cycles();
}

}  // namespace vorofit
