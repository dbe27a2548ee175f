#include "vorofit/prediction/screening.hpp"

#include <cmath>

#include "vorofit/matrix/single_rows.hpp"

namespace vorofit {
namespace {

constexpr Index kBlockRows = 32, kChunkColumns = 64;
constexpr float kLeastNorm = 1e-15f;    // smaller squares may underflow
constexpr float kLargestScore = 1e30f;  // no partial sum has overflowed

// The winner, if no other score comes within `margin` of it; otherwise -1.
Index clear_winner(const float* scores, const float* intercepts, Index count, float margin) {
  Singles largest = broadcast_single(-kLargestScore);
  for (Index k = 0; k < count; k += kSingles)
    largest = max(load_singles(scores + k) + load_singles(intercepts + k), largest);
  const float least = greatest_of(largest) - margin;
  Singles rivals{}, winner{}, classes = single_numbers();
  for (Index k = 0; k < count; k += kSingles, classes += static_cast<float>(kSingles)) {
    const auto is_behind = load_singles(scores + k) + load_singles(intercepts + k) < least;
    rivals = is_behind ? rivals : rivals + 1;
    winner = is_behind ? winner : classes;
  }
  return sum(rivals) == 1 ? static_cast<Index>(sum(winner)) : -1;
}

}  // namespace

bool suits_screening(const Matrix& matrix, Selection rows, const LinearModel& model) {
  // The coefficients are converted on each call, and the bound grows with the columns.
  constexpr Index kLeastClasses = 12, kMostClasses = 1 << 20, kLeastColumns = 48,
                  kMostColumns = 1 << 14, kLeastRows = 128;
  const auto* dense = dynamic_cast<const DenseMatrix*>(&matrix);
  const Index classes = model.coefficients.count, columns = matrix.shape.columns;
  return dense && dense->view().column_stride == 1 && classes >= kLeastClasses &&
         classes <= kMostClasses && columns >= kLeastColumns && columns <= kMostColumns &&
         rows.count >= kLeastRows;
}

Indices screen_labels(const DenseMatrix& matrix, Selection rows, const LinearModel& model,
                      const LabelWriter& writer) {
  const Index columns = matrix.shape.columns, classes = model.coefficients.count,
              padded = round_up(classes, kSingles),
              panels = divide_up(padded, kPanelRegisters * kSingles);
  const auto panel_of = [&](Index at) { return split(padded, at, panels, kSingles); };
  Floats weights = Floats::Zero(columns * padded),
         intercepts = Floats::Constant(padded, -std::numeric_limits<float>::infinity());
  Vector norms(classes), offsets = Vector::Zero(classes);
  if (model.intercepts) offsets = Eigen::Map<const Vector>(model.intercepts, classes);
  intercepts.head(classes) = offsets.cast<float>();
  for (Index at = 0; at < panels; ++at) {
    const Range panel = panel_of(at);
    for (Index k = panel.begin; k < std::min(panel.end, classes); ++k) {
      const Eigen::Map<const Vector> line(model.coefficients[k], columns);
      weights(Eigen::seqN(panel.begin * columns + k - panel.begin, columns, panel.size())) =
          line.cast<float>();
      norms[k] = line.norm();
    }
  }
  // A score is within (columns + 3) roundings of |x| |w| + |intercept| (Higham, 2002, section 3.1),
  // and a rounding is half of epsilon. Two scores are compared.
  const float rounding =
      1.01f * static_cast<float>(columns + 8) * std::numeric_limits<float>::epsilon();
  const float norm = static_cast<float>(norms.maxCoeff<Eigen::PropagateNaN>()) + kLeastNorm,
              offset = static_cast<float>(offsets.cwiseAbs().maxCoeff<Eigen::PropagateNaN>());

  const SingleRows reader(matrix, Vector::Zero(columns), Vector::Ones(columns));
  const Index stripes = count_stripes(static_cast<double>(rows.count) *
                                      matrix.shape.product_cycles_per_row(classes) / 4);
  std::vector<Indices> doubtful(stripes);
  parallel_for(stripes, [&](Index stripe) {
    Floats of_block = Floats::Zero(kBlockRows * single_stride(columns)),
           of_scores(kBlockRows * single_stride(classes));
    const SingleLines scores{of_scores.data(), single_stride(classes), kBlockRows};
    float sizes[kBlockRows];
    for (Range own = split(rows.count, stripe, stripes, kBlockRows); own.size() > 0;
         own.begin += kBlockRows) {
      const SingleLines block{of_block.data(), single_stride(columns),
                              std::min(kBlockRows, own.size())};
      for (Index i = 0; i < block.count; ++i)
        sizes[i] =
            (std::sqrt(reader.read(rows[own.begin + i], {0, columns}, block[i])) + kLeastNorm) *
                norm +
            offset;
      for (Index at = 0; at < panels; ++at) {
        const Range panel = panel_of(at);
        const Selection coming =
            rows.slice(own.begin + block.count, at == 0 ? own.size() - block.count : 0);
        for (Index first = 0; first < columns; first += kChunkColumns) {
          with_constant<kPanelRegisters>(panel.size() / kSingles, [&](auto registers) {
            reader.score<registers>(block.from(first),
                                    {first, std::min(first + kChunkColumns, columns)},
                                    &weights[panel.begin * columns + first * panel.size()],
                                    scores.from(panel.begin), first > 0, coming);
          });
        }
      }
      for (Index i = 0; i < block.count; ++i) {
        const Index winner = sizes[i] < kLargestScore ? clear_winner(scores[i], intercepts.data(),
                                                                     padded, rounding * sizes[i])
                                                      : -1;
        winner >= 0 ? writer.fill(own.begin + i, 1, winner)
                    : doubtful[stripe].push_back(own.begin + i);
      }
      poll_interrupt();
    }
  });
  for (Index stripe = 1; stripe < stripes; ++stripe)
    doubtful[0].insert(doubtful[0].end(), doubtful[stripe].begin(), doubtful[stripe].end());
  return std::move(doubtful[0]);
}

}  // namespace vorofit
