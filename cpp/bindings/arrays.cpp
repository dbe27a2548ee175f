#include "bindings/arrays.hpp"

#include "vorofit/matrix/dense.hpp"

namespace vorofit::bindings {
namespace {

std::optional<Element> element_of(const py::dtype& type) {
  if (type.byteorder() != '=' && type.byteorder() != '|') return std::nullopt;
  const char kind = type.kind();
  const py::ssize_t bytes = type.itemsize();
  if (kind == 'f' && bytes == 8) return Element::float64;
  if (kind == 'f' && bytes == 4) return Element::float32;
  if (kind == 'i' && bytes == 8) return Element::int64;
  if (kind == 'i' && bytes == 4) return Element::int32;
  if (kind == 'u' && bytes == 1) return Element::uint8;
  return std::nullopt;
}

template <class Number>
const Number* contiguous(py::handle object, Element element, Index least_size) {
  const View view = view_of(object);
  require(view.element == element && view.rows >= least_size &&
              (view.rows <= 1 || view.row_stride == 1),
          "a sparse matrix's arrays have the wrong type or size");
  return static_cast<const Number*>(view.data);
}

}  // namespace

std::optional<View> try_view(py::handle object) {
  if (Py_TYPE(object.ptr()) != py::detail::npy_api::get().PyArray_Type_) return std::nullopt;
  const auto array = py::reinterpret_borrow<py::array>(object);
  const std::optional<Element> element = element_of(array.dtype());
  const bool is_aligned = array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_;
  if (!element || !is_aligned || array.ndim() < 1 || array.ndim() > 2) return std::nullopt;
  const int shift = __builtin_ctzl(array.itemsize());
  const bool is_table = array.ndim() == 2;
  return View{array.data(),
              *element,
              array.shape()[0],
              is_table ? array.shape()[1] : 1,
              array.strides()[0] >> shift,
              is_table ? array.strides()[1] >> shift : 0};
}

View view_of(py::handle object) {
  if (object.is_none()) return {};
  const std::optional<View> view = try_view(object);
  if (!view) throw py::type_error("expected an aligned numpy array of native numbers");
  return *view;
}

SparseView sparse_view_of(py::handle compressed) {
  const auto parts = compressed.cast<py::tuple>(), shape = parts[3].cast<py::tuple>();
  const auto rows = shape[0].cast<Index>();
  const auto* offsets = contiguous<std::int64_t>(parts[2], Element::int64, rows + 1);
  return {contiguous<double>(parts[0], Element::float64, offsets[rows]),
          contiguous<std::int32_t>(parts[1], Element::int32, offsets[rows]), offsets, rows,
          shape[1].cast<Index>()};
}

std::shared_ptr<const Matrix> matrix_of(py::handle object) {
  if (PyTuple_Check(object.ptr())) return std::make_shared<SparseMatrix>(sparse_view_of(object));
  const View view = view_of(object);
  require(view.rows > 0 && view.columns > 0, "X is empty");
  return std::make_shared<DenseMatrix>(view);
}

Selection rows_of(py::handle rows, const Matrix& matrix) {
  if (rows.is_none()) return {0, matrix.shape.rows};
  const View view = view_of(rows);
  require(view.element == Element::int64 && (view.row_stride == 1 || view.rows <= 1),
          "rows must be contiguous int64");
  const auto* list = static_cast<const Index*>(view.data);
  require(std::all_of(list, list + view.rows,
                      [&](Index row) { return row >= 0 && row < matrix.shape.rows; }),
          "rows are out of range");
  return {0, view.rows, list};
}

Table table_of(py::handle object) {
  if (!object.is_none() && !try_view(object)) {
    // Such as an array unpickled in place, at any address.
    using Readable = py::array_t<double, py::detail::npy_api::NPY_ARRAY_ALIGNED_>;
    const Readable copy(py::reinterpret_borrow<py::object>(object));
    require(copy.ndim() == 1 || copy.ndim() == 2, "expected one or two dimensions");
    return table_of(copy);
  }
  const View view = view_of(object);
  if (view.rows == 0 || view.columns == 0) return Table(view.rows, view.columns);
  const Panel lines(view.columns, view.rows);
  pack(view, {0, view.rows}, lines);
  return Eigen::Map<const Table, 0, Eigen::OuterStride<>>(lines.data, view.rows, view.columns,
                                                          Eigen::OuterStride<>(lines.stride));
}

Vector vector_of(py::handle object) { return table_of(object).reshaped(); }

py::array new_array(const py::dtype& type, std::initializer_list<py::ssize_t> shape) {
  // pybind11's constructors allocate two vectors, which is a tenth of a small call.
  const auto& numpy = py::detail::npy_api::get();
  PyObject* array = numpy.PyArray_NewFromDescr_(
      numpy.PyArray_Type_, type.inc_ref().ptr(), static_cast<int>(shape.size()),
      reinterpret_cast<const Py_intptr_t*>(shape.begin()), nullptr, nullptr, 0, nullptr);
  if (!array) throw py::error_already_set();
  return py::reinterpret_steal<py::array>(array);
}

py::array transposed_array(const Eigen::Ref<const Table>& table) {
  py::array array = new_array(py::dtype::of<double>(), {table.cols(), table.rows()});
  Eigen::Map<Table>(numbers_of(array), table.rows(), table.cols()) = table;
  return array;
}

py::array flat_array(const Eigen::Ref<const Vector>& vector) {
  py::array array = new_array(py::dtype::of<double>(), {vector.size()});
  std::copy_n(vector.data(), vector.size(), numbers_of(array));
  return array;
}

}  // namespace vorofit::bindings
