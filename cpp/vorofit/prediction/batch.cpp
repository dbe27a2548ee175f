#include "vorofit/prediction/batch.hpp"

#include "vorofit/losses/link.hpp"
#include "vorofit/prediction/screening.hpp"

namespace vorofit {
namespace {

// Calls use(scores, scratch, position of the block in `rows`, its rows) for each block. With `out`,
// for a model of one line, whole registers of scores go straight there instead.
template <class UseScores>
void for_each_scores(const Matrix& matrix, Selection rows, const LinearModel& model,
                     Index scratch_lines, double* out, const UseScores& use) {
  const Index classes = model.coefficients.count;
  const Index block_rows = std::min(matrix.block_rows(classes, Use::products), rows.padded());
  if (block_rows == 0) return;
  Table storage;
  const Lines coefficients =
      Arrangement(matrix.shape, classes).arrange(model.coefficients, storage);
  const Index stripes = count_stripes(static_cast<double>(rows.count) *
                                      matrix.shape.product_cycles_per_row(classes) / 2);
  parallel_for(stripes, [&](Index stripe) {
    const std::unique_ptr<Block> block = matrix.make_block(block_rows, classes, Use::products);
    const Panel own_scores(classes, block_rows), scratch(scratch_lines, block_rows);
    const Range part = split(rows.count, stripe, stripes, block_rows);
    Index position = part.begin;
    for_each_block(rows, part, block_rows, [&](Selection own) {
      const Index first = std::exchange(position, position + own.count);
      const bool is_direct = out && own.count % kLanes == 0;
      const MutableLines scores =
          is_direct ? MutableLines{out + first, 0, 1} : own_scores.slice(0, classes);
      block->load(own);
      for (Index k = 0; k < classes; ++k)
        fill(scores[k], own.count, model.intercepts ? model.intercepts[k] : 0);
      block->add_scores(coefficients, scores);
      if (!all_finite(scores, own.count)) throw NotFinite();
      if (!is_direct) use(scores, scratch, first, own.count);
    });
  });
}

// The same, for scores that have been summed already.
template <class UseScores>
void for_each_scores(const Table& sums, Selection rows, const LinearModel& model,
                     Index scratch_lines, double*, const UseScores& use) {
  constexpr Index kBlockRows = 128;
  const Index classes = model.coefficients.count,
              stripes = count_stripes(static_cast<double>(4 * sums.size()));
  parallel_for(stripes, [&](Index stripe) {
    const Panel scores(classes, kBlockRows), scratch(scratch_lines, kBlockRows);
    for_each_block(rows, split(rows.count, stripe, stripes, kBlockRows), kBlockRows,
                   [&](Selection own) {
                     pack(view_of(sums).transposed(), own, {0, classes}, scores);
                     for (Index k = 0; k < classes && model.intercepts; ++k)
                       Eigen::Map<Eigen::ArrayXd>(scores[k], own.count) += model.intercepts[k];
                     if (!all_finite(scores, own.count)) throw NotFinite();
                     use(scores, scratch, own.first, own.count);
                   });
  });
}

// Makes softmax of the scores give one-vs-rest probabilities.
void take_log_logistic(MutableLines scores, Index at) {
  Lanes largest = load(scores[0] + at);
  for (Index k = 1; k < scores.count; ++k) largest = max(load(scores[k] + at), largest);
  const Lanes of_winner = Logistic(largest).log_probability();
  for (Index k = 0; k < scores.count; ++k) {
    // Large scores all round to probability 1. The losers stay a few roundings behind the winner.
    const Lanes score = load(scores[k] + at);
    const Lanes behind =
        min(Logistic(score).log_probability() - of_winner, broadcast(-8 * kEpsilon));
    store(scores[k] + at, score == largest ? Lanes{} : behind);
  }
}

void compute_probabilities(MutableLines scores, Index rows, bool as_logarithms, bool is_one_vs_rest,
                           MutableLines out) {
  for (Index at = 0; at < rows; at += kLanes) {
    if (scores.count == 1) {
      const Logistic link(load(scores[0] + at));
      store(out[0] + at, as_logarithms ? link.log_complement() : link.complement());
      store(out[1] + at, as_logarithms ? link.log_probability() : link.probability());
      continue;
    }
    if (is_one_vs_rest) take_log_logistic(scores, at);
    const Normaliser normaliser = exponentiate(scores, at, out);
    const Lanes logarithm = as_logarithms ? normaliser.logarithm() : Lanes{};
    for (Index k = 0; k < scores.count; ++k) {
      store(out[k] + at, as_logarithms ? load(scores[k] + at) - logarithm
                                       : load(out[k] + at) * normaliser.inverse);
    }
  }
}

template <class Rows>
void write_numbers(const Rows& matrix, Selection rows, const LinearModel& model, Output output,
                   bool is_one_vs_rest, double* out) {
  const Index classes = output == Output::scores ? 0 : std::max<Index>(model.coefficients.count, 2);
  for_each_scores(matrix, rows, model, classes,
                  classes == 0 && model.coefficients.count == 1 ? out : nullptr,
                  [&](MutableLines scores, MutableLines probabilities, Index first, Index count) {
                    if (output == Output::scores)
                      return write_rows(scores, count, out + first * scores.count);
                    compute_probabilities(scores, count, output == Output::log_probabilities,
                                          is_one_vs_rest, probabilities);
                    write_rows(probabilities, count, out + first * classes);
                  });
}

// The label of rows[i] goes to places[i].
template <class Rows>
void write_labels(const Rows& matrix, Selection rows, const LinearModel& model,
                  const LabelWriter& writer, Selection places) {
  for_each_scores(
      matrix, rows, model, 1, nullptr,
      [&](MutableLines scores, MutableLines winners, Index first, Index count) {
        for (Index at = 0; at < count; at += kLanes) {
          const bool is_binary = scores.count == 1;
          Lanes largest = is_binary ? Lanes{} : broadcast(-kInfinity), winner{},
                label = broadcast(is_binary);
          for (Index k = 0; k < scores.count; ++k, label += 1) {
            const Lanes score = load(scores[k] + at);
            winner = score > largest ? label : winner;
            largest = max(score, largest);
          }
          store(winners[0] + at, winner);
        }
        const auto label_at = [line = winners[0]](Index i) { return static_cast<Index>(line[i]); };
        places.list ? writer.write(
                          count, [&](Index i) { return places[first + i]; }, label_at)
                    : writer.write(count, [first](Index i) { return first + i; }, label_at);
      });
}

}  // namespace

void predict_numbers(const Matrix& matrix, Selection rows, const LinearModel& model, Output output,
                     bool is_one_vs_rest, double* out) {
  write_numbers(matrix, rows, model, output, is_one_vs_rest, out);
}

void predict_numbers(const Table& scores, const LinearModel& model, Output output,
                     bool is_one_vs_rest, double* out) {
  write_numbers(scores, {0, scores.cols()}, model, output, is_one_vs_rest, out);
}

void predict_labels(const Matrix& matrix, Selection rows, const LinearModel& model,
                    const LabelWriter& writer) {
  if (!suits_screening(matrix, rows, model))
    return write_labels(matrix, rows, model, writer, {0, rows.count});
  const Indices places =
      screen_labels(dynamic_cast<const DenseMatrix&>(matrix), rows, model, writer);
  Indices doubtful = places;
  for (Index& row : doubtful) row = rows[row];
  write_labels(matrix, {0, size_of(doubtful), doubtful.data()}, model, writer,
               {0, size_of(places), places.data()});
}

void predict_labels(const Table& scores, const LinearModel& model, const LabelWriter& writer) {
  write_labels(scores, {0, scores.cols()}, model, writer, {0, scores.cols()});
}

Table multiply(const Matrix& matrix, const Table& coefficients) {
  Table by_rows(coefficients.cols(), matrix.shape.rows);
  predict_numbers(matrix, {0, matrix.shape.rows}, {columns_of(coefficients)}, Output::scores, false,
                  by_rows.data());
  return by_rows.transpose();
}

}  // namespace vorofit
