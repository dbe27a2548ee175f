#include "vorofit/objective/local_source.hpp"

#include "vorofit/objective/passes.hpp"

namespace vorofit {
namespace {

Shape shape_of(const Data& data) {
  Shape shape = data.matrix->shape;
  shape.rows = data.rows.count;
  return shape;
}

}  // namespace

LocalSource::LocalSource(Data data, std::shared_ptr<Counter> rows_read)
    : Source(shape_of(data), 0), data_(std::move(data)), rows_read_(std::move(rows_read)) {}

Sums LocalSource::sum(const Request& request) const {
  if (request.sum != Sum::ranges) *rows_read_ += shape.rows;
  switch (request.sum) {
    case Sum::ranges:
      return sum_ranges(data_);
    case Sum::leja_points:
      return sum_leja_points(data_, request);
    case Sum::survey:
      return sum_survey(data_, request);
    case Sum::shared_gram:
    case Sum::class_grams:
    case Sum::pair_grams:
      return sum_grams(data_, request, *rows_read_);
    case Sum::precise_gradient:
      return sum_precise_gradient(data_, request);
    default:
      return sum_products(data_, request);
  }
}

std::unique_ptr<Source> LocalSource::transformed(const Transform& transform) const {
  Data data = data_;
  data.matrix = data_.matrix->transformed(transform);
  return std::unique_ptr<Source>(new LocalSource(std::move(data), rows_read_));
}

std::unique_ptr<Source> LocalSource::sampled(Index step) const {
  // Runs of rows read faster than single ones. Each starts at an irregular place, or data that
  // repeats with the same period would show only one phase.
  constexpr Index kRun = 32;
  Indices sample;
  sample.reserve(shape.rows / step);
  for (Index first = 0; first + kRun * step <= shape.rows; first += kRun * step) {
    const auto slot = static_cast<Index>(uniform_hash(first) * static_cast<double>(step));
    for (Index at = 0; at < kRun; ++at) sample.push_back(data_.rows[first + slot * kRun + at]);
  }
  Data data = data_;
  data.rows = {0, size_of(sample), sample.data()};
  std::unique_ptr<LocalSource> result(new LocalSource(std::move(data), rows_read_));
  result->sample_ = std::move(sample);
  return result;
}

const Data* dense_data(const Source& source) {
  const auto* local = dynamic_cast<const LocalSource*>(&source);
  if (!local || local->data().rows.list) return nullptr;
  return dynamic_cast<const DenseMatrix*>(local->data().matrix.get()) ? &local->data() : nullptr;
}

Table gram_matrix(const Matrix& matrix) {
  const Index columns = matrix.shape.columns;
  const Request request{Sum::shared_gram, Loss::squared, Table::Zero(columns + 1, 1)};
  return LocalSource({borrowed(matrix)}).sum(request).tables[0].topLeftCorner(columns, columns);
}

double LocalSource::passes() const {
  return static_cast<double>(*rows_read_) / static_cast<double>(data_.matrix->shape.rows);
}

}  // namespace vorofit
