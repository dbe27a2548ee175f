// For tests: the thresholds between routes, and which routes ran.
#include "vorofit/routes.hpp"

#include "bindings/topics.hpp"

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
      .def_readwrite("orthant_classes", &Thresholds::orthant_classes)
      .def_readwrite("column_copy_bytes", &Thresholds::column_copy_bytes)
      .def_readwrite("wide_columns", &Thresholds::wide_columns);
  module.def("set_thresholds", [](const Thresholds& given) { thresholds = given; });
  module.def("take_routes", [] {
    std::uint32_t bits = routes_taken.exchange(0);
    py::dict routes;
    for (const char* name : kRouteNames) routes[name] = (std::exchange(bits, bits >> 1) & 1) != 0;
    return routes;
  });
}

}  // namespace vorofit::bindings
