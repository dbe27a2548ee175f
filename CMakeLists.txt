cmake_minimum_required(VERSION 3.20)
project(vorofit LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

find_package(Python 3.14 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 3.1 CONFIG REQUIRED)
# Asked for 3.4, the package of a later major version would refuse.
find_package(Eigen3 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "Eigen 3.4 or later is needed; found ${Eigen3_VERSION}")
endif()
include(cmake/notices.cmake)
find_package(Threads REQUIRED)

# Asked of the compiler, since a cross build's processor is not the machine's.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "cstddef" VOROFIT_IS_X86)
if(VOROFIT_IS_X86)
  set(all_sets baseline avx2 avx512)
else()
  set(all_sets baseline)
endif()
set(VOROFIT_ISAS "" CACHE STRING "The instruction sets to build the core for; empty for all, or native")
if(NOT VOROFIT_ISAS)
  set(VOROFIT_ISAS ${all_sets})
elseif(VOROFIT_ISAS STREQUAL "native")
  include(CheckCXXSourceRuns)
  set(VOROFIT_ISAS baseline)
  foreach(isa avx2 avx512)
    check_cxx_source_runs("#include \"${PROJECT_SOURCE_DIR}/cpp/bindings/processor.hpp\"
                           int main() { return !vorofit::runs_${isa}(); }" VOROFIT_RUNS_${isa})
    if(VOROFIT_RUNS_${isa})
      set(VOROFIT_ISAS ${isa})
    endif()
  endforeach()
endif()
set(VOROFIT_SANITIZE "" CACHE STRING "A value for -fsanitize=")
option(VOROFIT_WARNINGS_AS_ERRORS "Fail on a compiler warning" OFF)

set(flags_avx2 -mavx2 -mfma)
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512vl -mavx512bw -mprefer-vector-width=512)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 finds uninitialised values inside its own AVX-512 intrinsics (bug 105593).
  list(APPEND flags_avx512 -Wno-uninitialized -Wno-maybe-uninitialized)
endif()

function(add_extension name)
  # Link-time optimisation gains nothing here and doubles the build.
  pybind11_add_module(${name} NO_EXTRAS ${ARGN})
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                         $<$<BOOL:${VOROFIT_WARNINGS_AS_ERRORS}>:-Werror>)
  if(VOROFIT_SANITIZE)
    target_compile_options(${name} PRIVATE -fsanitize=${VOROFIT_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
    target_link_options(${name} PRIVATE -fsanitize=${VOROFIT_SANITIZE})
  endif()
  install(TARGETS ${name} LIBRARY DESTINATION vorofit/_core)
endfunction()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "processor.cpp$")
# Most of the compile time goes to the templates of Eigen and pybind11, so each folder is one unit.
foreach(source IN LISTS core_sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

# One module an instruction set: in a shared one, the linker could keep the AVX-512 copy of a
# template for all of them.
foreach(isa IN LISTS VOROFIT_ISAS)
  set(name _vorofit_${isa})
  add_extension(${name} ${core_sources})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_include_directories(${name} PRIVATE cpp)
  target_link_libraries(${name} PRIVATE Eigen3::Eigen Threads::Threads)
  target_compile_options(${name} PRIVATE ${flags_${isa}} -ffp-contract=off -fno-math-errno)
  target_compile_definitions(${name} PRIVATE VOROFIT_MODULE=${name}
                             VOROFIT_VERSION="${SKBUILD_PROJECT_VERSION_FULL}")
  target_precompile_headers(${name} PRIVATE <Eigen/Core>)
endforeach()

add_extension(_processor cpp/bindings/processor.cpp)
foreach(isa baseline avx2 avx512)
  string(TOUPPER ${isa} name)
  target_compile_definitions(_processor PRIVATE VOROFIT_HAS_${name}=$<TARGET_EXISTS:_vorofit_${isa}>)
endforeach()
