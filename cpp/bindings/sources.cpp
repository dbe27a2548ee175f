// Rows in memory, and rows that Python reaches through Dask. A request and its sums cross to the
// workers as tuples of arrays.
#include <pybind11/stl.h>

#include "bindings/topics.hpp"
#include "vorofit/matrix/polynomial.hpp"
#include "vorofit/objective/local_source.hpp"

namespace vorofit::bindings {
namespace {

// A round through Dask's scheduler takes about this long, in cycles of all the cores at work.
constexpr double kRoundCycles = 2e8;

py::object encode(const Table& table) { return transposed_array(table).attr("T"); }

py::tuple encode(const Transform& transform) {
  return py::make_tuple(transform.selected, flat_array(transform.shift),
                        flat_array(transform.scale), transform.degree, transform.has_intercept);
}
Transform decode_transform(const py::tuple& parts) {
  return {parts[0].cast<Indices>(), vector_of(parts[1]), vector_of(parts[2]),
          parts[3].cast<Index>(), parts[4].cast<bool>()};
}

// Sampling is left out: it would save no round.
py::tuple encode(const Request& request) {
  return py::make_tuple(static_cast<int>(request.sum), static_cast<int>(request.loss),
                        encode(request.theta), request.positive_class, request.with_gradient,
                        encode(request.directions), encode(request.theta_low),
                        encode(request.basis));
}
Request decode_request(const py::tuple& parts) {
  return {static_cast<Sum>(parts[0].cast<int>()),
          static_cast<Loss>(parts[1].cast<int>()),
          table_of(parts[2]),
          parts[3].cast<Index>(),
          parts[4].cast<bool>(),
          table_of(parts[5]),
          {},
          table_of(parts[6]),
          decode_transform(parts[7])};
}

py::tuple encode(const Sums& sums) {
  py::list parts(
      py::make_tuple(flat_array(sums.losses), flat_array(sums.weights), encode(sums.gradient)));
  for (const Table& table : sums.tables) parts.append(encode(table));
  return parts;
}
Sums decode_sums(const py::tuple& parts) {
  Sums sums{vector_of(parts[0]), vector_of(parts[1]), table_of(parts[2]), {}};
  for (std::size_t at = 3; at < parts.size(); ++at) sums.tables.push_back(table_of(parts[at]));
  return sums;
}

class RemoteSource final : public Source {
 public:
  RemoteSource(py::handle chunks, Shape size, std::vector<Transform> transforms)
      : Source(size, kRoundCycles), chunks_(chunks), transforms_(std::move(transforms)) {}

  Sums sum(const Request& request) const override {
    const GilHeld held;
    py::list transforms;
    for (const Transform& transform : transforms_) transforms.append(encode(transform));
    return decode_sums(chunks_.attr("sum")(static_cast<int>(request.sum),
                                           py::make_tuple(transforms, encode(request))));
  }

  std::unique_ptr<Source> transformed(const Transform& transform) const override {
    Shape size = shape;
    if (!transform.selected.empty()) size.columns = size_of(transform.selected);
    if (transform.degree > 1) size.columns = PolynomialBasis(shape.columns, transform).size();
    size.entries_per_row *= static_cast<double>(size.columns) / static_cast<double>(shape.columns);
    std::vector<Transform> transforms = transforms_;
    transforms.push_back(transform);
    return std::make_unique<RemoteSource>(chunks_, size, std::move(transforms));
  }

  double rounds() const { return chunks_.attr("rounds").cast<double>(); }

 private:
  const py::handle chunks_;
  const std::vector<Transform> transforms_;
};

py::tuple sum_chunk(py::handle rows, const py::tuple& message) {
  std::vector<std::unique_ptr<Source>> sources;
  sources.push_back(source_of(rows));
  std::vector<Transform> transforms;
  for (const py::handle transform : message[0])
    transforms.push_back(decode_transform(transform.cast<py::tuple>()));
  const Request request = decode_request(message[1]);
  return encode(without_gil(kInfinity, [&] {
    for (const Transform& transform : transforms)
      sources.push_back(sources.back()->transformed(transform));
    return sources.back()->sum(request);
  }));
}

py::tuple add_sums(int kind, const py::tuple& left, const py::tuple& right) {
  Sums sums = decode_sums(left);
  sums.add(decode_sums(right), static_cast<Sum>(kind));
  return encode(sums);
}

}  // namespace

std::unique_ptr<Source> source_of(py::handle rows) {
  if (!PyTuple_Check(rows.ptr())) {
    const auto [count, columns] = rows.attr("shape").cast<std::pair<Index, Index>>();
    const Shape shape{count, columns, rows.attr("entries_per_row").cast<double>(),
                      rows.attr("is_sparse").cast<bool>()};
    return std::make_unique<RemoteSource>(rows, shape, std::vector<Transform>());
  }
  const auto parts = py::reinterpret_borrow<py::tuple>(rows);
  Data data{matrix_of(parts[0]), view_of(parts[1]), view_of(parts[2]), vector_of(parts[3])};
  for (const View& view : {data.targets, data.weights})
    require(view.empty() || view.rows == data.rows.count, "lengths differ");
  return std::make_unique<LocalSource>(std::move(data));
}

double passes_of(const Source& source) {
  const auto* local = dynamic_cast<const LocalSource*>(&source);
  return local ? local->passes() : dynamic_cast<const RemoteSource&>(source).rounds();
}

void bind_sources(py::module_& module) {
  module.def("sum_chunk", &sum_chunk);
  module.def("add_sums", &add_sums);
  module.def("has_duplicates",
             [](py::handle compressed) { return sparse_view_of(compressed).has_duplicates(); });
}

}  // namespace vorofit::bindings
