#include "vorofit/solvers/least_squares.hpp"

#include "bindings/topics.hpp"

namespace vorofit::bindings {
namespace {

py::tuple fit(py::handle rows, Index targets, Index degree, bool has_intercept, double ridge,
              py::handle descent, double gap, bool with_variances) {
  const HeldData data(rows);
  LeastSquaresProblem problem{targets, degree, has_intercept, ridge, with_variances, {}, gap};
  if (!descent.is_none()) problem.descent = descent_options_of(descent);
  const LeastSquaresFit result =
      without_gil(kInfinity, [&] { return fit_least_squares(data.source, problem); });

  const Index terms = result.coefficients.rows() - 1;
  const auto split = [&](const Table& theta) {
    return py::make_tuple(transposed_array(theta.topRows(terms)),
                          flat_array(theta.row(terms).transpose()));
  };
  py::object in_basis = py::none(), extra = py::none();
  if (degree > 1)
    in_basis = split(result.basis_coefficients) +
               py::make_tuple(flat_array(result.basis.shift), flat_array(result.basis.scale));
  if (problem.descent) extra = py::make_tuple(to_python(result.descent), result.has_converged);
  if (with_variances)
    extra = py::make_tuple(flat_array(result.unit_errors), flat_array(result.residual_squares));
  return py::make_tuple(split(result.coefficients), result.rank, data.passes(), in_basis, extra);
}

}  // namespace

void bind_least_squares(py::module_& module) { module.def("fit_least_squares", &fit); }

}  // namespace vorofit::bindings
