

#include "bindings/topics.hpp"

PYBIND11_MODULE(VOROFIT_MODULE, module) {
  using namespace vorofit::bindings;
  py::register_local_exception<vorofit::NotFinite>(module, "NotFinite", PyExc_ValueError);
  py::register_local_exception<vorofit::NoWeight>(module, "NoWeight", PyExc_ValueError);
  module.attr("version") = VOROFIT_VERSION;

  bind_descent(module);
  bind_feature_maps(module);
  bind_frames(module);
  bind_inference(module);
  bind_labels(module);
  bind_least_squares(module);
  bind_logistic(module);
  bind_prediction(module);
  bind_routes(module);
  bind_search(module);
  bind_sources(module);
  bind_threads(module);
}
