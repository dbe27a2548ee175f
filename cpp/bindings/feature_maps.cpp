#include "vorofit/prediction/feature_maps.hpp"

#include "bindings/topics.hpp"

namespace vorofit::bindings {
namespace {

double cycles_of(const View& X, const Table& centres) {
  return static_cast<double>(X.rows) * static_cast<double>(X.columns + centres.size());
}

py::array features(py::handle X, py::handle centres) {
  const View view = view_of(X);
  const Table by_centre = centres_of(centres, view.columns);
  py::array out = new_array(py::dtype::of<double>(),
                            {view.rows, feature_count(view.columns, columns_of(by_centre))});
  double* data = numbers_of(out);
  without_gil(cycles_of(view, by_centre),
              [&] { write_features(view, columns_of(by_centre), data); });
  return out;
}

py::array nearest_sites(py::handle X, py::handle sites, py::handle weights) {
  const View view = view_of(X);
  const Table by_site = centres_of(sites, view.columns);
  const Vector offsets = vector_of(weights);
  require(offsets.size() == by_site.cols(), "the weights do not match the sites");
  py::array out = new_array(py::dtype::of<Index>(), {view.rows});
  auto* data = static_cast<Index*>(out.mutable_data());
  without_gil(cycles_of(view, by_site),
              [&] { find_nearest_sites(view, columns_of(by_site), offsets.data(), data); });
  return out;
}

}  // namespace

Table centres_of(py::handle rows, Index variables) {
  Table centres = table_of(rows).transpose();
  require(centres.size() == 0 || centres.rows() == variables,
          "the centres do not fit the columns of X");
  return centres;
}

void bind_feature_maps(py::module_& module) {
  module.def("features", &features);
  module.def("nearest_sites", &nearest_sites);
}

}  // namespace vorofit::bindings
