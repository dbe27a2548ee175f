#include "vorofit/solvers/logistic.hpp"

#include <pybind11/stl.h>

#include "bindings/topics.hpp"

namespace vorofit::bindings {
namespace {

// Keeps the data, and its survey, from one fit to the next.
class Fitter {
 public:
  explicit Fitter(py::object data) : owner_(std::move(data)), data_(owner_) {}

  LogisticFit fit(py::handle description, py::handle asked, py::handle start) {
    const LogisticObjective objective = logistic_objective_of(description);
    const Table theta = logistic_theta_of(start, data_.source, objective);
    Options options{FIELD(asked, tolerance).cast<double>(), FIELD(asked, polishes).cast<bool>(),
                    FIELD(asked, most_iterations).cast<Index>()};
    const py::object observe = FIELD(asked, observe);
    if (!observe.is_none()) {
      options.observe = [&](Index iteration, double gap, const Table& current) {
        const GilHeld held;
        return observe(iteration, gap, coef_of(current), intercept_of(current)).cast<bool>();
      };
    }
    const std::optional<DescentOptions> descent = descent_options_of(FIELD(asked, descent));
    LogisticFitter& fitter = surveyed(objective, descent.has_value());
    return without_gil(kInfinity, [&] { return fitter.fit(objective, options, theta, descent); });
  }

  void survey(py::handle description) { surveyed(logistic_objective_of(description), false); }

  double passes() const { return data_.passes(); }

 private:
  LogisticFitter& surveyed(const LogisticObjective& objective, bool is_for_descent) {
    std::optional<LogisticFitter>& fitter = fitters_[objective.ridge > 0 || objective.lasso > 0];
    if (!fitter)
      without_gil(kInfinity, [&] { fitter.emplace(data_.source, objective, is_for_descent); });
    return *fitter;
  }

  const py::object owner_;
  const HeldData data_;
  std::optional<LogisticFitter> fitters_[2];  // without a penalty, and with one
};

const char* name_of(Stop stop) {
  constexpr const char* kNames[] = {"converged", "separated", "iteration_limit", "rounding",
                                    "observer"};
  return kNames[static_cast<int>(stop)];
}

}  // namespace

LogisticObjective logistic_objective_of(py::handle objective) {
  return {FIELD(objective, classes).cast<Index>(),
          FIELD(objective, is_one_vs_rest).cast<bool>(),
          FIELD(objective, ridge).cast<double>(),
          FIELD(objective, lasso).cast<double>(),
          FIELD(objective, has_intercept).cast<bool>(),
          FIELD(objective, intercept_scaling).cast<double>(),
          FIELD(objective, standardizes).cast<bool>(),
          FIELD(objective, is_firth).cast<bool>()};
}

Table logistic_theta_of(py::handle object, const Source& source,
                        const LogisticObjective& objective) {
  Table theta = table_of(object);
  require(object.is_none() ||
              (theta.rows() == source.shape().columns + 1 && theta.cols() == objective.lines()),
          "the coefficients have the wrong shape");
  return theta;
}

void bind_logistic(py::module_& module) {
  py::class_<Report>(module, "Report", py::module_local())
      .def_property_readonly("stop", [](const Report& report) { return name_of(report.stop); })
      .def_readonly("gap", &Report::gap)
      .def_readonly("iterations", &Report::iterations)
      .def_readonly("method", &Report::method)
      .def_readonly("cancelling", &Report::cancelling)
      .def_readonly("descent", &Report::descent);
  py::class_<LogisticFit>(module, "LogisticSolution", py::module_local())
      .def_property_readonly("coef", [](const LogisticFit& fit) { return coef_of(fit.theta); })
      .def_property_readonly("intercept",
                             [](const LogisticFit& fit) { return intercept_of(fit.theta); })
      .def_property_readonly("reports", [](const LogisticFit& fit) { return fit.reports; });
  py::class_<Fitter>(module, "LogisticFitter", py::module_local())
      .def(py::init<py::object>())
      .def("fit", &Fitter::fit)
      .def("survey", &Fitter::survey)
      .def_property_readonly("passes", &Fitter::passes);
}

}  // namespace vorofit::bindings
