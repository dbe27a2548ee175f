// Built with no special flags, so that it can run anywhere and say which build of the core can.
#include <pybind11/pybind11.h>

PYBIND11_MODULE(_processor, module) {
  module.def("instruction_sets", [] {
    pybind11::list names;
    if (VOROFIT_HAS_BASELINE) names.append("baseline");
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return names;
    if (VOROFIT_HAS_AVX2) names.append("avx2");
    if (VOROFIT_HAS_AVX512 && __builtin_cpu_supports("avx512f") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512bw")) {
      names.append("avx512");
    }
#endif
    return names;
  });
}
