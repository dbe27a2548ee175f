// The two products of dual ascent, in float32 with a lane for each class. Here X stands for
// (X - means) * scales, without the column of ones.
#pragma once

#include "vorofit/matrix/matrix.hpp"
#include "vorofit/matrix/singles.hpp"

namespace vorofit {

// One block's changes go into the weights, and then the next block is scored.
struct Turn {
  Selection moved, scored, coming;  // the last is only prefetched
  Index number = 0;                 // of the scored block
  bool is_repeat = false;           // of the same blocks, with other changes
};

class DualProducts {
 public:
  virtual ~DualProducts() = default;

  // After a change of the means or scales.
  virtual void prepare() {}
  // weights += X[moved]' changes, and then scores = X[scored] weights, for one task's share.
  // Returns the classes of that share if it has the first slice, so that each is returned once.
  virtual Range run(Index task, const Turn& turn) = 0;

  // A line for each row of the block, and for the scores, of each slice of the columns.
  float* changes(Index row) { return &changes_[row * stride]; }
  float* scores(Index slice, Index row) { return &scores_[(slice * block_rows + row) * stride]; }
  float& row_square(Index slice, Index row) { return row_squares_[slice * padded_rows() + row]; }
  // The squared norm of the last turn's addition to the weights.
  virtual float moved_square() const = 0;

  // Calls action(j, k, their place in the weights) for each column and class, on all threads.
  template <class Action>
  void for_each_entry(Index classes, const Action& action) const {
    const Index parts = count_stripes(static_cast<double>(2 * weights.size()));
    parallel_for(parts, [&](Index part) {
      for (const Range panel : panels_) {
        for (Range own = split(columns, part, parts, kColumnStep); own.size() > 0;
             own.begin += kColumnStep) {
          for (Index k = panel.begin; k < std::min(panel.end, classes); ++k) {
            for (Index j = own.begin; j < std::min(own.begin + kColumnStep, own.end); ++j)
              action(j, k, place(j, panel) + k - panel.begin);
          }
        }
      }
    });
  }

  const Index columns, padded_classes, stride, block_rows, slices;
  Index tasks = 1;
  Vector means;  // 0 for a sparse X
  Vector scales;
  Floats weights;  // a panel of classes at a time, and in it a column at a time
  Floats sums;     // if not empty, they gain whatever the weights gain

 protected:
  DualProducts(Index columns, Index classes, Index block_rows, Index slices);
  Index place(Index j, Range panel) const {
    return panel.begin * round_up(columns, kColumnStep) + j * panel.size();
  }

  static constexpr Index kColumnStep = 8;
  std::vector<Range> panels_;

 private:
  Index padded_rows() const { return round_up(block_rows, 16); }

  Floats changes_, scores_, row_squares_;
};

inline DualProducts::DualProducts(Index column_count, Index classes, Index rows, Index slice_count)
    : columns(column_count),
      padded_classes(round_up(classes, kSingles)),
      stride(single_stride(classes)),
      block_rows(rows),
      slices(slice_count),
      means(Vector::Zero(columns)),
      scales(Vector::Ones(columns)),
      weights(Floats::Zero(round_up(columns, kColumnStep) * padded_classes)),
      changes_(Floats::Zero(rows * stride)),
      scores_(Floats::Zero(slices * rows * stride)),
      row_squares_(Floats::Zero(slices * padded_rows())) {}

// With as many threads.
Index most_dense_tasks(Index columns, Index classes);

class DenseMatrix;
class SparseMatrix;
std::unique_ptr<DualProducts> dense_products(const DenseMatrix& matrix, Index classes);
std::unique_ptr<DualProducts> sparse_products(const SparseMatrix& matrix, Index classes);

}  // namespace vorofit
