// The user's dense arrays as they lie in memory, and how blocks of them become lines of doubles.
#pragma once

#include "vorofit/matrix/panel.hpp"
#include "vorofit/matrix/prefetcher.hpp"

namespace vorofit {

enum class Element { float64, float32, int64, int32, uint8 };

struct View {
  const void* data = nullptr;
  Element element = Element::float64;
  Index rows = 0;
  Index columns = 0;
  Index row_stride = 0;  // in elements
  Index column_stride = 0;

  bool empty() const { return data == nullptr; }
  Index element_bytes() const {
    return element == Element::uint8                                  ? 1
           : element == Element::float32 || element == Element::int32 ? 4
                                                                      : 8;
  }
  View transposed() const { return {data, element, columns, rows, column_stride, row_stride}; }
};

inline View view_of(const Table& table) {
  return {table.data(), Element::float64, table.rows(), table.cols(), 1, table.rows()};
}

// Calls action(the view's data, as a pointer to its own type).
template <class Action>
void with_elements(const View& view, const Action& action) {
  switch (view.element) {
    case Element::float64:
      return action(static_cast<const double*>(view.data));
    case Element::float32:
      return action(static_cast<const float*>(view.data));
    case Element::int64:
      return action(static_cast<const std::int64_t*>(view.data));
    case Element::int32:
      return action(static_cast<const std::int32_t*>(view.data));
    case Element::uint8:
      return action(static_cast<const std::uint8_t*>(view.data));
  }
}

// `count` rows or columns from `first` on: consecutive ones, or entries of `list`.
struct Selection {
  Index first = 0;
  Index count = 0;
  const Index* list = nullptr;
  Index next = -1;  // of a block of rows: the first row of the block to come, if there is one

  Index operator[](Index position) const {
    return list ? list[first + position] : first + position;
  }
  Selection slice(Index from, Index size) const { return {first + from, size, list}; }
  // Without the list, if its entries are consecutive.
  Selection simplified() const {
    for (Index at = 1; list && at < count; ++at) {
      if (list[first + at] != list[first] + at) return *this;
    }
    return {(*this)[0], count};
  }
  Index padded() const { return round_up(count, kLanes); }
};

// out[j][i] = view(rows[i], columns[j]), followed by zeros up to a whole register.
void pack(const View& view, Selection rows, Selection columns, MutableLines out,
          Prefetcher* prefetcher = nullptr);

inline void pack(const View& view, Selection rows, MutableLines out,
                 Prefetcher* prefetcher = nullptr) {
  pack(view, rows, {0, view.columns}, out, prefetcher);
}

// The reverse, into a C array: out[i * lines.count + j] = lines[j][i].
void write_rows(Lines lines, Index rows, double* out);

// Aims at the block after `rows`, if the array is too large to be in cache already.
void aim_past(const View& view, Selection rows, Prefetcher& prefetcher);

// Asks memory for the start of each of these rows, if their entries lie together. GCC drops
// a call that only prefetches, unless it is inlined first.
VOROFIT_INLINE void prefetch_rows(const View& view, Selection rows) {
  constexpr Index kLineBytes = 64, kMostBytes = 512;
  if (view.columns > 1 && view.column_stride != 1) return;
  const Index bytes = view.element_bytes(), last = std::min(view.columns * bytes, kMostBytes) - 1;
  for (Index i = 0; i < rows.count; ++i) {
    const Index start = rows[i] * view.row_stride * bytes;
    for (Index at = 0; at < last - bytes; at += kLineBytes) prefetch_past(view.data, start + at);
    prefetch_past(view.data, start + last);
  }
}

}  // namespace vorofit
