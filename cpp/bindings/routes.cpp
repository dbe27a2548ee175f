// For tests: the thresholds between routes, and which routes ran.
#include "vorofit/routes.hpp"

#include "bindings/topics.hpp"
#include "vorofit/reductions/block_pass.hpp"
#include "vorofit/solvers/dual/products.hpp"

namespace vorofit::bindings {

void bind_routes(py::module_& module) {
  py::class_<Thresholds>(module, "Thresholds", py::module_local())
      .def(py::init())
      .def_readwrite("small_pass_cycles", &Thresholds::small_pass_cycles)
      .def_readwrite("sample_scale", &Thresholds::sample_scale)
      .def_readwrite("richest_model", &Thresholds::richest_model)
      .def_readwrite("low_rank_columns", &Thresholds::low_rank_columns)
      .def_readwrite("exact_entries", &Thresholds::exact_entries)
      .def_readwrite("hessian_price", &Thresholds::hessian_price)
      .def_readwrite("dual_price", &Thresholds::dual_price)
      .def_readwrite("dual_bytes", &Thresholds::dual_bytes)
      .def_readwrite("orthant_classes", &Thresholds::orthant_classes)
      .def_readwrite("column_copy_bytes", &Thresholds::column_copy_bytes)
      .def_readwrite("wide_columns", &Thresholds::wide_columns)
      .def_readwrite("direct_columns", &Thresholds::direct_columns)
      .def_readwrite("direct_price", &Thresholds::direct_price)
      .def_readwrite("digest_price", &Thresholds::digest_price)
      .def_readwrite("screened_columns", &Thresholds::screened_columns)
      .def_readwrite("refitted_work", &Thresholds::refitted_work)
      .def_readwrite("multiprecision_cycles", &Thresholds::multiprecision_cycles)
      .def_readwrite("shear_gain", &Thresholds::shear_gain)
      .def_readwrite("doubts_float64", &Thresholds::doubts_float64)
      .def_readwrite("unit_target_numbers", &Thresholds::unit_target_numbers)
      .def_readwrite("plain_amplification", &Thresholds::plain_amplification)
      .def_readwrite("group_numbers", &Thresholds::group_numbers);
  // The threads that a dense fit can use: in a block of dual ascent, and in a pass.
  module.def("task_counts", [](Index rows, Index columns, Index classes) {
    const Shape shape{rows, columns, static_cast<double>(columns)};
    return std::pair(most_dense_tasks(columns, classes),
                     pass_stripes(shape, Predictor{Loss::softmax, Table(0, classes)},
                                  {(columns + 1) * classes}));
  });
  module.def("set_thresholds", [](const Thresholds& given) { thresholds = given; });
  module.def("take_routes", [] {
    std::uint64_t bits = routes_taken.exchange(0);
    py::dict routes;
    for (const char* name : kRouteNames) routes[name] = (std::exchange(bits, bits >> 1) & 1) != 0;
    return routes;
  });
}

}  // namespace vorofit::bindings
