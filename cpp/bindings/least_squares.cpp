#include <pybind11/stl.h>

#include "bindings/topics.hpp"
#include "vorofit/problem/expansion.hpp"
#include "vorofit/solvers/least_squares/leave_one_out.hpp"
#include "vorofit/solvers/least_squares/multiprecision.hpp"

namespace vorofit::bindings {
namespace {

// Keeps X X', where that is the route, from leave-one-out for the fit that follows.
class LeastSquaresFitter {
 public:
  explicit LeastSquaresFitter(py::object data) : owner_(std::move(data)), data_(owner_) {}

  LeastSquaresFit fit(py::handle objective, py::handle options, const Digest* digest) {
    const LeastSquaresObjective own = least_squares_objective_of(objective);
    LeastSquaresOptions asked = least_squares_options_of(options);
    require(asked.start.size() == 0 || (asked.start.rows() == data_.source.shape().columns + 1 &&
                                        asked.start.cols() == own.targets),
            "the coefficients have the wrong shape");
    if (kernel_.size() > 0) asked.kernel = &kernel_;
    return without_gil(kInfinity,
                       [&] { return fit_least_squares(data_.source, own, asked, digest); });
  }

  LeftOutErrors leave_out(const Digest* digest, py::handle objective, const Indices& degrees,
                          py::handle ridges, bool with_residuals) {
    const LeastSquaresObjective own = least_squares_objective_of(objective);
    const Vector values = vector_of(ridges);
    require(digest || data_.source.is_local(), "remote rows need a digest");
    return without_gil(kInfinity, [&] {
      return leave_one_out(data_.source, digest, own, degrees, values, with_residuals, &kernel_);
    });
  }

  std::optional<LeftOutErrors> leave_out_exactly(py::handle objective, double effort,
                                                 bool with_residuals) {
    const LeastSquaresObjective own = least_squares_objective_of(objective);
    return without_gil(kInfinity, [&] {
      return leave_out_in_multiprecision(data_.source, own, effort, with_residuals);
    });
  }

  double passes() const { return data_.passes(); }

