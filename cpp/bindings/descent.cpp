#include "bindings/topics.hpp"
#include "vorofit/solvers/batch_descent.hpp"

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

Point evaluate(py::handle rows, py::handle theta, int loss_number, Order order) {
  const HeldData data(rows);
  const auto loss = static_cast<Loss>(loss_number);
  Table start = theta_of(theta, data.source, loss);
  const Problem problem = mean_loss(data.source, loss, start.cols());
  Point point =
      without_gil(problem.pass_cycles(), [&] { return problem.evaluate(std::move(start), order); });
  if (!std::isfinite(point.value)) throw NotFinite();
  return point;
}

py::tuple run_descent(py::handle rows, const py::array& start, int loss_number, py::handle options,
                      Index batch_size, py::handle next_epochs) {
  const HeldData data(rows);
  const auto loss = static_cast<Loss>(loss_number);
  Table theta = theta_of(start, data.source, loss);
  const DescentOptions descent = descent_options_of(options).value();
  require(batch_size == 0 || data.source.is_local(), "batches need rows in memory");
  Batches batches{batch_size};
  py::object epochs;
  if (!next_epochs.is_none()) {
    batches.next_epochs = [&] {
      const GilHeld held;
      epochs = next_epochs();
      return rows_of(epochs, *data.source.rows().matrix);
    };
  }
  DescentReport run = without_gil(kInfinity, [&] {
    return batch_size > 0 ? descend_in_batches(data.source, loss, batches, descent, theta)
                          : gradient_descent(data.source, loss, descent, theta);
  });
  return py::make_tuple(shaped_like(start, theta), std::move(run));
}

}  // namespace

std::optional<DescentOptions> descent_options_of(py::handle options) {
  if (options.is_none()) return std::nullopt;
  const py::object step = FIELD(options, step);
  DescentOptions result{step.is_none() ? kNotANumber : step.cast<double>(),
                        FIELD(options, most_steps).cast<Index>()};
  if (const py::handle report = FIELD(options, report); !report.is_none()) {
    result.report = [report](Index steps) {
      const GilHeld held;
      report(steps);
    };
  }
  result.momentum = FIELD(options, momentum).cast<double>();
  result.keeps_path = FIELD(options, keeps_path).cast<bool>();
  return result;
}

void bind_descent(py::module_& module) {
  py::class_<DescentReport>(module, "DescentReport", py::module_local())
      .def_property_readonly(
          "costs",
          [](const DescentReport& run) {
            return flat_array(Eigen::Map<const Vector>(run.costs.data(), size_of(run.costs)));
          })
      .def_property_readonly("path",
                             [](py::handle self) {
                               const std::vector<double>& path =
                                   self.cast<const DescentReport&>().path;
                               return py::array_t<double>(size_of(path), path.data(), self);
                             })
      .def_readonly("step", &DescentReport::step)
      .def_readonly("stable_step", &DescentReport::stable_step);
  module.def("cost", [](py::handle rows, py::handle theta, int loss) {
    return evaluate(rows, theta, loss, Order::value).value;
  });
  module.def("gradient", [](py::handle rows, const py::array& theta, int loss) {
    return shaped_like(theta, evaluate(rows, theta, loss, Order::gradient).gradient);
  });
  module.def("gradient_descent", &run_descent);
}

}  // namespace vorofit::bindings
