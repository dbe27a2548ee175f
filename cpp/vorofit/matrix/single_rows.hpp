// Rows of a dense matrix in float32, and their products with classes that lie along the lanes.
#pragma once

#include "vorofit/matrix/dense.hpp"
#include "vorofit/matrix/tile.hpp"

namespace vorofit {

// A tile has four or eight lines, and leaves registers for its values and one factor.
constexpr Index kPanelRegisters = kRegisters == 32 ? 6 : 3, kMostTileLines = 8;
constexpr Index lines_of_tile(Index registers) {
  return 2 * registers <= kPanelRegisters ? kMostTileLines : 4;
}

using SingleLines = LinesOf<float>;

// Reads (X - means) * scales. The matrix has all its columns.
class SingleRows {
 public:
  SingleRows(const DenseMatrix& matrix, const Vector& means, const Vector& scales)
      : matrix_(matrix), view_(matrix.view()), shifts_(means), factors_(scales) {
    const DenseMatrix::Affine& map = matrix.column_map();
    if (map.empty()) return;
    shifts_ = map.shift.head(means.size()) + means.cwiseQuotient(map.scale.head(means.size()));
    factors_.array() *= map.scale.head(means.size()).array();
  }

  // From now on reads a copy of the stored numbers, which has the matrix's rows in their order.
  void read_copy(const View& copy) {
    view_ = copy;
    is_copy_ = true;
  }

  // The line has zeros past the columns, up to a whole register. Returns its squared norm.
  float read(Index row, Range columns, float* line) const {
    with_elements(view_, [&](const auto* data) {
      data += place(row) * view_.row_stride + columns.begin * view_.column_stride;
      const double *shift = &shifts_[columns.begin], *factor = &factors_[columns.begin];
      const auto convert = [=](auto step) {
        for (Index j = 0; j < columns.size(); ++j)
          line[j] =
              static_cast<float>((static_cast<double>(data[j * step]) - shift[j]) * factor[j]);
      };
      view_.column_stride == 1 ? convert(std::integral_constant<Index, 1>())
                               : convert(view_.column_stride);
    });
    Singles square{};
    for (Index j = 0; j < columns.size(); j += kSingles)
      square = multiply_add(load_singles(line + j), load_singles(line + j), square);
    return sum(square);
  }

  // out = block * weights, or += that, on these columns. The block's lines start at the first of
  // them and are padded to whole tiles; `weights` has Registers for each. Meanwhile, memory is
  // asked for the same columns of the `coming` rows.
  template <Index Registers>
  __attribute__((noinline)) void score(SingleLines block, Range columns, const float* weights,
                                       SingleLines out, bool adds, Selection coming) const {
    constexpr Index kLeft = lines_of_tile(Registers);
    for (Index first = 0; first < block.count; first += kLeft) {
      TilePrefetcher<kLeft> ahead{{}, view_.element_bytes()};
      for (Index i = 0; i < kLeft; ++i) {
        ahead.rows[i] =
            first + i < coming.count && view_.column_stride == 1
                ? static_cast<const char*>(view_.data) +
                      (place(coming[first + i]) * view_.row_stride + columns.begin) * ahead.bytes
                : reinterpret_cast<const char*>(weights);
      }
      Singles tile[kLeft][Registers] = {};
      add_outer_products(
          tile, columns.size(),
          [&](Index i, Index j) { return broadcast_single(block[first + i][j]); },
          [&](Index j, Index r) { return load_singles(weights + (j * Registers + r) * kSingles); },
          ahead);
#pragma GCC unroll 8
      for (Index i = 0; i < kLeft; ++i) {
#pragma GCC unroll 8
        for (Index r = 0; r < Registers; ++r) {
          float* to = out[first + i] + r * kSingles;
          store(to, adds ? load_singles(to) + tile[i][r] : tile[i][r]);
        }
      }
    }
  }

 private:
  // One request a column, for each row in turn.
  template <Index Rows>
  struct TilePrefetcher {
    const char* rows[Rows];
    Index bytes;  // of an element
    std::size_t step = 0;

    template <Index>
    VOROFIT_INLINE void advance() {
      prefetch_past(rows[step % Rows], static_cast<Index>(step | (Rows - 1)) * bytes);
      ++step;
    }
  };

  Index place(Index row) const { return is_copy_ ? row : matrix_.stored_row(row); }

  const DenseMatrix& matrix_;
  View view_;
  bool is_copy_ = false;
  Vector shifts_, factors_;
};

}  // namespace vorofit
