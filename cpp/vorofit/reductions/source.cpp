#include "vorofit/reductions/source.hpp"

#include "vorofit/matrix/polynomial.hpp"

namespace vorofit {

Source::Source(Rows rows) : shape_(rows.matrix->shape), rows_(std::move(rows)) {
  shape_.rows = rows_.count();
}

Source::Source(std::shared_ptr<const Remote> remote, Shape shape)
    : shape_(shape), rows_{nullptr, {}, {}, {}, {}, nullptr}, remote_(std::move(remote)) {}

Source Source::transformed(const Transform& transform) const {
  if (is_local()) return with_matrix(rows_.matrix->transformed(transform));
  Source result = *this;
  result.transforms_.push_back(transform);
  Index& columns = result.shape_.columns;
  if (!transform.selected.empty()) columns = size_of(transform.selected);
  if (transform.degree > 1) columns = PolynomialBasis(shape_.columns, transform).size();
  result.shape_.entries_per_row *=
      static_cast<double>(columns) / static_cast<double>(shape_.columns);
  return result;
}

Source Source::with_matrix(std::shared_ptr<const Matrix> matrix) const {
  Rows rows = rows_;
  rows.matrix = std::move(matrix);
  return Source(std::move(rows));
}

Source Source::copied() const {
  struct Copy {
    const Table table;
    const DenseMatrix matrix{view_of(table)};
  };
  const std::shared_ptr<const Copy> copy(new Copy{as_table(*rows_.matrix)});
  return with_matrix({copy, &copy->matrix});
}

Source Source::sampled(Sample sample) const {
  Rows rows = rows_;
  rows.sample = std::make_shared<Sample>(std::move(sample));
  return Source(std::move(rows));
}

Source Source::sampled(Index step) const {
  // Runs of rows read faster than single ones. Each starts at an irregular place, or data that
  // repeats with the same period would show only one phase.
  const Index run = std::clamp<Index>(shape_.rows / (8 * step), 1, 32);
  const Selection all = rows_.selection();
  Sample sample;
  sample.rows.reserve(shape_.rows / step);
  for (Index first = 0; first + run * step <= shape_.rows; first += run * step) {
    const auto slot = static_cast<Index>(uniform_hash(first) * static_cast<double>(step));
    for (Index at = 0; at < run; ++at) sample.rows.push_back(all[first + slot * run + at]);
  }
  return sampled(std::move(sample));
}

Vector Source::weights() const {
  return rows_.weights.empty() ? Table::Ones(shape_.rows, 1) : as_table(DenseMatrix(rows_.weights));
}

const DenseMatrix* Source::dense_matrix() const {
  return is_sample() ? nullptr : dynamic_cast<const DenseMatrix*>(rows_.matrix.get());
}

double Source::latency_cycles() const {
  // A round through Dask's scheduler takes about this long, in cycles of all the cores at work.
  constexpr double kRoundCycles = 2e8;
  return is_local() ? 0 : kRoundCycles;
}

double Source::transfer_cycles(double numbers) const {
  constexpr double kCyclesPerNumber = 100;
  return is_local() ? 0 : kCyclesPerNumber * numbers;
}

}  // namespace vorofit
