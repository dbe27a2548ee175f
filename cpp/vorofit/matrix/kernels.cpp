#include "vorofit/matrix/kernels.hpp"

#include "vorofit/matrix/large_tables.hpp"
#include "vorofit/matrix/tile.hpp"
#include "vorofit/threads/interrupt.hpp"
#include "vorofit/threads/pool.hpp"

namespace vorofit {
namespace {

// The lines of the left side in a tile. Floats are read in place only against one.
template <class Number>
constexpr Index kDotLines = sizeof(Number) == 8 ? 3 : 1;

template <Index Left, Index Right, class Number, class AnyPrefetcher>
VOROFIT_INLINE void dots_tile(Lines left, const Number* const (&right)[Right], Index columns,
                              Index length, MutableLines out, AnyPrefetcher& prefetcher) {
  Lanes sums[Left][kLanes] = {};
  const auto accumulate = [&](Index at, const auto& keep) __attribute__((always_inline)) {
    prefetcher.template advance<Right>();
    Lanes factors[Left];
#pragma GCC unroll 8
    for (Index i = 0; i < Left; ++i) factors[i] = keep(load(left[i] + at));
#pragma GCC unroll 8
    for (Index j = 0; j < Right; ++j) {
      const Lanes values = loaded_once(load(right[j] + at));
#pragma GCC unroll 8
      for (Index i = 0; i < Left; ++i) sums[i][j] = multiply_add(factors[i], values, sums[i][j]);
    }
  };
  Index at = 0;
  for (; at + kLanes <= length; at += kLanes) accumulate(at, [](Lanes all) { return all; });
  if (at < length) {
    // The last register overlaps the one before; its repeated lanes are masked.
    const auto is_new = lane_numbers() >= static_cast<double>(at + kLanes - length);
    accumulate(length - kLanes, [&](Lanes all) { return is_new ? all : Lanes{}; });
  }
#pragma GCC unroll 8
  for (Index i = 0; i < Left; ++i) {
    const Lanes dots = sum_each(sums[i]);
    if (columns == kLanes) {
      store(out[i], load(out[i]) + dots);
    } else {
      double lanes[kLanes];
      store(lanes, dots);
      for (Index j = 0; j < columns; ++j) out[i][j] += lanes[j];
    }
  }
}

// For at most `Right` lines of `right`.
template <Index Right, class Number, class AnyPrefetcher>
VOROFIT_INLINE void dots_with_group(Lines left, LinesOf<const Number> right, Index length,
                                    MutableLines out, AnyPrefetcher& prefetcher) {
  const Number* lines[Right];
  lines[0] = right[0];
#pragma GCC unroll 8
  for (Index j = 1; j < Right; ++j)
    lines[j] = j < right.count ? lines[j - 1] + right.stride : lines[0];
  for (Index i = 0; i < left.count; i += kDotLines<Number>) {
    with_constant<kDotLines<Number>>(left.count - i,
                                     [&](auto count) __attribute__((always_inline)) {
                                       dots_tile<count>(left.slice(i, count), lines, right.count,
                                                        length, out.slice(i, count), prefetcher);
                                     });
  }
}

template <class Number>
constexpr Index kCombinationLines = sizeof(Number) == 8 ? 6 : 1;
constexpr Index most_registers(Index lines) { return lines == 1 ? 8 : kRegisters / 8; }

template <Index Left, Index Registers, class Number, class AnyPrefetcher>
VOROFIT_INLINE void combinations_tile(Lines factors, LinesOf<const Number> right, Index length,
                                      MutableLines out, AnyPrefetcher& prefetcher) {
  // The last register may overlap the one before: both then hold the same sums.
  const auto position = [&](Index r) { return r + 1 < Registers ? r * kLanes : length - kLanes; };
  Lanes sums[Left][Registers];
#pragma GCC unroll 8
  for (Index i = 0; i < Left; ++i) {
#pragma GCC unroll 8
    for (Index r = 0; r < Registers; ++r) sums[i][r] = load(out[i] + position(r));
  }
  add_outer_products(
      sums, right.count, [&](Index i, Index j) { return broadcast(factors[i][j]); },
      [&](Index j, Index r) { return load(right[j] + position(r)); }, prefetcher);
#pragma GCC unroll 8
  for (Index i = 0; i < Left; ++i) {
#pragma GCC unroll 8
    for (Index r = 0; r < Registers; ++r) store(out[i] + position(r), sums[i][r]);
  }
}

template <Index Left, class Number>
void combine_lines(const Lines factors, const LinesOf<const Number> right, Index length,
                   const MutableLines out, Prefetcher* any) {
  constexpr Index kMost = most_registers(Left);
  with_prefetcher(any, [&](auto& prefetcher) __attribute__((always_inline)) {
    for (Index at = 0, width; at < length; at += width) {
      width = std::min(length - at, kMost * kLanes);
      // Leave the last tile a whole register before its overlapping one.
      if (const Index rest = length - at - width; rest > 0 && rest < kLanes) width -= kLanes;
      with_constant<kMost>(divide_up(width, kLanes),
                           [&](auto registers) __attribute__((always_inline)) {
                             combinations_tile<Left, registers>(factors, right.from(at), width,
                                                                out.from(at), prefetcher);
                           });
    }
  });
}

}  // namespace

template <class Number>
void add_dots(const Lines& left, const RightLines<Number>& right, Index length,
              const MutableLines& out, Prefetcher* any) {
  with_prefetcher(any, [&](auto& prefetcher) __attribute__((always_inline)) {
    for (Index j = 0; j < right.count; j += kLanes) {
      const auto group = right.slice(j, std::min(kLanes, right.count - j));
      if (2 * group.count <= kLanes) {
        dots_with_group<kLanes / 2>(left, group, length, out.from(j), prefetcher);
      } else {
        dots_with_group<kLanes>(left, group, length, out.from(j), prefetcher);
      }
    }
  });
}

template <class Number>
void add_combinations(const Lines& factors, const RightLines<Number>& right, Index length,
                      const MutableLines& out, Prefetcher* prefetcher) {
  for (Index i = 0, count; i < factors.count; i += count) {
    // Two tiles of four lines are faster than one of six and one of two.
    const Index rest = factors.count - i;
    count =
        rest <= kCombinationLines<Number> ? rest : std::min(rest / 2, kCombinationLines<Number>);
    with_constant<kCombinationLines<Number>>(count, [&](auto lines) {
      combine_lines<lines>(factors.slice(i, lines), right, length, out.slice(i, lines), prefetcher);
    });
  }
}

template void add_dots<double>(const Lines&, const RightLines<double>&, Index, const MutableLines&,
                               Prefetcher*);
template void add_combinations<double>(const Lines&, const RightLines<double>&, Index,
                                       const MutableLines&, Prefetcher*);
template void add_dots<float>(const Lines&, const RightLines<float>&, Index, const MutableLines&,
                              Prefetcher*);
template void add_combinations<float>(const Lines&, const RightLines<float>&, Index,
                                      const MutableLines&, Prefetcher*);

namespace {

// Calls add(rows of left, columns of left, some columns of right, the same of the result), so that
// the block of left stays in the second-level cache and the group of right in the first.
template <class Add>
Table by_blocks(Index rows, const Table& left, const Table& right, const Add& add) {
  constexpr Index kGroup = 12, kBlockRows = 256, kBlockColumns = 96;
  Table result = evaluated(Table::Zero(rows, right.cols()));
  const Index parts = std::min(count_stripes(static_cast<double>(left.size() * right.cols()) / 12),
                               divide_up(right.cols(), 4 * kGroup) + 1),
              runs = divide_up(left.rows(), kBlockRows);
  parallel_for(parts, [&](Index part) {
    for (Index first = 0; first < left.cols(); first += kBlockColumns) {
      for (Index run = 0; run < runs; ++run) {
        for (Range own = split(right.cols(), part, parts, 3); own.size() > 0; own.begin += kGroup) {
          const Index count = std::min(kGroup, own.size());
          add(split(left.rows(), run, runs, kLanes),
              Range{first, std::min(first + kBlockColumns, left.cols())},
              columns_of(right).slice(own.begin, count),
              columns_of(result).slice(own.begin, count));
        }
      }
      if (first > 0) poll_interrupt();
    }
  });
  return result;
}

Lines block_of(const Table& table, Range rows, Range columns) {
  return columns_of(table).slice(columns.begin, columns.size()).from(rows.begin);
}

}  // namespace

Table inner_products(const Table& left, const Table& right) {
  if (left.rows() < kLanes) return evaluated(left.transpose().lazyProduct(right));
  return by_blocks(left.cols(), left, right,
                   [&](Range rows, Range columns, Lines group, MutableLines out) {
                     add_dots(group.from(rows.begin), block_of(left, rows, columns), rows.size(),
                              out.from(columns.begin));
                   });
}

Table multiply_tables(const Table& left, const Table& right) {
  if (left.rows() < kLanes) return left.lazyProduct(right);
  return by_blocks(left.rows(), left, right,
                   [&](Range rows, Range columns, Lines group, MutableLines out) {
                     add_combinations(group.from(columns.begin), block_of(left, rows, columns),
                                      rows.size(), out.from(rows.begin));
                   });
}

Table transposed(const Eigen::Ref<const Table>& table) {
  constexpr Index kGroup = 16;
  Table result(table.cols(), table.rows());
  for (Index first = 0; first < table.rows(); first += kGroup) {
    const Index count = std::min(kGroup, table.rows() - first);
    for (Index j = 0; j < table.cols(); ++j)
      result.row(j).segment(first, count) = table.col(j).segment(first, count);
    poll_interrupt();
  }
  return result;
}

void mirror_upper(const MutableLines& square) {
  for (Index first = 0; first < square.count; first += kLanes) {
    const Index end = std::min(first + kLanes, square.count),
                whole = end - first == kLanes ? first : 0;
    for (Index at = 0; at < whole; at += kLanes) {
      Lanes tile[kLanes];
      for (Index lane = 0; lane < kLanes; ++lane) tile[lane] = load(square[first + lane] + at);
      transpose(tile);
      for (Index lane = 0; lane < kLanes; ++lane) store(square[at + lane] + first, tile[lane]);
    }
    for (Index j = first; j < end; ++j) {
      for (Index i = whole; i < j; ++i) square[i][j] = square[j][i];
    }
  }
}

}  // namespace vorofit
