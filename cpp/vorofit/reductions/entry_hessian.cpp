#include "vorofit/reductions/entry_hessian.hpp"

#include <algorithm>

#include "vorofit/matrix/kernels.hpp"
#include "vorofit/matrix/large_tables.hpp"
#include "vorofit/reductions/block_pass.hpp"

namespace vorofit {

namespace {

// Long lines make the tiles efficient, so rows are gathered over several blocks.
constexpr Index kGatheredRows = 256;

// triangle[i][j] += left[i] . right[j] for j <= i at least.
void add_triangle(Lines left, Lines right, Index length, MutableLines triangle) {
  constexpr Index kGroup = 12;  // lines that stay in the first-level cache while the others pass
  const Index groups = divide_up(left.count, kGroup);
  const Index parts = count_stripes(static_cast<double>(left.count * left.count * length) / 24);
  parallel_for(parts, [&](Index part) {
    for (Index group = part; group < groups; group += parts) {
      const Index first = group * kGroup, count = std::min(kGroup, left.count - first);
      add_dots(left.slice(first, count), right.slice(0, first + count), length,
               triangle.slice(first, count));
    }
  });
}

}  // namespace

// Between classes the entry is -sum of w (p_k x_i)(p_l x_j). Within one it is sum of D_k x_i x_j,
// which is summed apart: as w p_k - w p_k^2 it would cancel where p_k is near 1.
EntryHessian::Result EntryHessian::over(const Rows& rows) const {
  const Index width = predictor.theta.rows(), classes = predictor.lines(), size = size_of(entries);
  Indices columns, starts(classes + 1, 0);  // class k has the entries from starts[k] on
  for (const Index entry : entries) {
    if (entry % width < width - 1) columns.push_back(entry % width);
    ++starts[entry / width + 1];
  }
  for (Index k = 0; k < classes; ++k) starts[k + 1] += starts[k];
  std::sort(columns.begin(), columns.end());
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  const ColumnList list(columns, width - 1);
  Indices line_of(size);
  for (Index at = 0; at < size; ++at)
    line_of[at] =
        std::lower_bound(columns.begin(), columns.end(), entries[at] % width) - columns.begin();

  const PassSize work{size * size + with_gradient * predictor.theta.size(), 0,
                      cycles_per_row(size, classes)};
  return sum_blocks(rows, predictor, work, [&](BlockPass& pass) {
    const Index room = kGatheredRows + pass.block_rows, mixed = classes > 1 ? size : 0;
    const Panel values(size_of(columns) + 1, pass.block_rows), plain(size, room),
        curved(size, room), likely(mixed, room), weighted(mixed, room);
    fill(values[values.count - 1], pass.block_rows, 1);
    Result part{evaluated(Table::Zero(size, size))};
    std::vector<Table> within(classes);
    for (Index k = 0; k < classes; ++k)
      within[k].setZero(starts[k + 1] - starts[k], starts[k + 1] - starts[k]);
    Index length = 0;
    const auto add_gathered = [&] {
      for (Index k = 0; k < classes; ++k) {
        add_triangle(curved.slice(starts[k], within[k].rows()),
                     plain.slice(starts[k], within[k].rows()), length, columns_of(within[k]));
      }
      add_triangle(weighted, likely, std::exchange(length, 0), columns_of(part.hessian));
      poll_interrupt();
    };
    pass.for_each([&](Selection) {
      pass.apply_loss();
      if (with_gradient) pass.add_to_gradient();
      pass.block->copy_columns(list, values);
      const LossLines& lines = pass.lines;
      for (Index k = 0; k < classes; ++k) {
        for (Index at = starts[k]; at < starts[k + 1]; ++at) {
          const double* x = values[line_of[at]];
          std::copy_n(x, lines.length, plain[at] + length);
          multiply_lines(x, lines.curvatures[k], lines.length, curved[at] + length);
          if (classes == 1) continue;
          multiply_lines(x, lines.probabilities[k], lines.length, likely[at] + length);
          multiply_lines(likely[at] + length, lines.weights, lines.length, weighted[at] + length);
        }
      }
      if ((length += lines.length) >= kGatheredRows) add_gathered();
    });
    if (length > 0) add_gathered();
    if (with_gradient) part.loss = pass.finish();
    part.hessian *= -1;
    for (Index k = 0; k < classes; ++k)
      part.hessian.block(starts[k], starts[k], within[k].rows(), within[k].rows()) = within[k];
    return part;
  });
}

}  // namespace vorofit
