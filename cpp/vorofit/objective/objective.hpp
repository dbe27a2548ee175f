#pragma once

#include "vorofit/reductions/source.hpp"

namespace vorofit {

// sum over rows j of theta: squared[j] |theta_j|^2 / 2 + absolute[j] |theta_j|_1
struct Penalty {
  Vector squared, absolute;
  bool has_intercept = true;  // if not, the last row of theta stays 0

  static Penalty none(Index columns, bool has_intercept) {
    return {Vector::Zero(columns + 1), Vector::Zero(columns + 1), has_intercept};
  }
  bool has_free_intercept() const {
    return has_intercept && squared.tail(1)[0] == 0 && absolute.tail(1)[0] == 0;
  }
};

enum class Sum { loss, gradient, diagonal, shared_gram, class_grams, pair_grams };

struct Point {
  Table theta;  // (columns + 1, classes)
  double value = 0;
  Table gradient = {};            // of all but the absolute penalty
  std::vector<Table> grams = {};  // the full curvature, if it came with the gradient
};

// factor * (the sum of the rows' weighted losses) + penalty. This is all that a solver sees.
struct Objective {
  Source source;
  Loss loss;
  Index classes;  // columns of theta: 1 for the logistic loss
  Penalty penalty;
  double factor = 1;
  Index positive_class = -1;
  Vector mean_squares = {}, usual_sizes = {};  // of the columns, from the survey
  double mean_weight = 1;

  // NaN or infinity in the data give a value that is not finite.
  Point evaluate(Table theta, Sum sum = Sum::gradient) const;
  double absolute_penalty(const Table& theta) const;

  // About the most that any one of these coefficients adds to a score.
  double in_scores(const Table& theta) const;
  // The subgradient of least norm, which is 0 only at the minimum.
  Table steepest_slopes(const Point& point) const;
  // For each entry of theta, the curvature under which its own Newton step would move scores by
  // more than a few units. Rows that are confidently wrong have slope but no curvature, and a
  // column with only such rows would spoil a whole step. This floor vanishes at the minimum.
  Table least_curvatures(const Point& point) const;

  // The tables of `sum` at a point, scaled by `factor` and without the penalty. With `sample_rows`
  // above 0, from about that many rows a table.
  std::vector<Table> curvature(const Point& point, Sum sum, double sample_rows = 0) const;
  // The shared curvature (see Sum::shared_gram) times some directions.
  Table hessian_product(const Point& point, const Table& directions) const;
  // Whether Gram matrices from curvature() are ruled by entries far larger than the survey saw.
  bool shows_outliers(const std::vector<Table>& grams) const;
  Sum full_gram() const { return classes == 1 ? Sum::shared_gram : Sum::pair_grams; }

  // The same function of fewer columns, the others being 0.
  Objective on_columns(const Indices& columns) const;
  // An estimate from one row in `step`. The rows must be local.
  Objective on_sample(Index step) const;
  // With a ridge worth a fraction of a row, since a sample may be separable or lack a class.
  Objective kept_finite() const;

  Predictor predictor(Table theta) const { return {loss, std::move(theta), {positive_class}}; }
  Index width() const { return source.shape().columns + 1; }
  double pass_cycles() const;
  // Of the tables of `sum`, from `rows` rows.
  double gram_cycles(Sum sum, double rows) const;
  // Whether each sum is so slow to arrive that the full curvature should come with every gradient.
  bool is_latency_bound() const;
  Sum usual_sum() const { return is_latency_bound() ? full_gram() : Sum::gradient; }
};

}  // namespace vorofit