 private:
  const py::object owner_;
  const HeldData data_;
  Table kernel_;
};

// A row for each coefficient of each target: its exponent, and then its digits.
py::object digits_of(const BigPolynomial& polynomial) {
  if (polynomial.empty()) return py::none();
  const Index count = size_of(polynomial.coefficients[0]);
  Table table = Table::Zero(polynomial.length + 1, count * size_of(polynomial.coefficients));
  for (Index at = 0; at < table.cols(); ++at) {
    const BigFloat& number = polynomial.coefficients[at / count][at % count];
    table(0, at) = static_cast<double>(number.exponent);
    std::copy(number.digits.begin(), number.digits.end(), &table(1, at));
  }
  return transposed_array(table);
}

py::array big_polynomial_values(py::handle X, py::handle digits, py::handle basis) {
  const std::shared_ptr<const Matrix> variables = matrix_of(X);
  const Transform own = basis_of(basis, variables->shape.columns);
  const Table table = table_of(digits);
  BigPolynomial polynomial{own.degree, own.linear, table.cols() - 1};
  const Index count = polynomial.monomials(variables->shape.columns).size() + 1;
  require(polynomial.length > 0 && table.rows() % count == 0 &&
              (table.array().abs() < std::ldexp(1, BigFloat::kDigitBits)).all(),
          "the polynomial's digits are damaged");
  polynomial.coefficients.resize(table.rows() / count);
  for (Index at = 0; at < table.rows(); ++at) {
    BigFloat& number = polynomial.coefficients[at / count].emplace_back();
    number.exponent = static_cast<Index>(table(at, 0));
    if (table(at, 1) != 0) number.digits.assign(table.row(at).begin() + 1, table.row(at).end());
  }
  return transposed_array(
      without_gil(kInfinity, [&] { return polynomial.values(*variables); }).transpose());
}

}  // namespace

LeastSquaresObjective least_squares_objective_of(py::handle objective) {
  return {
      FIELD(objective, targets).cast<Index>(),      FIELD(objective, degree).cast<Index>(),
      FIELD(objective, has_intercept).cast<bool>(), FIELD(objective, ridge).cast<double>(),
      FIELD(objective, linear).cast<Indices>(),     FIELD(objective, lasso).cast<double>(),
      FIELD(objective, is_positive).cast<bool>(),   FIELD(objective, is_per_weight).cast<bool>(),
      FIELD(objective, standardizes).cast<bool>(),  vector_of(FIELD(objective, deviations))};
}

LeastSquaresOptions least_squares_options_of(py::handle options) {
  return {descent_options_of(FIELD(options, descent)),
          FIELD(options, tolerance).cast<double>(),
          FIELD(options, polishes).cast<bool>(),
          FIELD(options, most_iterations).cast<Index>(),
          table_of(FIELD(options, start)),
          FIELD(options, effort).cast<double>()};
}

Transform basis_of(py::handle basis, Index variables) {
  Transform found{{},
                  vector_of(FIELD(basis, shift)),
                  vector_of(FIELD(basis, scale)),
                  FIELD(basis, degree).cast<Index>(),
                  FIELD(basis, has_intercept).cast<bool>(),
                  FIELD(basis, linear).cast<Indices>()};
  found.shear = table_of(FIELD(basis, shear));
  require(found.shift.size() == found.degree * variables &&
              (found.shear.rows() == 0 ||
               (found.shear.rows() == variables && found.shear.cols() == variables)) &&
              found.scale.size() == found.shift.size() &&
              std::all_of(found.linear.begin(), found.linear.end(),
                          [&](Index j) { return j >= 0 && j < variables; }),
          "X has the wrong number of columns");
  const py::object stored = FIELD(basis, elimination);
  if (stored.is_none()) return found;
  const Index terms = PolynomialBasis(variables, found).size();
  auto& [rows, values, pivots, weights] = found.elimination;
  rows = table_of(stored["rows"]);
  values = table_of(stored["terms"]);
  pivots = stored["pivots"].cast<Indices>();
  weights.high = table_of(stored["weights"]);
  weights.low = table_of(stored["low_weights"]);
  const auto has_rows = [&](const Table& table, Index count) {
    return table.rows() == count && table.cols() >= terms;
  };
  require(rows.cols() == variables && has_rows(values, rows.rows()) &&
              has_rows(weights.high, size_of(pivots)) && has_rows(weights.low, size_of(pivots)) &&
              std::all_of(pivots.begin(), pivots.end(), [](Index t) { return t >= kOne; }),
          "the polynomial's basis is damaged");
  return found;
}

py::dict fields_of(const Transform& basis) {
  using namespace py::literals;
  const auto array_of = [](const Table& table) { return transposed_array(table.transpose()); };
  const auto& [rows, terms, pivots, weights] = basis.elimination;
  py::object elimination = py::none(), shear = py::none();
  if (!pivots.empty()) {
    elimination =
        py::dict("rows"_a = array_of(rows), "terms"_a = array_of(terms), "pivots"_a = pivots,
                 "weights"_a = array_of(weights.high), "low_weights"_a = array_of(weights.low));
  }
  if (basis.shear.size() > 0) shear = array_of(basis.shear);
  return py::dict("shift"_a = flat_array(basis.shift), "scale"_a = flat_array(basis.scale),
                  "degree"_a = basis.degree, "has_intercept"_a = basis.has_intercept,
                  "linear"_a = basis.linear, "elimination"_a = elimination, "shear"_a = shear);
}

void bind_least_squares(py::module_& module) {
  using Solution = LeastSquaresFit;
  py::class_<Solution>(module, "LeastSquaresSolution", py::module_local())
      .def_property_readonly("coef", [](const Solution& fit) { return coef_of(fit.coefficients); })
      .def_property_readonly("intercept",
                             [](const Solution& fit) { return intercept_of(fit.coefficients); })
      .def_property_readonly("basis_coef",
                             [](const Solution& fit) { return coef_of(fit.basis_coefficients); })
      .def_property_readonly(
          "basis_intercept",
          [](const Solution& fit) { return intercept_of(fit.basis_coefficients); })
      .def_property_readonly("basis", [](const Solution& fit) { return fields_of(fit.basis); })
      .def_property_readonly("digits", [](const Solution& fit) { return digits_of(fit.big); })
      .def_property_readonly("spreads", [](const Solution& fit) { return flat_array(fit.spreads); })
      .def_readonly("total_weight", &Solution::total_weight)
      .def_readonly("rank", &Solution::rank)
      .def_readonly("gap", &Solution::gap)
      .def_readonly("has_converged", &Solution::has_converged)
      .def_readonly("descent", &Solution::descent)
      .def_readonly("method", &Solution::method)
      .def_readonly("iterations", &Solution::iterations)
      .def_property_readonly("excesses",
                             [](const Solution& fit) { return flat_array(fit.excesses); });
  using Errors = LeftOutErrors;
  py::class_<Errors>(module, "LeftOutErrors", py::module_local())
      .def_property_readonly("squares", [](const Errors& own) { return flat_array(own.squares); })
      .def_property_readonly("residuals",
                             [](const Errors& own) { return transposed_array(own.residuals); })
      .def_property_readonly("are_sure", [](const Errors& own) { return flat_array(own.are_sure); })
      .def_property_readonly("stand_ins",
                             [](const Errors& own) { return flat_array(own.stand_ins); })
      .def("doubtful_variables",
           [](const Errors& own, Index degree, Index at) {
             return flat_array(own.doubtful_variables.at(degree).at(at));
           })
      .def_readonly("doubtful_rows", &Errors::doubtful_rows);
  py::class_<LeastSquaresFitter>(module, "LeastSquaresFitter", py::module_local())
      .def(py::init<py::object>())
      .def("fit", &LeastSquaresFitter::fit)
      .def("leave_one_out", &LeastSquaresFitter::leave_out)
      .def("leave_out_in_multiprecision", &LeastSquaresFitter::leave_out_exactly)
      .def_property_readonly("passes", &LeastSquaresFitter::passes);
  module.def("big_polynomial_values", &big_polynomial_values);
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
