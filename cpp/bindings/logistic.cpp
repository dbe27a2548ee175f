#include "vorofit/solvers/logistic.hpp"

#include "bindings/topics.hpp"

namespace vorofit::bindings {
namespace {

// Of vorofit._logistic_base.Problem.
LogisticProblem problem_of(const py::tuple& parts) {
  return {parts[0].cast<Index>(),  parts[1].cast<bool>(), parts[2].cast<double>(),
          parts[3].cast<double>(), parts[4].cast<bool>(), parts[5].cast<double>()};
}

Table theta_of(py::handle object, const Source& source, const LogisticProblem& problem) {
  Table theta = table_of(object);
  require(object.is_none() ||
              (theta.rows() == source.shape().columns + 1 && theta.cols() == problem.lines()),
          "the coefficients have the wrong shape");
  return theta;
}

const char* name_of(Stop stop) {
  constexpr const char* kNames[] = {"converged", "separated", "iteration_limit", "stalled",
                                    "observer"};
  return kNames[static_cast<int>(stop)];
}

py::tuple fit(py::handle rows, const py::tuple& description, double gap, Index most_iterations,
              py::handle start, py::handle observe, py::handle descent) {
  const HeldData data(rows);
  const LogisticProblem problem = problem_of(description);
  const Table theta = theta_of(start, data.source, problem);
  Options options{gap, most_iterations, false, {}};
  if (!observe.is_none()) {
    options.observe = [&](Index iteration, double estimate, const Table& current) {
      const GilHeld held;
      return observe(iteration, estimate, transposed_array(current)).cast<bool>();
    };
  }
  const auto descent_options =
      descent.is_none() ? std::nullopt : std::optional(descent_options_of(descent));
  const LogisticFit result = without_gil(kInfinity, [&] {
    return fit_logistic(data.source, problem, options, theta, descent_options);
  });

  py::list summaries, descents;
  for (const Summary& summary : result.summaries) {
    const auto iterations = std::min(
        std::max<Index>(static_cast<Index>(std::ceil(summary.iterations)), 1), most_iterations);
    summaries.append(
        py::make_tuple(name_of(summary.stop), summary.gap, iterations, summary.method));
  }
  for (const DescentSummary& summary : result.descents) descents.append(to_python(summary));
  const Index columns = data.source.shape().columns;
  return py::make_tuple(transposed_array(result.theta.topRows(columns)),
                        flat_array(result.theta.row(columns).transpose()), summaries, descents,
                        data.passes());
}

py::tuple information(py::handle rows, const py::tuple& description, Index positive_class,
                      py::handle coefficients) {
  const HeldData data(rows);
  const LogisticProblem problem = problem_of(description);
  const Table theta = theta_of(coefficients, data.source, problem);
  const LogisticInformation result = without_gil(
      kInfinity, [&] { return logistic_information(data.source, problem, positive_class, theta); });
  return py::make_tuple(result.loss, transposed_array(result.gradient),
                        transposed_array(Table(result.hessian.selfadjointView<Eigen::Upper>())),
                        flat_array(result.transform.shift), flat_array(result.transform.scale));
}

}  // namespace

void bind_logistic(py::module_& module) {
  module.def("fit_logistic", &fit);
  module.def("logistic_information", &information);
}

}  // namespace vorofit::bindings
