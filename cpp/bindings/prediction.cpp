#include "bindings/topics.hpp"
#include "vorofit/matrix/dense.hpp"
#include "vorofit/prediction/by_columns.hpp"
#include "vorofit/prediction/mesh.hpp"

namespace vorofit::bindings {
namespace {

// Coefficients with a row a class (or as theta has them, a column), in place if they are
// contiguous.
class HeldModel : public LinearModel {
 public:
  HeldModel(py::handle of_coefficients, py::handle of_intercepts, Index columns,
            bool is_theta = false) {
    coefficients = lines_of(of_coefficients, columns, !is_theta, storage_[0]);
    if (!of_intercepts.is_none())
      intercepts = lines_of(of_intercepts, coefficients.count, false, storage_[1]).data;
  }

 private:
  static Lines lines_of(py::handle array, Index length, bool are_rows, Table& storage) {
    std::optional<View> view = try_view(array);
    if (!view) view = vorofit::view_of(storage = table_of(array));
    if (are_rows && py::cast<py::array>(array).ndim() == 2) view = view->transposed();
    require(view->rows == length && view->columns > 0,
            "the coefficients or intercepts do not fit the columns of X");
    if (view->element == Element::float64 && (view->row_stride == 1 || length == 1)) {
      return {static_cast<const double*>(view->data), view->column_stride, view->columns};
    }
    Table packed(round_up(length, kLanes), view->columns);
    pack(*view, {0, length}, columns_of(packed));
    return columns_of(storage = std::move(packed));
  }

