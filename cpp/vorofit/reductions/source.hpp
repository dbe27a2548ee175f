// All that the layers above learn about the data is a reduction. A Source computes any of them,
// wherever its rows are.
#pragma once

#include "vorofit/matrix/dense.hpp"
#include "vorofit/reductions/message.hpp"
#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// Rows in other processes.
class Remote {
 public:
  virtual ~Remote() = default;
  // The merged results of a message, which holds transforms and then the reduction called `name`.
  virtual Vector exchange(const char* name, const Vector& message) const = 0;
};

class Source {
 public:
  explicit Source(Rows rows);
  Source(std::shared_ptr<const Remote> remote, Shape shape);

  template <class Reduction>
  typename Reduction::Result sum(const Reduction& reduction) const {
    if (!remote_) return reduction.over(rows_);
    typename Reduction::Result result;
    Message::read(remote_->exchange(Reduction::kName, Message::write(transforms_, reduction)),
                  result);
    return result;
  }

  Source transformed(const Transform& transform) const;
  // Other columns for the same local rows.
  Source with_matrix(std::shared_ptr<const Matrix> matrix) const;
  // The same local rows, with their columns in a table that the result owns.
  Source copied() const;
  // These two are for local rows: on others, a sample would save no round.
  Source sampled(Sample sample) const;
  Source sampled(Index step) const;  // about one row in `step`

  const Shape& shape() const { return shape_; }
  bool is_local() const { return !remote_; }
  bool is_sample() const { return rows_.sample != nullptr; }
  const Rows& rows() const { return rows_; }
  Vector weights() const;  // the sample weights of local rows
  // The matrix, if it is dense and all in memory, as the routes through X X' need it.
  const DenseMatrix* dense_matrix() const;
  // What a sum costs beyond its arithmetic.
  double latency_cycles() const;
  // ... and beyond that, for a result of so many numbers.
  double transfer_cycles(double numbers) const;

 private:
  Shape shape_;
  Rows rows_;
  std::shared_ptr<const Remote> remote_;
  std::vector<Transform> transforms_;  // still to be applied to the remote rows
};

}  // namespace vorofit
