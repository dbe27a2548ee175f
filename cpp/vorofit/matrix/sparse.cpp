#include "vorofit/matrix/sparse.hpp"

#include "vorofit/matrix/polynomial.hpp"
#include "vorofit/matrix/sparse_block.hpp"

namespace vorofit {
namespace {

Shape sparse_shape(const SparseView& view) {
  const auto entries = static_cast<double>(view.offsets[view.rows]);
  return {view.rows, view.columns, entries / static_cast<double>(view.rows), true};
}

}  // namespace

bool SparseView::has_duplicates() const {
  // There are none if the indices fall only at the starts of rows, which is quick to tell.
  Index falls = 0;
  for (Index at = 1; at < offsets[rows]; ++at) falls += indices[at] <= indices[at - 1];
  for (Index i = 1; i < rows; ++i) {
    const Index at = offsets[i];
    if (at > 0 && at < offsets[i + 1]) falls -= indices[at] <= indices[at - 1];
  }
  std::vector<Index> last_entries(falls > 0 ? columns : 0, -1);
  bool is_found = false;
  for (Index i = 0; i < rows && falls > 0; ++i) {
    for (Index at = offsets[i]; at < offsets[i + 1]; ++at)
      is_found |= std::exchange(last_entries[indices[at]], at) >= offsets[i];
  }
  return is_found;
}

SparseMatrix::SparseMatrix(const SparseView& view) : Matrix(sparse_shape(view)), view_(view) {}

Index SparseMatrix::block_rows(Index, Use use) const {
  return use == Use::gram ? 256 : shape.entries_per_row < 25 ? 64 : 32;
}

std::unique_ptr<Block> SparseMatrix::make_block(Index most_rows, Index, Use) const {
  return std::make_unique<SparseBlock>(view_, most_rows);
}

std::unique_ptr<Matrix> SparseMatrix::transformed(const Transform& transform) const {
  if (transform.degree > 1) return std::make_unique<PolynomialMatrix>(*this, transform);
  if (!transform.selected.empty())
    return owning(select(transform.selected), size_of(transform.selected));
  return owning(shift_and_scale(transform.shift, transform.scale), view_.columns);
}

std::unique_ptr<SparseMatrix> SparseMatrix::owning(Storage storage, Index columns) {
  auto result = std::make_unique<SparseMatrix>(
      SparseView{storage.values.data(), storage.indices.data(), storage.offsets.data(),
                 size_of(storage.offsets) - 1, columns});
  result->storage_ = std::move(storage);
  return result;
}

std::unique_ptr<SparseMatrix> SparseMatrix::transposed() const {
  const Index total = view_.offsets[view_.rows];
  Storage storage{std::vector<double>(total), std::vector<std::int32_t>(total),
                  std::vector<std::int64_t>(view_.columns + 2)};
  // ends[j] starts at the beginning of column j, and moves to its end.
  std::int64_t* ends = storage.offsets.data() + 1;
  for (Index at = 0; at < total; ++at) ++ends[view_.indices[at] + 1];
  for (Index j = 0; j < view_.columns; ++j) ends[j + 1] += ends[j];
  for (Index i = 0; i < view_.rows; ++i) {
    for (Index at = view_.offsets[i]; at < view_.offsets[i + 1]; ++at) {
      const Index place = ends[view_.indices[at]]++;
      storage.values[place] = view_.values[at];
      storage.indices[place] = static_cast<std::int32_t>(i);
    }
    if (i % 4096 == 0) poll_interrupt();
  }
  storage.offsets.pop_back();
  return owning(std::move(storage), view_.rows);
}

SparseMatrix::Storage SparseMatrix::select(const Indices& selected) const {
  std::vector<std::int32_t> renumbered(view_.columns, -1);
  for (Index j = 0; j < size_of(selected); ++j) renumbered[selected[j]] = static_cast<int>(j);
  const Index total = view_.offsets[view_.rows];
  Storage storage{{}, {}, std::vector<std::int64_t>(view_.rows + 1)};
  // Counting is quicker than the first writes to the memory that growing would leave behind.
  const Index size = std::count_if(view_.indices, view_.indices + total,
                                   [&](std::int32_t j) { return renumbered[j] >= 0; });
  storage.values.reserve(size);
  storage.indices.reserve(size);
  // By runs of entries, and with no branch on an entry: neither its fate nor a row's end can be
  // predicted.
  constexpr Index kRun = 1024;
  double values[kRun];
  std::int32_t indices[kRun], kept_before[kRun + 1];
  for (Index first = 0, row = 0; first < total; first += kRun) {
    const Index count = std::min(kRun, total - first);
    std::int32_t kept = 0;
    for (Index at = 0; at < count; ++at) {
      const std::int32_t column = renumbered[view_.indices[first + at]];
      values[kept] = view_.values[first + at];
      indices[kept] = column;
      kept_before[at] = kept;
      kept += column >= 0;
    }
    kept_before[count] = kept;
    for (; row <= view_.rows && view_.offsets[row] <= first + count; ++row) {
      storage.offsets[row] = size_of(storage.values) + kept_before[view_.offsets[row] - first];
    }
    storage.values.insert(storage.values.end(), values, values + kept);
    storage.indices.insert(storage.indices.end(), indices, indices + kept);
  }
  return storage;
}

SparseMatrix::Storage SparseMatrix::shift_and_scale(const Vector& shift,
                                                    const Vector& scale) const {
  Indices full;
  for (Index j = 0; j < view_.columns; ++j) {
    if (shift[j] != 0) full.push_back(j);
  }
  Storage storage;
  const Index most = view_.offsets[view_.rows] + size_of(full) * view_.rows;
  storage.values.reserve(most);
  storage.indices.reserve(most);
  const auto append = [&](Index column, double value) {
    storage.values.push_back((value - shift[column]) * scale[column]);
    storage.indices.push_back(static_cast<std::int32_t>(column));
  };
  Vector row = Vector::Zero(view_.columns);
  for (Index i = 0; i < view_.rows; ++i) {
    for (Index at = view_.offsets[i]; at < view_.offsets[i + 1]; ++at) {
      const Index column = view_.indices[at];
      shift[column] == 0 ? append(column, view_.values[at]) : void(row[column] = view_.values[at]);
    }
    for (const Index column : full) append(column, std::exchange(row[column], 0));
    storage.offsets.push_back(size_of(storage.values));
    if (i % 4096 == 0) poll_interrupt();
  }
  return storage;
}

}  // namespace vorofit
