// Checks Python's arrays and views them. Nothing here copies the user's data.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <optional>

#include "vorofit/matrix/sparse.hpp"
#include "vorofit/reductions/source.hpp"

namespace vorofit::bindings {

namespace py = pybind11;

// record.name. Making the name's string on each call would be a good part of a small one.
#define FIELD(record, name)                                                 \
  pybind11::object((record).attr([] {                                       \
    static const pybind11::handle text = PyUnicode_InternFromString(#name); \
    return text;                                                            \
  }()))

// Nothing unless `object` is a plain, aligned, native array of one or two dimensions, of a type
// that the core reads. One dimension is a column.
std::optional<View> try_view(py::handle object);
// None gives an empty view.
View view_of(py::handle object);
SparseView sparse_view_of(py::handle compressed);
// Of a dense array or of vorofit._data.arrays.Compressed.
std::shared_ptr<const Matrix> matrix_of(py::handle object);
// None is all rows.
Selection rows_of(py::handle rows, const Matrix& matrix);

// Copies of small arrays; None is empty.
Table table_of(py::handle object);
Vector vector_of(py::handle object);

// An uninitialised array in C order.
py::array new_array(const py::dtype& type, std::initializer_list<py::ssize_t> shape);
inline double* numbers_of(py::array& array) { return static_cast<double*>(array.mutable_data()); }
// Shaped (columns, rows): a row for each column of the table.
py::array transposed_array(const Eigen::Ref<const Table>& table);
py::array flat_array(const Eigen::Ref<const Vector>& vector);

inline void require(bool condition, const char* message) {
  if (!condition) throw py::value_error(message);
}

}  // namespace vorofit::bindings
