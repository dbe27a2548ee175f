# Eigen and pybind11 are compiled into the core, so the wheel carries their notices.
if(NOT SKBUILD_METADATA_DIR)
  return()
endif()
set(folder "${SKBUILD_METADATA_DIR}/licenses")

execute_process(
  COMMAND "${Python_EXECUTABLE}" -c
          "from importlib.metadata import files; print(next(f for f in files('pybind11') if f.name == 'LICENSE').locate(), end='')"
  OUTPUT_VARIABLE pybind11_licence COMMAND_ERROR_IS_FATAL ANY)
install(FILES "${pybind11_licence}" DESTINATION "${folder}/pybind11")

# Eigen installs no licence file. Its notices are the comments that open its headers.
get_target_property(eigen_folder Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
file(GLOB_RECURSE headers "${eigen_folder}/Eigen/src/Core/*.h" "${eigen_folder}/Eigen/src/Jacobi/*.h")
set(notices "")
foreach(header "${eigen_folder}/Eigen/Core" ${headers})
  file(READ "${header}" start LIMIT 4000)
  string(REGEX MATCH "^(//[^\n]*\n|/\\*([^*]|\\*+[^*/])*\\*+/|[ \r\n])+" notice "${start}")
  string(FIND "${notices}" "${notice}" place)
  if(notice MATCHES "Copyright|License" AND place EQUAL -1)
    string(APPEND notices "${notice}")
  endif()
endforeach()
file(WRITE "${PROJECT_BINARY_DIR}/eigen/NOTICE"
     "Eigen ${Eigen3_VERSION}, whose source is at https://gitlab.com/libeigen/eigen\n\n${notices}")
install(FILES "${PROJECT_BINARY_DIR}/eigen/NOTICE" DESTINATION "${folder}/eigen")
