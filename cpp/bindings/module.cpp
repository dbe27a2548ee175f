#include <pybind11/stl.h>

#include "bindings/topics.hpp"

PYBIND11_MODULE(VOROFIT_MODULE, module) {
  using namespace vorofit::bindings;
  py::register_local_exception<vorofit::NotFinite>(module, "NotFinite", PyExc_ValueError);
  module.attr("version") = VOROFIT_VERSION;
  module.def("thread_limit", &vorofit::thread_limit);
  module.def("set_thread_limit", &vorofit::set_thread_limit);
  module.def("set_worker_cores", &vorofit::set_worker_cores);
  module.def("set_works_alone", &vorofit::set_works_alone);
  bind_descent(module);
  bind_feature_maps(module);
  bind_labels(module);
  bind_least_squares(module);
  bind_logistic(module);
  bind_prediction(module);
  bind_routes(module);
  bind_sources(module);
}
