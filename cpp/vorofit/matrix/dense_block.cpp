#include "vorofit/matrix/dense_block.hpp"

#include <algorithm>

#include "vorofit/matrix/kernels.hpp"

namespace vorofit {

Index DenseBlock::column_block_rows(Index columns, Index classes, Use use) {
  if (use == Use::gram) return columns <= 320 ? 256 : 128;
  // Long runs of a column read fastest, but the block is read twice and should stay in cache.
  return columns + classes <= 128 ? 256 : columns + classes <= 256 ? 128 : 64;
}

void DenseBlock::borrow(Index rows, AnyLines lines) {
  rows_ = rows;
  length_ = by_rows_ ? columns_ : rows;
  lines_ = lines;
}

MutableLines DenseBlock::own(Index rows) {
  if (!scratch_)
    scratch_.emplace(by_rows_ ? most_rows_ : columns_ + 1, by_rows_ ? columns_ : most_rows_);
  const MutableLines lines = scratch_->slice(0, by_rows_ ? rows : columns_);
  borrow(rows, Lines(lines));
  if (!by_rows_) length_ = round_up(rows, kLanes);
  return lines;
}

void DenseBlock::add_product(bool as_dots, Lines left, MutableLines out) {
  std::visit(
      [&](const auto& right) {
        using Number = std::decay_t<decltype(*right.data)>;
        as_dots ? add_dots<Number>(left, right, length_, out, &prefetcher)
                : add_combinations<Number>(left, right, length_, out, &prefetcher);
      },
      lines_);
}

void DenseBlock::add_gram(const double* weights, Range band, MutableLines gram) {
  constexpr Index kGroup = 12;  // lines that stay in the first-level cache while the others pass
  const Index length = length_;
  if (!weighted_) weighted_.emplace(kGroup, most_rows_);
  // With many columns the arithmetic dwarfs the reading.
  Prefetcher* ahead = columns_ < 128 ? &prefetcher : nullptr;
  double* ones = (*scratch_)[columns_];
  fill(ones, length, 1);
  std::fill(ones + rows_, ones + length, 0);
  for (Index first = band.begin; first < band.end; first += kGroup) {
    const Index count = std::min(kGroup, band.end - first);
    Lines left = scratch_->slice(first, count);
    if (weights) {
      for (Index j = 0; j < count; ++j) multiply_lines(left[j], weights, length, (*weighted_)[j]);
      left = weighted_->slice(0, count);
    }
    // Up to the last whole register before the diagonal at once, then three lines at a time.
    const Index shared = first / kLanes * kLanes;
    add_dots(left, scratch_->slice(0, shared), length, gram.slice(first, count), ahead);
    for (Index j = 0; j < count; j += 3) {
      const Index lines = std::min<Index>(3, count - j);
      add_dots(left.slice(j, lines), scratch_->slice(shared, first + j + lines - shared), length,
               gram.slice(first + j, lines).from(shared), ahead);
    }
    if (first > 1024) poll_interrupt();
  }
}

void DenseBlock::scatter(Index row, double factor, double* dense) const {
  std::visit(
      [&](const auto from) {
        const Index step = by_rows_ ? 1 : from.stride, columns = columns_;
        const auto* __restrict entries = by_rows_ ? from[row] : from.data + row;
        for (Index j = 0; j < columns; ++j) dense[j] += factor * entries[j * step];
      },
      lines_);
}

void DenseBlock::copy_columns(const ColumnList& list, MutableLines out) const {
  std::visit(
      [&](const auto from) {
        const Element element = sizeof(*from.data) == 8 ? Element::float64 : Element::float32;
        const View view{from.data,
                        element,
                        rows_,
                        columns_,
                        by_rows_ ? from.stride : 1,
                        by_rows_ ? 1 : from.stride};
        if (!list.columns.empty())
          pack(view, {0, rows_},
               Selection{0, size_of(list.columns), list.columns.data()}.simplified(), out);
      },
      lines_);
}

void DenseBlock::raise_maxima(double* maxima) const {
  std::visit(
      [&](const auto from) {
        for (Index line = 0; line < from.count; ++line) {
          Lanes largest{};
          for (Index next = 0; next < length_; next += kLanes) {
            const Index at = std::min(next, length_ - kLanes);
            const Lanes sizes = abs(vorofit::load(from[line] + at));
            by_rows_ ? store(maxima + at, max(sizes, vorofit::load(maxima + at)))
                     : void(largest = max(sizes, largest));
          }
          if (!by_rows_) maxima[line] = std::max(maxima[line], -least_of(-largest));
        }
      },
      lines_);
}

void DenseBlock::map_entries(EntryMap map) {
  std::visit(
      [&](const auto from) {
        const Index length = length_;
        const MutableLines to = own(rows_);
        length_ = length;
        for (Index line = 0; line < from.count; ++line) map_line(map, from[line], length, to[line]);
      },
      lines_);
}

}  // namespace vorofit
