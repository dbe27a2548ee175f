#pragma once

#include "vorofit/problem/columns.hpp"
#include "vorofit/problem/penalty.hpp"
#include "vorofit/reductions/moments.hpp"

namespace vorofit {

// How much is summed at a point. Parts of the Hessian that will be needed there save a pass
// or a round if they come with the gradient.
enum class Order {
  value,
  gradient,
  stiff_block,   // the entries of the intercepts and the stiff columns
  shared_block,  // softmax: the Gram matrix of the shared weighting, and the classes' sums
  class_blocks,  // softmax: a Gram matrix a class
  hessian,
};

// The objective at one theta. Only Problem::evaluate makes these sums, so anyone may trust them.
struct Point {
  Table theta;  // (columns + 1, lines), with the intercepts last
  double value = 0, loss = 0;
  Table gradient = {};   // of the loss and the ridge
  Table grams = {};      // of the exact weighting, unscaled, if they came with the gradient
  Indices precise = {};  // the columns that were summed in double-double arithmetic
  double intercept_curvature = 0;  // unscaled, of the logistic loss
  Order order = Order::value;
  Table blocks = {}, class_sums = {};  // unscaled, for the orders of blocks
};

// factor * (the sum of the rows' weighted losses) + penalty.
struct Problem {
  Source source;
  Loss loss;
  Index lines;  // columns of theta: one a target or class, but one for the logistic loss
  Penalty penalty;
  std::shared_ptr<const Columns> columns = {};  // none for a bare cost or descent
  Labels labels = {};
  double factor = 1;
  Indices always_precise = {};  // increasing
  // These three are for the squared loss. An exact fit has no relative gap, so the value has a
  // floor.
  double least_value = 0;
  // If the rows only stand for the user's: the share by which a sum of squares may be off. Their
  // entries are then rounded too.
  double data_error = 0;
  std::shared_ptr<const Table> gram = {};  // X'WX, if it is kept for many fits

  // NaN or infinity in the data give a value that is not finite.
  Point evaluate(Table theta, Order order = Order::gradient) const;
  Predictor predictor(const Point& point) const {
    return {loss, point.theta, labels, point.precise};
  }

  // The Hessian of the loss and the ridge on all rows, times a table shaped like theta.
  Table hessian_times(const Predictor& at, const Table& direction) const;
  // Unscaled. At the start of a fit the survey has them already.
  Moments::Result moments(const Point& point) const;
  // The columns of which one coefficient adds so much to a usual score that others must cancel it.
  Indices cancelling_columns(const Table& theta) const;
  // An estimate from one local row in `step`.
  Problem on_sample(Index step) const;

  const Shape& shape() const { return source.shape(); }
  Index width() const { return shape().columns + 1; }
  double total_weight() const {
    return factor * columns->mean_weight * static_cast<double>(shape().rows);
  }
  Weighting exact_weighting() const { return Weighting::exact(loss, lines); }

  double pass_cycles() const;
  // Of so many Gram matrices from `rows` rows.
  double gram_cycles(Index matrices, double rows) const;
  // Whether more steps cost so little that a fit should be polished to machine precision.
  bool is_small() const;
  // Where each sum is slow to arrive, the Hessian comes with every gradient.
  Order usual_order() const;
};

// The entries of theta on these columns and the intercept, increasing. With `point`, those that a
// lasso holds at 0 are left out.
Indices entries_on(const Problem& problem, Indices columns, const Point* point = nullptr);
Indices all_entries(const Problem& problem);

// The mean loss of X theta, with no intercept and no penalty.
Problem mean_loss(const Source& source, Loss loss, Index lines);

}  // namespace vorofit
