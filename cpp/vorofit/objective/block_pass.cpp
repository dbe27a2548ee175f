#include "vorofit/objective/passes.hpp"

namespace vorofit {

Responses::Responses(const Data& data, Index positive_class, Index lines, Index most_rows)
    : data_(data), positive_class_(positive_class), panel_(1 + lines, most_rows) {
  for (Index line = 1; line <= lines && data.targets.empty(); ++line)
    fill(panel_[line], most_rows, 0);
}

void Responses::load(Selection rows) {
  double *weights = panel_[0], *labels = panel_[1];
  if (const Index lines = std::min(panel_.count - 1, data_.targets.columns); lines > 0) {
    pack(data_.targets, rows, {0, lines}, panel_.slice(1, lines));
  }
  if (!data_.weights.empty()) {
    pack(data_.weights, rows, panel_);
  } else if (unit_weights_ != rows.count || data_.class_weights.size() > 0) {
    fill(weights, rows.count, 1);
    std::fill(weights + rows.count, weights + rows.padded(), 0);
    unit_weights_ = rows.count;
  }
  for (Index i = 0; i < rows.count && data_.class_weights.size() > 0; ++i) {
    weights[i] *= data_.class_weights[static_cast<Index>(labels[i])];
  }
  for (Index at = 0; at < rows.count && positive_class_ >= 0; at += kLanes) {
    const auto is_positive = vorofit::load(labels + at) == static_cast<double>(positive_class_);
    store(labels + at, is_positive ? broadcast(1) : Lanes{});
  }
}

void Responses::boost(const double* factors, Index rows) {
  for (Index i = 0; i < rows; ++i) panel_[0][i] *= factors[i];
  unit_weights_ = 0;
}

BlockPass::BlockPass(const Data& data, const Request& request, Lines coefficients, Index most_rows,
                     Use use)
    : arrangement(data.matrix->shape, request.theta.cols()),
      block(data.matrix->make_block(most_rows, request.theta.cols() + request.directions.cols(),
                                    use)),
      responses(data, request.positive_class,
                request.loss == Loss::squared ? request.theta.cols() : 1, most_rows),
      shape_(data.matrix->shape),
      request_(request),
      coefficients_(coefficients),
      panel_((request.loss == Loss::squared ? 1 : 3) * request.theta.cols(), most_rows),
      totals_(request.theta.cols(), kLanes) {
  const Index classes = request.theta.cols();
  lines = {0, responses.targets(), responses.weights(), panel_.slice(0, classes), {}, {}};
  if (request.loss != Loss::squared) {
    lines.curvatures = panel_.slice(classes, classes);
    lines.probabilities = panel_.slice(2 * classes, classes);
  }
  for (Index k = 0; k < classes; ++k) store(totals_[k], Lanes{});
}

void BlockPass::load(Selection rows) {
  block->load(rows);
  responses.load(rows);
  lines.length = rows.padded();
}

void BlockPass::multiply(const Table& theta, Lines arranged, MutableLines out) {
  for (Index k = 0; k < theta.cols(); ++k) fill(out[k], lines.length, theta(theta.rows() - 1, k));
  block->add_scores(arranged, out);
}

void BlockPass::apply_loss() { vorofit::apply_loss(request_.loss, lines, totals_); }

void BlockPass::add_transposed_product(Lines factors, Table& arranged) {
  const Arrangement layout(shape_, factors.count);
  block->add_gradient(factors, layout.lines(arranged));
  for (Index k = 0; k < factors.count; ++k) {
    layout.intercept(arranged, k) += sum_line(factors[k], lines.length);
  }
}

void BlockPass::add_to_gradient() {
  if (gradient_.size() == 0) gradient_ = arrangement.zeros();
  add_transposed_product(lines.scores, gradient_);
}

Sums BlockPass::finish() {
  if (gradient_.size() > 0) arrangement.restore(gradient_);
  Vector losses =
      Vector::NullaryExpr(totals_.count, [&](Index k) { return sum(vorofit::load(totals_[k])); });
  return {std::move(losses), {}, std::move(gradient_), {}};
}

}  // namespace vorofit
