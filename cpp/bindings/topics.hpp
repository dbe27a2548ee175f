#pragma once

#include "bindings/arrays.hpp"
#include "bindings/gil.hpp"
#include "vorofit/solvers/least_squares/fit.hpp"
#include "vorofit/solvers/logistic.hpp"

namespace vorofit::bindings {

void bind_descent(py::module_& module);
void bind_feature_maps(py::module_& module);
void bind_frames(py::module_& module);
void bind_inference(py::module_& module);
void bind_labels(py::module_& module);
void bind_least_squares(py::module_& module);
void bind_logistic(py::module_& module);
void bind_prediction(py::module_& module);
void bind_routes(py::module_& module);
void bind_search(py::module_& module);
void bind_sources(py::module_& module);
void bind_threads(py::module_& module);

// A column for each of the rows of a Python array.
Table centres_of(py::handle rows, Index variables);

// Of a vorofit._core.records.Basis.
Transform basis_of(py::handle basis, Index variables);
py::dict fields_of(const Transform& basis);  // the reverse

// Of the records of those names.
LogisticObjective logistic_objective_of(py::handle objective);
LeastSquaresObjective least_squares_objective_of(py::handle objective);
LeastSquaresOptions least_squares_options_of(py::handle options);

// The source of a vorofit._data.data.Data, which must outlive it.
class HeldData {
  const py::handle data_;
  std::atomic<Index> rows_read_{0};

 public:
  explicit HeldData(py::handle data);
  // Passes over data in memory; rounds over distributed data.
  double passes() const;

  const Source source;
};

// Of a vorofit._core.records.Descent, which must outlive the result; or of None.
std::optional<DescentOptions> descent_options_of(py::handle options);

// None is empty.
Table logistic_theta_of(py::handle theta, const Source& source, const LogisticObjective& objective);

// The parts of theta, as scikit-learn shapes them.
inline py::array coef_of(const Table& theta) {
  return transposed_array(theta.topRows(theta.rows() - 1));
}
inline py::array intercept_of(const Table& theta) {
  return flat_array(theta.bottomRows(1).transpose());
}

}  // namespace vorofit::bindings
