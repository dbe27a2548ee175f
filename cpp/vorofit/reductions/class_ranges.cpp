#include "vorofit/reductions/class_ranges.hpp"

#include "vorofit/matrix/stored_rows.hpp"
#include "vorofit/reductions/responses.hpp"

namespace vorofit {

ClassRanges::Result ClassRanges::over(const Rows& rows) const {
  constexpr Index kBlockRows = 64;
  const Shape& shape = rows.matrix->shape;
  const StoredRows stored(*rows.matrix);
  const Index numbers = 3 * shape.columns * classes,
              stripes = count_stripes(6 * static_cast<double>(shape.rows) * shape.entries_per_row,
                                      numbers);
  const auto sum_part = [&](Range range) {
    Result part{Table::Constant(shape.columns, classes, kInfinity),
                Table::Constant(shape.columns, classes, -kInfinity),
                Table::Zero(shape.columns, classes), Vector::Zero(classes)};
    Responses responses(rows, {}, 1, kBlockRows);
    const double *labels = responses.targets()[0], *weights = responses.weights();
    for_each_block(rows.selection(), range, kBlockRows, [&](Selection own) {
      responses.load(own);
      for (Index i = 0; i < own.count; ++i)
        part.rows[static_cast<Index>(labels[i])] += weights[i] > 0;
      stored.for_each_entry(own, [&](Index i, Index j, double value) {
        if (value == 0 || weights[i] == 0) return;
        const auto k = static_cast<Index>(labels[i]);
        part.least(j, k) = std::min(part.least(j, k), value);
        part.greatest(j, k) = std::max(part.greatest(j, k), value);
        ++part.counts(j, k);
      });
    });
    return part;
  };
  return sum_stripes(rows, kBlockRows, stripes, sum_part, numbers);
}

}  // namespace vorofit
