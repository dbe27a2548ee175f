#include "bindings/topics.hpp"

namespace vorofit::bindings {
namespace {

// With a last row of zeros, since this model has no intercept.
Table theta_of(py::handle object, const Source& source, Loss loss) {
  const Table given = table_of(object);
  require(given.rows() == source.shape().columns && (given.cols() == 1 || loss == Loss::softmax),
          "theta has the wrong shape");
  Table theta = Table::Zero(given.rows() + 1, given.cols());
  theta.topRows(given.rows()) = given;
  return theta;
}

py::array shaped_like(const py::array& model, const Table& theta) {
  const Index rows = theta.rows() - 1;
  if (model.ndim() == 1) return flat_array(theta.col(0).head(rows));
  return transposed_array(theta.topRows(rows).transpose());
}

Point evaluate(py::handle rows, py::handle theta, int loss_number, Sum sum) {
  const HeldData data(rows);
  const auto loss = static_cast<Loss>(loss_number);
  Table start = theta_of(theta, data.source, loss);
  const Objective objective = mean_loss(data.source, loss, start.cols());
  Point point = without_gil(objective.pass_cycles(),
                            [&] { return objective.evaluate(std::move(start), sum); });
  if (!std::isfinite(point.value)) throw NotFinite();
  return point;
}

py::tuple run_descent(py::handle rows, const py::array& start, int loss_number,
                      py::handle options) {
  const HeldData data(rows);
  const auto loss = static_cast<Loss>(loss_number);
  Table theta = theta_of(start, data.source, loss);
  const DescentOptions descent = descent_options_of(options);
  const DescentSummary summary =
      without_gil(kInfinity, [&] { return gradient_descent(data.source, loss, descent, theta); });
  return py::make_tuple(shaped_like(start, theta), to_python(summary));
}

}  // namespace

DescentOptions descent_options_of(py::handle options) {
  const auto parts = options.cast<py::tuple>();
  DescentOptions result{parts[0].is_none() ? kNotANumber : parts[0].cast<double>(),
                        parts[1].cast<Index>()};
  if (const py::handle report = parts[2]; !report.is_none()) {
    result.report = [report](Index steps) {
      const GilHeld held;
      report(steps);
    };
  }
  return result;
}

py::tuple to_python(const DescentSummary& summary) {
  const Eigen::Map<const Vector> costs(summary.costs.data(), size_of(summary.costs));
  return py::make_tuple(flat_array(costs), summary.step, summary.stable_step);
}

void bind_descent(py::module_& module) {
  module.def("cost", [](py::handle rows, py::handle theta, int loss) {
    return evaluate(rows, theta, loss, Sum::loss).value;
  });
  module.def("gradient", [](py::handle rows, const py::array& theta, int loss) {
    return shaped_like(theta, evaluate(rows, theta, loss, Sum::gradient).gradient);
  });
  module.def("gradient_descent", &run_descent);
}

}  // namespace vorofit::bindings
