#pragma once

#include "vorofit/matrix/dense.hpp"
#include "vorofit/objective/source.hpp"

namespace vorofit {

// Rows in this process's memory. Absent targets are 0, and absent weights 1.
struct Data {
  std::shared_ptr<const Matrix> matrix;
  View targets = {};
  View weights = {};
  Vector class_weights = {};  // multiply the weights, by label
  Selection rows = {0, matrix->shape.rows};

  bool is_weighted() const { return !weights.empty() || class_weights.size() > 0; }
};

class LocalSource final : public Source {
 public:
  explicit LocalSource(Data data) : LocalSource(std::move(data), std::make_shared<Counter>(0)) {}

  Sums sum(const Request& request) const override;
  std::unique_ptr<Source> transformed(const Transform& transform) const override;
  std::unique_ptr<Source> sampled(Index step) const override;

  const Data& data() const { return data_; }
  // Rows read by this source and those made from it, over the rows of the matrix.
  double passes() const;

 private:
  using Counter = std::atomic<Index>;
  LocalSource(Data data, std::shared_ptr<Counter> rows_read);

  Data data_;
  Indices sample_;
  std::shared_ptr<Counter> rows_read_;
};

// Wide problems are solved through X X', which takes all of a dense matrix in memory. This is the
// source's data if it is such, and otherwise null.
const Data* dense_data(const Source& source);
inline const DenseMatrix& dense_matrix(const Data& data) {
  return dynamic_cast<const DenseMatrix&>(*data.matrix);
}

// The upper triangle of X'X, without a column of ones.
Table gram_matrix(const Matrix& matrix);

}  // namespace vorofit
