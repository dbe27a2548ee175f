#include "vorofit/prediction/by_columns.hpp"

namespace vorofit {

Table scores_by_columns(const SparseView& transposed, const LinearModel& model) {
  constexpr Index kMostParts = 8, kColumnsPerPoll = 64;
  const Index classes = model.coefficients.count, rows = transposed.columns,
              entries = transposed.offsets[transposed.rows];
  const Index padded = classes > 1 ? round_up(classes, kLanes) : 1;
  // Each part has about as many entries, and scores of its own.
  const Index parts = std::min(
      count_stripes(static_cast<double>(entries * (3 + padded / 2)), rows * padded), kMostParts);
  const auto first_column = [&](Index part) -> Index {
    return std::lower_bound(transposed.offsets, transposed.offsets + transposed.rows,
                            entries * part / parts) -
           transposed.offsets;
  };
  std::vector<Table> sums(parts);
  parallel_for(parts, [&](Index part) {
    double* scores = sums[part].setZero(padded, rows).data();
    const Panel weights(1, padded);
    fill(weights[0], padded, 0);
    const double* values = transposed.values;
    const std::int32_t* indices = transposed.indices;
    for (Index j = first_column(part), last = first_column(part + 1); j < last; ++j) {
      const Index begin = transposed.offsets[j], end = transposed.offsets[j + 1];
      if (j % kColumnsPerPoll == 0) poll_interrupt();
      if (classes == 1) {
        const double weight = model.coefficients[0][j];
        for (Index at = begin; at < end; ++at) scores[indices[at]] += weight * values[at];
        continue;
      }
      for (Index k = 0; k < classes && begin < end; ++k) weights[0][k] = model.coefficients[k][j];
      for (Index at = begin; at < end; ++at) {
        double* line = scores + indices[at] * padded;
        for (Index k = 0; k < padded; k += kLanes)
          store(line + k,
                multiply_add(broadcast(values[at]), load(weights[0] + k), load(line + k)));
      }
    }
  });
  for (Index part = 1; part < parts; ++part) sums[0] += sums[part];
  return std::move(sums[0]);
}

}  // namespace vorofit
