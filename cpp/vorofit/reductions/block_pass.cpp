#include "vorofit/reductions/block_pass.hpp"

namespace vorofit {

Coefficients::Coefficients(const Shape& shape, const Table& table, const Indices& precise_columns)
    : theta(table), precise(precise_columns, shape.columns) {
  const Arrangement arrangement(shape, table.cols());
  if (precise_columns.empty()) {
    arranged = arrangement.arrange(columns_of(table), storage);
    return;
  }
  Table others = table;
  others(precise_columns, Eigen::indexing::all).setZero();
  arranged = arrangement.arrange(columns_of(std::as_const(others)), storage);
  if (storage.size() == 0) storage = std::move(others);
}

// Softmax needs only the differences from the last class, and that class's gradient is minus the
// sum of the others. That saves a line of each product, once the rows outnumber the work of it.
Coefficients::Coefficients(const Shape& shape, const Predictor& predictor)
    : Coefficients(shape, predictor.theta, predictor.precise) {
  constexpr Index kLeastRows = 256;
  if (predictor.loss != Loss::softmax || shape.is_sparse || !predictor.precise.empty() ||
      shape.rows < kLeastRows)
    return;
  storage = theta.leftCols(theta.cols() - 1).colwise() - theta.col(theta.cols() - 1);
  arranged = columns_of(std::as_const(storage));
}

BlockPass::BlockPass(const Rows& rows, const Predictor& predictor, const Coefficients& coefficients,
                     Range part, Index most_rows, Use use, Index other_lines)
    : block_rows(most_rows),
      block(rows.matrix->make_block(most_rows, predictor.lines() + other_lines, use)),
      rows_(rows),
      predictor_(predictor),
      coefficients_(coefficients),
      part_(part),
      responses_(rows, predictor.labels, predictor.loss == Loss::squared ? predictor.lines() : 1,
                 most_rows),
      panel_((predictor.loss == Loss::squared ? 1 : 3) * predictor.lines(), most_rows),
      totals_(predictor.lines(), kLanes) {
  const Index count = predictor.lines();
  lines = {0, responses_.targets(), responses_.weights(), panel_.slice(0, count), {}, {}};
  if (predictor.loss != Loss::squared) {
    lines.curvatures = panel_.slice(count, count);
    lines.probabilities = panel_.slice(2 * count, count);
  } else {
    lines.curvatures = {const_cast<double*>(lines.weights), 0, 1};
  }
  for (Index k = 0; k < count; ++k) store(totals_[k], Lanes{});
}

void BlockPass::load(Selection own) {
  block->load(own);
  responses_.load(own, boosts);
  lines.length = own.padded();
}

void BlockPass::multiply(const Coefficients& coefficients, MutableLines out) {
  const Table& theta = coefficients.theta;
  const bool is_precise = !coefficients.precise.columns.empty();
  for (Index k = 0; k < theta.cols(); ++k)
    fill(out[k], lines.length, is_precise ? 0 : theta(theta.rows() - 1, k));
  block->add_scores(coefficients.arranged, out);
  if (!is_precise) return;
  if (!precise_ || &precise_->list != &coefficients.precise)
    precise_.emplace(coefficients.precise, theta.cols(), predictor_.loss == Loss::softmax,
                     block_rows);
  precise_->add_scores(*block, theta, out, lines.length);
}

void BlockPass::apply_loss() {
  multiply(coefficients_, lines.scores);
  if (predictor_.softening > 0) return soften(predictor_.loss, lines, predictor_.softening);
  vorofit::apply_loss(predictor_.loss, lines, totals_);
}

void BlockPass::add_transposed_product(Lines factors, Table& arranged) {
  const Arrangement layout(rows_.matrix->shape, factors.count);
  block->add_gradient(factors, layout.lines(arranged));
  for (Index k = 0; k < factors.count; ++k) {
    layout.intercept(arranged, k) += sum_line(factors[k], lines.length);
  }
}

void BlockPass::add_to_gradient() {
  if (gradient_.size() == 0)
    gradient_ = Arrangement(rows_.matrix->shape, predictor_.lines()).zeros();

  add_transposed_product(lines.scores.slice(0, coefficients_.arranged.count), gradient_);
  if (predictor_.loss == Loss::logistic) curvature_ += sum_line(lines.curvatures[0], lines.length);
  if (precise_) precise_->add_gradient(*block, lines.scores, lines.length);
}

LossSum::Result BlockPass::finish() {
  if (gradient_.size() > 0) Arrangement(rows_.matrix->shape, predictor_.lines()).restore(gradient_);
  if (const Index count = coefficients_.arranged.count; count < gradient_.cols())
    gradient_.col(count) = -gradient_.leftCols(count).rowwise().sum();
  Vector losses =
      Vector::NullaryExpr(totals_.count, [&](Index k) { return sum(vorofit::load(totals_[k])); });
  return {std::move(losses), std::move(gradient_), precise_ ? precise_->gradient() : PreciseTable(),
          curvature_};
}

}  // namespace vorofit