  Table storage_[2];
};

double cycles_of(const Matrix& matrix, const LinearModel& model) {
  return static_cast<double>(matrix.shape.rows) *
         matrix.shape.product_cycles_per_row(model.coefficients.count);
}

py::array new_numbers(Index rows, const LinearModel& model, Output output, bool is_flat) {
  const Index lines = model.coefficients.count,
              width = output == Output::scores ? lines : std::max<Index>(lines, 2);
  return is_flat && width == 1 ? new_array(py::dtype::of<double>(), {rows})
                               : new_array(py::dtype::of<double>(), {rows, width});
}

py::array numbers(const Matrix& matrix, Selection rows, const LinearModel& model, Output output,
                  bool is_one_vs_rest, bool is_flat) {
  py::array out = new_numbers(rows.count, model, output, is_flat);
  double* data = numbers_of(out);
  without_gil(cycles_of(matrix, model),
              [&] { predict_numbers(matrix, rows, model, output, is_one_vs_rest, data); });
  return out;
}

// None unless both are arrays that can be read as they are.
py::object model(py::handle X, py::handle theta) {
  const std::optional<View> table = try_view(X), coefficients = try_view(theta);
  if (!table || !coefficients || py::reinterpret_borrow<py::array>(X).ndim() != 2)
    return py::none();
  if (table->rows == 0 || table->columns == 0 || table->columns != coefficients->rows ||
      coefficients->columns == 0)
    return py::none();
  const bool is_flat = py::reinterpret_borrow<py::array>(theta).ndim() == 1;
  return numbers(DenseMatrix(*table), {0, table->rows},
                 HeldModel(theta, py::none(), table->columns, true), Output::scores, false,
                 is_flat);
}

LabelWriter writer_of(const py::array& classes, const LinearModel& model, py::array& out) {
  require(classes.ndim() == 1 && classes.size() == std::max<Index>(model.coefficients.count, 2),
          "the classes do not match the coefficients");
  require((classes.flags() & py::array::c_style) && classes.dtype().kind() != 'O' &&
              classes.dtype().kind() != 'T',
          "the classes must be plain and contiguous");
  return {static_cast<const char*>(classes.data()), classes.itemsize(),
          static_cast<char*>(out.mutable_data())};
}

py::array labels(py::handle X, py::handle rows, py::handle coefficients, py::handle intercepts,
                 const py::array& classes) {
  const std::shared_ptr<const Matrix> matrix = matrix_of(X);
  const HeldModel model(coefficients, intercepts, matrix->shape.columns);
  const Selection chosen = rows_of(rows, *matrix);
  py::array out = new_array(classes.dtype(), {chosen.count});
  const LabelWriter writer = writer_of(classes, model, out);
  without_gil(cycles_of(*matrix, model), [&] { predict_labels(*matrix, chosen, model, writer); });
  return out;
}

py::array numbers_by_columns(py::handle transposed, py::handle coefficients, py::handle intercepts,
                             int kind, bool is_one_vs_rest, bool is_flat) {
  const SparseView view = sparse_view_of(transposed);
  const HeldModel model(coefficients, intercepts, view.rows);
  const auto output = static_cast<Output>(kind);
  py::array out = new_numbers(view.columns, model, output, is_flat);
  double* data = numbers_of(out);
  without_gil(kInfinity, [&] {
    predict_numbers(scores_by_columns(view, model), model, output, is_one_vs_rest, data);
  });
  return out;
}

py::array labels_by_columns(py::handle transposed, py::handle coefficients, py::handle intercepts,
                            const py::array& classes) {
  const SparseView view = sparse_view_of(transposed);
  const HeldModel model(coefficients, intercepts, view.rows);
  py::array out = new_array(classes.dtype(), {view.columns});
  const LabelWriter writer = writer_of(classes, model, out);
  without_gil(kInfinity, [&] { predict_labels(scores_by_columns(view, model), model, writer); });
  return out;
}

// `centres` is None for a model of the plane itself, and has no rows for squared features.
py::array mesh_labels(py::handle xs, py::handle ys, py::handle centres, py::handle coefficients,
                      const py::array& intercepts, const py::array& classes) {
  const Vector across = vector_of(xs), up = vector_of(ys);
  if (!across.allFinite() || !up.allFinite()) throw NotFinite();
  const Table by_centre = centres_of(centres, 2);
  const Index columns = centres.is_none() ? 2 : feature_count(2, columns_of(by_centre));
  const HeldModel model(coefficients, intercepts, columns);
  py::array out = new_array(classes.dtype(), {up.size(), across.size()});
  const LabelWriter writer = writer_of(classes, model, out);
  const Mesh mesh{{across.data(), across.size()}, {up.data(), up.size()}};
  if (out.size() == 0) return out;
  without_gil(static_cast<double>(out.size() * model.coefficients.count), [&] {
    columns == 2 ? predict_mesh(mesh, model, writer)
                 : predict_mapped_mesh(mesh, columns_of(by_centre), model, writer);
  });
  return out;
}

}  // namespace

void bind_prediction(py::module_& module) {
  module.def("model", &model);
  module.def("labels", &labels);
  module.def("labels_by_columns", &labels_by_columns);
  module.def("numbers_by_columns", &numbers_by_columns);
  module.def("mesh_labels", &mesh_labels);
  module.def("numbers", [](py::handle X, py::handle rows, py::handle coefficients,
                           py::handle intercepts, int output, bool is_one_vs_rest, bool is_flat) {
    const std::shared_ptr<const Matrix> matrix = matrix_of(X);
    const HeldModel model(coefficients, intercepts, matrix->shape.columns);
    return numbers(*matrix, rows_of(rows, *matrix), model, static_cast<Output>(output),
                   is_one_vs_rest, is_flat);
  });
  module.def("polynomial_values",
             [](py::handle X, py::handle coefficients, py::handle intercepts, py::handle basis) {
               const std::shared_ptr<const Matrix> variables = matrix_of(X);
               const std::unique_ptr<Matrix> terms =
                   variables->transformed(basis_of(basis, variables->shape.columns));
               const HeldModel model(coefficients, intercepts, terms->shape.columns);
               return numbers(*terms, {0, terms->shape.rows}, model, Output::scores, false, false);
             });
}

}  // namespace vorofit::bindings
