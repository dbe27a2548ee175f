#include "vorofit/inference/covariance.hpp"

#include <cmath>

#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/matrix/kernels.hpp"
#include "vorofit/problem/expansion.hpp"
#include "vorofit/reductions/root_products.hpp"

namespace vorofit {
namespace {

// From the scores of the classes after the first, and their covariance `forms`, at row i.
void write_logits(Lines scores, Lines forms, Index i, Vector& slopes, double* out) {
  const Index classes = scores.count + 1;
  const auto score = [&](Index k) { return k > 0 ? scores[k - 1][i] : 0; };
  for (Index k = 0; k < classes; ++k) {
    // logit p_k = s_k - log(sum of exp(s_l) over the others)
    for (Index l = 0; l < classes; ++l) slopes[l] = l == k ? -kInfinity : score(l);
    const double largest = slopes.maxCoeff();
    for (double& slope : slopes) slope = std::exp(slope - largest);
    const double total = slopes.sum();
    slopes /= -total;
    slopes[k] = 1;
    double variance = 0;
    for (Index l = 1; l < classes; ++l) {
      for (Index m = 1; m < classes; ++m)
        variance += slopes[l] * slopes[m] * forms[(l - 1) * scores.count + m - 1][i];
    }
    out[2 * k] = score(k) - largest - std::log(total);
    out[2 * k + 1] = std::sqrt(std::max(variance, 0.0));
  }
}

struct Nothing {
  void merge(const Nothing&) {}
};

}  // namespace

// visit(the first column, some columns of the root in the user's units)
template <class Visit>
void Covariance::for_each_user_batch(const Visit& visit) const {
  constexpr Index kBatch = 64;
  const Expansion expansion(variables, basis);
  for (Index first = 0; first < root.cols(); first += kBatch) {
    const Index count = std::min(kBatch, root.cols() - first);
    Table batch = root.middleCols(first, count);
    batch.resize(width(), count * contrasts);
    batch = expansion.to_user(PreciseTable(batch)).high;
    batch.resize(root.rows(), count);
    visit(first, batch);
    poll_interrupt();
  }
}

Vector Covariance::standard_errors() const {
  Vector errors = Vector::Zero(root.rows());
  for_each_user_batch([&](Index, const Table& batch) {
    for (Index j = 0; j < errors.size(); ++j)
      errors[j] = std::hypot(errors[j], batch.row(j).stableNorm());
  });
  return errors;
}

Table Covariance::matrix() const {
  Table lines(root.rows(), root.cols());
  for_each_user_batch(
      [&](Index first, const Table& batch) { lines.middleCols(first, batch.cols()) = batch; });
  lines = transposed(lines);
  return inner_products(lines, lines);
}

double Covariance::wald_statistic(const Vector& constant) const {
  constexpr double kNoise = 1e-12;
  const Index terms = width() - !basis.has_intercept;
  Table lines = transposed(root);
  const Vector norms = lines.colwise().norm();
  Vector tested = estimates;
  // Each other term is measured against the one that has most of the constant.
  Indices kept;
  for (Index first = 0; first < tested.size(); first += width()) {
    Index pivot = -1;
    if (constant.size() > 0)
      constant.head(terms)
          .cwiseQuotient(norms.segment(first, terms) + Vector::Constant(terms, 1e-300))
          .cwiseAbs()
          .maxCoeff(&pivot);
    for (Index j = 0; j < terms; ++j) {
      if (j == pivot) continue;
      kept.push_back(first + j);
      if (pivot < 0 || constant[j] == 0) continue;
      tested[first + j] -= constant[j] / constant[pivot] * tested[first + pivot];
      lines.col(first + j) -= constant[j] / constant[pivot] * lines.col(first + pivot);
    }
  }
  if (kept.empty()) return kNotANumber;
  for (Index at = 0; at < size_of(kept); ++at) lines.col(at) = lines.col(kept[at]);
  lines.conservativeResize(Eigen::NoChange, size_of(kept));
  const Cholesky factor = Cholesky::resolved(
      inner_products(lines, lines),
      [&](const Table& directions) { return Cholesky::Products::of(lines, directions); },
      kNoise * norms(kept));
  if (!factor.held().empty()) return kNotANumber;
  Vector whitened = tested(kept);
  factor.multiply_by_inverse_root_transposed(whitened);
  return whitened.squaredNorm();
}

Table Covariance::of_scores(const Matrix& matrix) const {
  const Rows rows{matrix.transformed(basis)};
  const Shape& shape = rows.matrix->shape;
  const RootProducts products(shape, root);
  const Table theta = estimates.reshaped(width(), contrasts);
  const Coefficients coefficients(shape, theta);
  Table found(contrasts == 1 ? 2 : 2 * (contrasts + 1), shape.rows);
  const PassSize work{0, products.lines(), products.cycles_per_row(shape)};
  sum_blocks(rows, weights_alone(shape.columns), work, [&](BlockPass& pass) {
    const Panel scratch(products.lines(), pass.block_rows), scores(contrasts, pass.block_rows),
        forms(contrasts * contrasts, pass.block_rows);
    Vector slopes(contrasts + 1);
    pass.for_each([&](Selection own) {
      pass.multiply(coefficients, scores);
      products.write_forms(pass, scratch, forms);
      for (Index i = 0; i < own.count; ++i) {
        double* out = &found(0, own[i]);
        if (contrasts > 1) {
          write_logits(scores, forms, i, slopes, out);
        } else {
          out[0] = scores[0][i];
          out[1] = std::sqrt(forms[0][i]);
        }
      }
    });
    return Nothing();
  });
  if (!found.allFinite()) throw NotFinite();
  return found;
}

}  // namespace vorofit
