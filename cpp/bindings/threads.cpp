#include <pybind11/stl.h>

#include "bindings/topics.hpp"

namespace vorofit::bindings {
namespace {

py::handle find_default;  // until it has been called

}  // namespace

void settle_threads() {
  if (!find_default) return;
  auto [threads, cores] = find_default().cast<std::pair<int, Indices>>();
  // Another Python thread may have finished first, and have workers running.
  if (!std::exchange(find_default, py::handle())) return;
  set_worker_cores(std::move(cores));
  set_thread_limit(threads);
}

void bind_threads(py::module_& module) {
  module.def("set_default_threads", [](py::object find) { find_default = find.release(); });
  module.def("thread_limit", [] {
    settle_threads();
    return thread_limit();
  });
  module.def("set_thread_limit", [](int threads) {
    settle_threads();
    set_thread_limit(threads);
  });
  module.def("set_works_alone", &set_works_alone);
}

}  // namespace vorofit::bindings
