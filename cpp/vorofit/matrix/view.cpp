#include "vorofit/matrix/view.hpp"

#include <cstdint>

namespace vorofit {
namespace {

template <class Number>
void pack_across(const Number* data, const View& view, Selection rows, Selection columns,
                 MutableLines out) {
  for (Index i = 0; i + kLanes <= rows.count; i += kLanes) {
    const Number* starts[kLanes];
    for (Index lane = 0; lane < kLanes; ++lane) {
      starts[lane] = data + rows[i + lane] * view.row_stride + columns.first;
    }
    for (Index next = 0; next < columns.count; next += kLanes) {
      const Index j = std::min(next, columns.count - kLanes);
      Lanes square[kLanes];
#pragma GCC unroll 8
      for (Index lane = 0; lane < kLanes; ++lane) square[lane] = load(starts[lane] + j);
      transpose(square);
#pragma GCC unroll 8
      for (Index lane = 0; lane < kLanes; ++lane) store(out[j + lane] + i, square[lane]);
    }
  }
}

template <class Number>
void pack_along(const Number* data, const View& view, Selection rows, Selection columns,
                MutableLines out) {
  for (Index j = 0; j < columns.count; ++j) {
    const Number* column = data + columns[j] * view.column_stride + rows.first;
    double* line = out[j];
    for (Index i = 0; i + kLanes <= rows.count; i += kLanes) store(line + i, load(column + i));
  }
}

template <class Number>
void pack_scattered(const Number* data, const View& view, Selection rows, Selection columns,
                    MutableLines out) {
  for (Index i = 0; i + kLanes <= rows.count; i += kLanes) {
    if (const Selection run = rows.slice(i, kLanes).simplified(); view.row_stride == 1 && !run.list) {
      pack_along(data, view, run, columns, out.from(i));
      continue;
    }
    Index offsets[kLanes];
    for (Index lane = 0; lane < kLanes; ++lane) offsets[lane] = rows[i + lane] * view.row_stride;
    for (Index j = 0; j < columns.count; ++j) {
      const Number* column = data + columns[j] * view.column_stride;
      store(out[j] + i,
            make_lanes([&](Index lane) { return static_cast<double>(column[offsets[lane]]); }));
    }
  }
}

template <class Number>
void pack_as(const View view, Selection rows, Selection columns, MutableLines out) {
  const auto* data = static_cast<const Number*>(view.data);
  if (view.row_stride == 1 && !rows.list) {
    pack_along(data, view, rows, columns, out);
  } else if (view.column_stride == 1 && !columns.list && columns.count >= kLanes) {
    pack_across(data, view, rows, columns, out);
  } else {
    pack_scattered(data, view, rows, columns, out);
  }
  const Index whole = rows.count / kLanes * kLanes;
  if (whole == rows.count) return;
  for (Index j = 0; j < columns.count; ++j) {
    const Number* column = data + columns[j] * view.column_stride;
    store(out[j] + whole, Lanes{});
    for (Index i = whole; i < rows.count; ++i) {
      out[j][i] = static_cast<double>(column[rows[i] * view.row_stride]);
    }
  }
}

}  // namespace

void pack(const View& view, Selection rows, Selection columns, MutableLines out) {
  switch (view.element) {
    case Element::float64:
      return pack_as<double>(view, rows, columns, out);
    case Element::float32:
      return pack_as<float>(view, rows, columns, out);
    case Element::int64:
      return pack_as<std::int64_t>(view, rows, columns, out);
    case Element::int32:
      return pack_as<std::int32_t>(view, rows, columns, out);
    case Element::uint8:
      return pack_as<std::uint8_t>(view, rows, columns, out);
  }
}

}  // namespace vorofit
