// X as the layers above see it: a block of rows at a time, through three products.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <tuple>

#include "vorofit/matrix/elimination.hpp"
#include "vorofit/matrix/view.hpp"
#include "vorofit/threads/interrupt.hpp"
#include "vorofit/threads/pool.hpp"

namespace vorofit {

// New columns from the old, in this order; an empty member changes nothing.
struct Transform {
  Indices selected;
  Vector shift;  // x <- (x - shift) * scale; both or neither
  Vector scale;
  Index degree = 1;              // above 1: a PolynomialBasis, with that many shifts a column
  bool has_intercept = true;     // of that basis
  Indices linear = {};           // increasing: the columns that enter it alone, as dummies do
  Elimination elimination = {};  // among the terms of that basis, or of one of higher degree
  Table shear = {};              // of that basis's variables: strictly lower triangular

  auto fields() {
    return std::tie(selected, shift, scale, degree, has_intercept, linear, elimination, shear);
  }
  // Whether each term is one column, shifted and scaled.
  bool is_by_column() const { return degree == 1 && elimination.empty() && shear.size() == 0; }
};

// Some columns, and for every column its place among them or -1.
struct ColumnList {
  Indices columns;
  std::vector<std::int32_t> places;

  ColumnList(Indices chosen, Index all_columns)
      : columns(std::move(chosen)), places(columns.empty() ? 0 : all_columns, -1) {
    for (Index at = 0; at < size_of(columns); ++at) places[columns[at]] = static_cast<int>(at);
  }
};

enum class EntryMap { square, exponent, is_nonzero };  // exponent: about log2 |x|, and 0 for 0

// Lines that hold a number a row (scores, residuals, weights) have a line a class and are padded
// to whole registers. Coefficients and gradients are laid out as `Arrangement` says.
class Block {
 public:
  virtual ~Block() = default;
  virtual void load(Selection rows) = 0;
  // scores += X W
  virtual void add_scores(Lines coefficients, MutableLines scores) = 0;
  // gradient += X'R. The padding of R is zero.
  virtual void add_gradient(Lines residuals, MutableLines gradient) = 0;
  // Lines `band` of the lower triangle of gram += [X 1]' diag(weights) [X 1]. Entries above the
  // diagonal may be spoilt. No weights means ones.
  virtual void add_gram(const double* weights, Range band, MutableLines gram) = 0;
  // dense += factor * that row of the block
  virtual void scatter(Index row, double factor, double* dense) const = 0;
  // A line for each of the columns, padded with zeros.
  virtual void copy_columns(const ColumnList& list, MutableLines out) const = 0;
  // maxima[j] <- the larger of itself and of column j's entries in size.
  virtual void raise_maxima(double* maxima) const = 0;
  // Replaces each entry until the next load.
  virtual void map_entries(EntryMap map) = 0;
};

enum class Use { products, gram };

// Sizes, and the estimates in processor cycles by which stripes and strategies are chosen.
struct Shape {
  Index rows = 0;
  Index columns = 0;
  double entries_per_row = 0;
  bool is_sparse = false;

  double product_cycles_per_row(Index classes) const {
    const auto lines = static_cast<double>(classes);
    return entries_per_row * (is_sparse ? (classes == 1 ? 4 : 4 + lines) : 0.5 + lines / 6) + 5 +
           4 * lines;
  }
  double gram_cycles_per_row() const {
    const double width = entries_per_row + 1;
    return is_sparse ? width * (width + 12) : width * (width + 10) / 24;
  }
};

class Matrix {
 public:
  explicit Matrix(Shape size) : shape(size) {}
  virtual ~Matrix() = default;

  // The best number of rows in a block.
  virtual Index block_rows(Index classes, Use use) const = 0;
  virtual std::unique_ptr<Block> make_block(Index most_rows, Index classes, Use use) const = 0;
  // The result reads this matrix's data, and must not outlive them.
  virtual std::unique_ptr<Matrix> transformed(const Transform&) const {
    throw std::logic_error("computed columns cannot be transformed again");
  }

  const Shape shape;
};

// Dense products want each class's coefficients together, sparse ones each column's.
class Arrangement {
 public:
  Arrangement(const Shape& shape, Index classes)
      : columns_(shape.columns), classes_(classes), by_column_(shape.is_sparse && classes > 1) {}

  // `storage` is used only if the coefficients have to move.
  Lines arrange(Lines coefficients, Table& storage) const {
    if (!by_column_) return coefficients;
    storage = zeros();
    for (Index j = 0; j < columns_; ++j) {
      for (Index k = 0; k < classes_; ++k) storage(k, j) = coefficients[k][j];
    }
    return lines(storage);
  }

  // Has room for the intercepts, as if they were one more column.
  void clear(Table& arranged) const {
    by_column_ ? arranged.setZero(round_up(classes_, kLanes), columns_ + 1)
               : arranged.setZero(columns_ + 1, classes_);
  }
  Table zeros() const {
    Table arranged;
    clear(arranged);
    return arranged;
  }
  MutableLines lines(Table& arranged) const { return {arranged.data(), arranged.rows(), classes_}; }
  double& intercept(Table& arranged, Index k) const {
    return by_column_ ? arranged(k, columns_) : arranged(columns_, k);
  }
  // To (columns + 1, classes).
  void restore(Table& arranged) const {
    if (by_column_) arranged = arranged.topRows(classes_).transpose().eval();
  }

 private:
  Index columns_, classes_;
  bool by_column_;
};

// Calls visit(rows of a block) for every block of `part` of `rows`.
template <class Visit>
void for_each_block(Selection rows, Range part, Index block_rows, const Visit& visit) {
  Index visited = 0;
  for (Index at = part.begin; at < part.end; at += block_rows) {
    if (++visited % 8 == 0) poll_interrupt();
    Selection block = rows.slice(at, std::min(block_rows, part.end - at)).simplified();
    if (at + block_rows < part.end) block.next = rows[at + block_rows];
    visit(block);
  }
}

// A copy of all of a matrix.
inline Table as_table(const Matrix& matrix) {
  const Shape& shape = matrix.shape;
  Indices all(shape.columns);
  for (Index j = 0; j < shape.columns; ++j) all[j] = j;
  const ColumnList list(std::move(all), shape.columns);
  const Index block_rows =
      std::min(std::clamp<Index>(round_up(2048 / shape.columns, kLanes), 16, 256),
               round_up(shape.rows, kLanes));
  const std::unique_ptr<Block> block = matrix.make_block(block_rows, 1, Use::gram);
  const Panel lines(shape.columns, block_rows);
  Table table(shape.rows, shape.columns);
  for_each_block({0, shape.rows}, {0, shape.rows}, block_rows, [&](Selection rows) {
    block->load(rows);
    block->copy_columns(list, lines);
    for (Index j = 0; j < shape.columns; ++j)
      std::copy_n(lines[j], rows.count, &table(rows.first, j));
  });
  return table;
}

inline double map_entry(EntryMap map, double value) {
  if (map == EntryMap::square) return value * value;
  if (map == EntryMap::is_nonzero || value == 0) return value != 0;
  std::uint64_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  return static_cast<int>(bits >> 52 & 0x7ff) - 1023;
}

// to[i] = map(from[i]), with the choice made outside the loop.
template <class Number>
void map_line(EntryMap map, const Number* from, Index length, double* to) {
  with_constant<3>(static_cast<Index>(map) + 1, [&](auto choice) {
    for (Index at = 0; at < length; ++at) {
      to[at] = map_entry(static_cast<EntryMap>(choice - 1), from[at]);
    }
  });
}

}  // namespace vorofit
