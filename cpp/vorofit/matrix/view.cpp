#include "vorofit/matrix/view.hpp"

#include <cstdint>

namespace vorofit {
namespace {

// Rows are contiguous: squares of them are transposed in registers.
template <class Number, class AnyPrefetcher>
VOROFIT_INLINE void pack_across(const Number* data, const View& view, Selection rows,
                                Selection columns, MutableLines out, AnyPrefetcher& prefetcher) {
  for (Index i = 0; i + kLanes <= rows.count; i += kLanes) {
    const Number* starts[kLanes];
    for (Index lane = 0; lane < kLanes; ++lane)
      starts[lane] = data + rows[i + lane] * view.row_stride + columns.first;
    for (Index next = 0; next < columns.count; next += kLanes) {
      const Index j = std::min(next, columns.count - kLanes);
      Lanes square[kLanes];
#pragma GCC unroll 8
      for (Index lane = 0; lane < kLanes; ++lane) square[lane] = load(starts[lane] + j);
      prefetcher.template advance<kLanes>();
      transpose(square);
#pragma GCC unroll 8
      for (Index lane = 0; lane < kLanes; ++lane) store(out[j + lane] + i, square[lane]);
    }
  }
}

// Columns are contiguous, and at least a register long.
template <class Number, class AnyPrefetcher>
VOROFIT_INLINE void pack_along(const Number* data, const View& view, Selection rows,
                               Selection columns, MutableLines out, AnyPrefetcher& prefetcher) {
  for (Index j = 0; j < columns.count; ++j) {
    const Number* column = data + columns[j] * view.column_stride + rows.first;
    double* line = out[j];
    for (Index i = 0; i + kLanes <= rows.count; i += kLanes) {
      prefetcher.template advance<1>();
      store(line + i, load(column + i));
    }
    if (rows.count % kLanes != 0) {
      // The last register overlaps the one before.
      store(line + rows.padded() - kLanes, Lanes{});
      store(line + rows.count - kLanes, load(column + rows.count - kLanes));
    }
  }
}

template <class Number, class AnyPrefetcher>
VOROFIT_INLINE void pack_scattered(const Number* data, const View& view, Selection rows,
                                   Selection columns, MutableLines out, AnyPrefetcher& prefetcher) {
  for (Index i = 0; i + kLanes <= rows.count; i += kLanes) {
    if (view.row_stride == 1) {
      if (const Selection run = rows.slice(i, kLanes).simplified(); !run.list) {
        pack_along(data, view, run, columns, out.from(i), prefetcher);
        continue;
      }
    }
    Index offsets[kLanes];
    for (Index lane = 0; lane < kLanes; ++lane) offsets[lane] = rows[i + lane] * view.row_stride;
    for (Index j = 0; j < columns.count; ++j) {
      const Number* column = data + columns[j] * view.column_stride;
      prefetcher.template advance<1>();
      store(out[j] + i,
            make_lanes([&](Index lane) { return static_cast<double>(column[offsets[lane]]); }));
    }
  }
}

template <class Number>
void pack_as(const Number* data, const View view, Selection rows, Selection columns,
             MutableLines out, Prefetcher* any) {
  const bool is_along = view.row_stride == 1 && !rows.list && rows.count >= kLanes;
  with_prefetcher(any, [&](auto& prefetcher) __attribute__((always_inline)) {
    if (is_along) {
      pack_along(data, view, rows, columns, out, prefetcher);
    } else if (view.column_stride == 1 && !columns.list && columns.count >= kLanes) {
      pack_across(data, view, rows, columns, out, prefetcher);
    } else {
      pack_scattered(data, view, rows, columns, out, prefetcher);
    }
  });
  const Index whole = rows.count / kLanes * kLanes;
  if (is_along || whole == rows.count) return;
  for (Index j = 0; j < columns.count; ++j) {
    const Number* column = data + columns[j] * view.column_stride;
    store(out[j] + whole, Lanes{});
    for (Index i = whole; i < rows.count; ++i)
      out[j][i] = static_cast<double>(column[rows[i] * view.row_stride]);
  }
}

}  // namespace

void pack(const View& view, Selection rows, Selection columns, MutableLines out,
          Prefetcher* prefetcher) {
  with_elements(view,
                [&](const auto* data) { pack_as(data, view, rows, columns, out, prefetcher); });
}

void write_rows(Lines lines, Index rows, double* out) {
  const Index width = lines.count;
  if (width == 1) return void(std::copy_n(lines[0], rows, out));
  // Squares are transposed in registers, and the last few rows go one by one.
  const Index whole = width >= kLanes ? rows / kLanes * kLanes : 0;
  if (whole > 0) {
    NoPrefetcher none;
    const View view{lines.data, Element::float64, width, whole, lines.stride, 1};
    pack_across(lines.data, view, {0, width}, {0, whole}, {out, width, whole}, none);
    if (width % kLanes != 0)
      pack_across(lines.data, view, {width - kLanes, kLanes}, {0, whole},
                  {out + width - kLanes, width, whole}, none);
  }
  for (Index j = 0; j < width; ++j) {
    for (Index i = whole; i < rows; ++i) out[i * width + j] = lines[j][i];
  }
}

void aim_past(const View& view, Selection rows, Prefetcher& prefetcher) {
  const Index bytes = view.element_bytes(), step = view.row_stride * bytes;
  if (rows.list || rows.next < 0 || view.rows * view.columns * bytes < (1 << 20) || step <= 0) {
    return prefetcher.aim(nullptr, 1, 0, 0);
  }
  const char* start = static_cast<const char*>(view.data) + rows.next * step;
  if (view.row_stride == 1)
    return prefetcher.aim(start, view.columns, rows.count * bytes, view.column_stride * bytes);
  prefetcher.aim(view.row_stride <= 2 * view.columns ? start : nullptr, 1, rows.count * step, 0);
}

}  // namespace vorofit
