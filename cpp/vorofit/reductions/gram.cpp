#include "vorofit/reductions/gram.hpp"

#include <algorithm>
#include <cmath>

#include "vorofit/matrix/large_tables.hpp"
#include "vorofit/reductions/block_pass.hpp"

namespace vorofit {

namespace {

// The work is cut into tasks by rows (stripes), by matrices (runs) and by the lines of a matrix
// (bands). Only stripes need sums of their own.
class GramJob {
 public:
  GramJob(const Rows& rows, const Gram& gram)
      : rows_(rows),
        gram_(gram),
        coefficients_(rows.matrix->shape, gram.predictor),
        width_(rows.matrix->shape.columns + 1),
        block_rows_(most_block_rows(rows, gram.predictor.lines(), Use::gram)) {}

  Gram::Result run() const {
    const Shape& shape = rows_.matrix->shape;
    const Index matrices = gram_.weighting.count, count = rows_.count();
    const double loading = shape.product_cycles_per_row(gram_.predictor.lines());
    const double multiplying = static_cast<double>(matrices) * shape.gram_cycles_per_row();
    const double cycles = static_cast<double>(count) * (loading + multiplying);
    // Every run and band loads the rows again.
    const Index affordable =
        std::clamp<Index>(static_cast<Index>(multiplying / loading / 8), 1, count_stripes(cycles));
    const Index runs = std::min(matrices, affordable);
    const Index bands = std::clamp<Index>(affordable / runs, 1, divide_up(width_, 320));
    const Index parts = runs * bands;
    const Index numbers = width_ * width_ * matrices;
    Index stripes = count_stripes(cycles / static_cast<double>(parts * parts), numbers);
    while (stripes > 1 && stripes * numbers > (parts > 1 ? 1 << 20 : 1 << 21)) stripes /= 2;
    stripes = std::clamp<Index>(divide_up(count, block_rows_), 1, stripes);

    std::vector<Gram::Result> sums(stripes);
    for (Gram::Result& of_stripe : sums) of_stripe.grams.resize(width_, width_ * matrices);
    parallel_for(stripes * parts, [&](Index task) {
      const Index stripe = task % stripes, run = task / stripes / bands,
                  band = task / stripes % bands;
      add_part(split(count, stripe, stripes, block_rows_), split(matrices, run, runs),
               {band_start(band, bands), band_start(band + 1, bands)}, task < stripes,
               sums[stripe]);
    });
    for (Index stripe = 1; stripe < stripes; ++stripe) sums[0].merge(sums[stripe]);
    return std::move(sums[0]);
  }

 private:
  // Bands of a triangle have equal areas when they start at square roots.
  Index band_start(Index band, Index bands) const {
    const double share = std::sqrt(static_cast<double>(band) / static_cast<double>(bands));
    return std::min(width_, round_up(static_cast<Index>(share * static_cast<double>(width_)), 24));
  }

  void add_part(Range part, Range matrices, Range band, bool is_first, Gram::Result& sums) const {
    const auto gram = [&](Index matrix) {
      return columns_of(sums.grams).slice(matrix * width_, width_);
    };
    for (Index matrix = matrices.begin; matrix < matrices.end; ++matrix) {
      for_each_column(band.size(), width_,
                      [&](Index j) { std::fill_n(gram(matrix)[band.begin + j], width_, 0); });
    }
    const bool with_gradient = is_first && gram_.with_gradient,
               with_class_sums = is_first && gram_.predictor.loss == Loss::softmax &&
                                 gram_.weighting.kind == Weighting::shared;
    const Arrangement arrangement(rows_.matrix->shape, gram_.predictor.lines());
    if (with_class_sums) sums.class_sums = arrangement.zeros();
    BlockPass pass(rows_, gram_.predictor, coefficients_, part, block_rows_, Use::gram);
    const Panel scratch(1, block_rows_);
    pass.for_each([&](Selection) {
      if (with_gradient || gram_.predictor.loss != Loss::squared) pass.apply_loss();
      if (with_gradient) pass.add_to_gradient();
      if (with_class_sums) pass.add_transposed_product(pass.lines.curvatures, sums.class_sums);
      for (Index matrix = matrices.begin; matrix < matrices.end; ++matrix) {
        pass.block->add_gram(weights_of(pass.lines, matrix, scratch[0]), band, gram(matrix));
      }
      if (matrices.size() * width_ > 256) poll_interrupt();
    });
    if (with_gradient) sums.loss = pass.finish();
    if (with_class_sums) arrangement.restore(sums.class_sums);
  }

  const double* weights_of(const LossLines& lines, Index matrix, double* scratch) const {
    if (gram_.predictor.loss == Loss::squared) return rows_.is_weighted() ? lines.weights : nullptr;
    const Weighting& weighting = gram_.weighting;
    if (weighting.kind == Weighting::shared) return shared_curvature(lines);
    if (weighting.kind == Weighting::classes) return lines.curvatures[weighting.first + matrix];
    // matrix = k (k - 1) / 2 + l
    const auto k = static_cast<Index>((1 + std::sqrt(1 + 8 * static_cast<double>(matrix))) / 2);
    multiply_lines(lines.probabilities[k], lines.probabilities[matrix - k * (k - 1) / 2],
                   lines.length, scratch);
    multiply_lines(scratch, lines.weights, lines.length, scratch);
    return scratch;
  }

  const Rows& rows_;
  const Gram& gram_;
  const Coefficients coefficients_;
  const Index width_, block_rows_;
};

}  // namespace

Gram::Result Gram::over(const Rows& rows) const {
  rows.count_pass();
  if (weighting.kind != Weighting::pairs || !predictor.is_constant())
    return GramJob(rows, *this).run();
  // All the matrices are multiples of one.
  const Index width = predictor.theta.rows();
  const Table plain = GramJob(rows, Gram{weights_alone(width - 1)}).run().grams;
  const Vector p = predictor.constant_probabilities();
  Result result{Table(width, width * weighting.count),
                with_gradient ? LossSum{predictor}.over(rows) : LossSum::Result()};
  for (Index k = 1, pair = 0; k < p.size(); ++k) {
    for (Index l = 0; l < k; ++l, ++pair)
      for_each_column(width, width, [&](Index j) {
        result.grams.col(pair * width + j) = p[k] * p[l] * plain.col(j);
      });
  }
  return result;
}

Table gram_matrix(const Matrix& matrix) {
  const Index columns = matrix.shape.columns;
  const Table with_ones = Gram{weights_alone(columns)}.over({borrowed(matrix)}).grams;
  return evaluated(with_ones.topLeftCorner(columns, columns));
}

}  // namespace vorofit
