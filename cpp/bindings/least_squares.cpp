#include <pybind11/stl.h>

#include "bindings/topics.hpp"
#include "vorofit/problem/expansion.hpp"
#include "vorofit/solvers/least_squares/fit.hpp"

namespace vorofit::bindings {
namespace {

struct Solution : LeastSquaresFit {
  double passes;
};

Solution fit(py::handle rows, py::handle objective, py::handle options) {
  const HeldData data(rows);
  const LeastSquaresObjective own{
      FIELD(objective, targets).cast<Index>(), FIELD(objective, degree).cast<Index>(),
      FIELD(objective, has_intercept).cast<bool>(), FIELD(objective, ridge).cast<double>(),
      FIELD(objective, linear).cast<Indices>()};
  const LeastSquaresOptions asked{FIELD(options, with_errors).cast<bool>(),
                                  descent_options_of(FIELD(options, descent)),
                                  FIELD(options, tolerance).cast<double>()};
  return {without_gil(kInfinity, [&] { return fit_least_squares(data.source, own, asked); }),
          data.passes()};
}

}  // namespace

Transform basis_of(py::handle basis, Index variables) {
  const Transform found{{},
                        vector_of(FIELD(basis, shift)),
                        vector_of(FIELD(basis, scale)),
                        FIELD(basis, degree).cast<Index>(),
                        FIELD(basis, has_intercept).cast<bool>(),
                        FIELD(basis, linear).cast<Indices>()};
  require(found.shift.size() == found.degree * variables &&
              found.scale.size() == found.shift.size() &&
              std::all_of(found.linear.begin(), found.linear.end(),
                          [&](Index j) { return j >= 0 && j < variables; }),
          "X has the wrong number of columns");
  return found;
}

void bind_least_squares(py::module_& module) {
  py::class_<Solution>(module, "LeastSquaresSolution", py::module_local())
      .def_property_readonly("coef", [](const Solution& fit) { return coef_of(fit.coefficients); })
      .def_property_readonly("intercept",
                             [](const Solution& fit) { return intercept_of(fit.coefficients); })
      .def_property_readonly("basis_coef",
                             [](const Solution& fit) { return coef_of(fit.basis_coefficients); })
      .def_property_readonly(
          "basis_intercept",
          [](const Solution& fit) { return intercept_of(fit.basis_coefficients); })
      .def_property_readonly("basis_shift",
                             [](const Solution& fit) { return flat_array(fit.basis.shift); })
      .def_property_readonly("basis_scale",
                             [](const Solution& fit) { return flat_array(fit.basis.scale); })
      .def_property_readonly("unit_errors",
                             [](const Solution& fit) { return flat_array(fit.unit_errors); })
      .def_property_readonly("residual_squares",
                             [](const Solution& fit) { return flat_array(fit.residual_squares); })
      .def_readonly("rank", &Solution::rank)
      .def_readonly("gap", &Solution::gap)
      .def_readonly("has_converged", &Solution::has_converged)
      .def_readonly("descent", &Solution::descent)
      .def_readonly("passes", &Solution::passes);
  module.def("fit_least_squares", &fit);
  module.def("monomial_coefficients", [](py::handle basis, py::handle theta, py::handle origin) {
    const Vector centres = vector_of(origin);
    const Transform own = basis_of(basis, centres.size());
    const Table given = table_of(theta);
    require(given.rows() == PolynomialBasis(centres.size(), own).size() + 1,
            "the coefficients do not fit the basis");
    return transposed_array(
        Expansion(centres.size(), own, centres).to_user(PreciseTable(given)).high);
  });
}

}  // namespace vorofit::bindings
