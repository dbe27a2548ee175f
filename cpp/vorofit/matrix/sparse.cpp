#include "vorofit/matrix/sparse.hpp"

namespace vorofit {
namespace {

struct Row {
  const double* values;
  const std::int32_t* indices;
  Index size;
};

Row row_of(const SparseView& view, Index row) {
  const Index begin = view.offsets[row];
  return {view.values + begin, view.indices + begin, view.offsets[row + 1] - begin};
}

class SparseBlock final : public Block {
 public:
  SparseBlock(const SparseView& view, Index most_rows) : view_(view) { rows_.reserve(most_rows); }

  void load(Selection rows) override {
    rows_.resize(rows.count);
    for (Index i = 0; i < rows.count; ++i) rows_[i] = row_of(view_, rows[i]);
  }

  void add_scores(Lines coefficients, MutableLines scores) override {
    for (Index i = 0; i < size_of(rows_); ++i) {
      const Row row = rows_[i];
      if (scores.count == 1) {
        scores[0][i] += dot(row, coefficients.data);
        continue;
      }
      for (Index first = 0; first < scores.count; first += kLanes) {
        Lanes sums{};
        for (Index at = 0; at < row.size; ++at) {
          const Lanes of_column = vorofit::load(coefficients[row.indices[at]] + first);
          sums = multiply_add(broadcast(row.values[at]), of_column, sums);
        }
        for (Index k = first; k < std::min(first + kLanes, scores.count); ++k) {
          scores[k][i] += sums[k - first];
        }
      }
    }
  }

  void add_gradient(Lines residuals, MutableLines gradient) override {
    for (Index i = 0; i < size_of(rows_); ++i) {
      const Row row = rows_[i];
      if (residuals.count == 1) {
        scatter(row, residuals[0][i], gradient.data);
        continue;
      }
      for (Index first = 0; first < residuals.count; first += kLanes) {
        const Lanes of_row = make_lanes([&](Index lane) {
          return first + lane < residuals.count ? residuals[first + lane][i] : 0.0;
        });
        for (Index at = 0; at < row.size; ++at) {
          double* sums = gradient[row.indices[at]] + first;
          store(sums, multiply_add(broadcast(row.values[at]), of_row, vorofit::load(sums)));
        }
      }
    }
  }

  void add_gram(const double* weights, Range band, MutableLines gram) override {
    for (Index i = 0; i < size_of(rows_); ++i) {
      const Row row = rows_[i];
      const double weight = weights ? weights[i] : 1;
      for (Index at = 0; at < row.size && row.indices[at] < band.end; ++at) {
        if (row.indices[at] < band.begin) continue;
        scatter({row.values, row.indices, at + 1}, weight * row.values[at], gram[row.indices[at]]);
      }
      if (band.end > view_.columns) {
        scatter(row, weight, gram[view_.columns]);
        gram[view_.columns][view_.columns] += weight;
      }
    }
  }

  void map_entries(EntryMap map) override {
    Index entries = 0;
    for (const Row& row : rows_) entries += row.size;
    if (entries > size_of(mapped_)) mapped_.resize(entries);
    double* to = mapped_.data();
    for (Row& row : rows_) {
      map_line(map, row.values, row.size, to);
      row.values = std::exchange(to, to + row.size);
    }
  }

 private:
  static double dot(Row row, const double* dense) {
    double even = 0, odd = 0;
    Index at = 0;
    for (; at + 1 < row.size; at += 2) {
      even += row.values[at] * dense[row.indices[at]];
      odd += row.values[at + 1] * dense[row.indices[at + 1]];
    }
    if (at < row.size) even += row.values[at] * dense[row.indices[at]];
    return even + odd;
  }

  static void scatter(Row row, double factor, double* dense) {
    for (Index at = 0; at < row.size; ++at) dense[row.indices[at]] += factor * row.values[at];
  }

  const SparseView view_;
  std::vector<Row> rows_;
  std::vector<double> mapped_;
};

Shape sparse_shape(const SparseView& view) {
  const auto entries = static_cast<double>(view.offsets[view.rows]);
  return {view.rows, view.columns, entries / static_cast<double>(view.rows), true};
}

}  // namespace

bool SparseView::is_canonical() const {
  // Every fall in the indices must be at the start of a row.
  Index falls = 0;
  for (Index at = 1; at < offsets[rows]; ++at) falls += indices[at] <= indices[at - 1];
  for (Index i = 1; i < rows; ++i) {
    const Index at = offsets[i];
    if (at > 0 && at < offsets[i + 1]) falls -= indices[at] <= indices[at - 1];
  }
  return falls == 0;
}

SparseMatrix::SparseMatrix(const SparseView& view) : Matrix(sparse_shape(view)), view_(view) {}

Index SparseMatrix::block_rows(Index, Use use) const { return use == Use::gram ? 256 : 64; }

std::unique_ptr<Block> SparseMatrix::make_block(Index most_rows, Use) const {
  return std::make_unique<SparseBlock>(view_, most_rows);
}

std::unique_ptr<Matrix> SparseMatrix::transformed(const Transform& transform) const {
  const bool selects = !transform.selected.empty();
  Storage storage =
      selects ? select(transform.selected) : shift_and_scale(transform.shift, transform.scale);
  auto result = std::make_unique<SparseMatrix>(
      SparseView{storage.values.data(), storage.indices.data(), storage.offsets.data(), view_.rows,
                 selects ? size_of(transform.selected) : view_.columns});
  result->storage_ = std::move(storage);
  return result;
}

SparseMatrix::Storage SparseMatrix::select(const Indices& selected) const {
  std::vector<std::int32_t> renumbered(view_.columns, -1);
  for (Index j = 0; j < size_of(selected); ++j) renumbered[selected[j]] = static_cast<int>(j);
  Index entries = 0;
  for (Index at = 0; at < view_.offsets[view_.rows]; ++at) {
    entries += renumbered[view_.indices[at]] >= 0;
  }
  Storage storage{std::vector<double>(entries + 1), std::vector<std::int32_t>(entries + 1),
                  std::vector<std::int64_t>(view_.rows + 1)};
  Index kept = 0;
  for (Index i = 0; i < view_.rows; ++i) {
    const Row row = row_of(view_, i);
    for (Index at = 0; at < row.size; ++at) {
      // Written either way, and kept by moving on: the branch would be unpredictable.
      const std::int32_t column = renumbered[row.indices[at]];
      storage.values[kept] = row.values[at];
      storage.indices[kept] = column;
      kept += column >= 0;
    }
    storage.offsets[i + 1] = kept;
  }
  return storage;
}

SparseMatrix::Storage SparseMatrix::shift_and_scale(const Vector& shift, const Vector& scale) const {
  Indices full;
  for (Index j = 0; j < view_.columns; ++j) {
    if (shift[j] != 0) full.push_back(j);
  }
  Storage storage;
  const auto append = [&](Index column, double value) {
    storage.values.push_back((value - shift[column]) * scale[column]);
    storage.indices.push_back(static_cast<std::int32_t>(column));
  };
  for (Index i = 0; i < view_.rows; ++i) {
    const Row row = row_of(view_, i);
    auto next_full = full.begin();
    for (Index at = 0; at < row.size; ++at) {
      for (; next_full != full.end() && *next_full <= row.indices[at]; ++next_full) {
        if (*next_full < row.indices[at]) append(*next_full, 0);
      }
      append(row.indices[at], row.values[at]);
    }
    for (; next_full != full.end(); ++next_full) append(*next_full, 0);
    storage.offsets.push_back(size_of(storage.values));
  }
  return storage;
}

}  // namespace vorofit
