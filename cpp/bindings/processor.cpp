// Built with no special flags, so that it can run anywhere and say which build of the core can.
#include "processor.hpp"

#include <pybind11/pybind11.h>

PYBIND11_MODULE(_processor, module) {
  module.def("instruction_sets", [] {
    pybind11::list names;
    if (VOROFIT_HAS_BASELINE) names.append("baseline");
    if (VOROFIT_HAS_AVX2 && vorofit::runs_avx2()) names.append("avx2");
    if (VOROFIT_HAS_AVX512 && vorofit::runs_avx512()) names.append("avx512");
    return names;
  });
}
