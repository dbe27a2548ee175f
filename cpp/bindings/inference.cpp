#include <pybind11/stl.h>

#include "bindings/topics.hpp"
#include "vorofit/inference/covariance.hpp"
#include "vorofit/inference/sandwich.hpp"
#include "vorofit/matrix/large_tables.hpp"
#include "vorofit/reductions/class_ranges.hpp"
#include "vorofit/reductions/target_sums.hpp"
#include "vorofit/solvers/least_squares/narrow.hpp"

namespace vorofit::bindings {
namespace {

// As transposed_array, without a copy.
py::array owning_array(Table table) {
  auto* owned = new Table(std::move(table));
  return py::array_t<double>({owned->cols(), owned->rows()}, owned->data(),
                             py::capsule(owned, [](void* at) { delete static_cast<Table*>(at); }));
}

// With the data that it reads.
class HeldInformation {
  const py::object owner_;
  const HeldData data_;
  std::optional<LogisticFitter> fitter_;

 public:
  HeldInformation(py::object data, py::handle description)
      : owner_(std::move(data)), data_(owner_), found([&] {
          const LeastSquaresObjective objective = least_squares_objective_of(description);
          return without_gil(kInfinity,
                             [&] { return least_squares_information(data_.source, objective); });
        }()) {}

  HeldInformation(py::object data, py::handle description, Index positive_class,
                  py::handle coefficients)
      : owner_(std::move(data)), data_(owner_), found([&] {
          const LogisticObjective objective = logistic_objective_of(description);
          const Table theta = logistic_theta_of(coefficients, data_.source, objective);
          require(positive_class < theta.cols(), "there is no such class");
          return without_gil(kInfinity, [&] {
            return logistic_information(
                fitter_.emplace(data_.source, objective, false).problem(objective, positive_class),
                positive_class < 0 ? theta : Table(theta.col(positive_class)), objective.is_firth);
          });
        }()) {}

  const Information found;
};

// Of a vorofit._core.records.Covariance, whose root it reads in place.
template <class Action>
auto with_covariance(py::handle record, const Action& action) {
  using Contiguous =
      py::array_t<double, py::array::c_style | py::detail::npy_api::NPY_ARRAY_ALIGNED_>;
  const Contiguous root(FIELD(record, root));
  const py::object basis = FIELD(record, basis);
  const auto variables =
      static_cast<Index>(py::len(FIELD(basis, shift))) / FIELD(basis, degree).cast<Index>();
  const Table estimates = table_of(FIELD(record, estimates));
  require(root.ndim() == 2 && root.shape(1) == estimates.size(), "the root has the wrong shape");
  const Covariance covariance{variables, basis_of(basis, variables), estimates.rows(),
                              estimates.transpose().reshaped(),
                              Eigen::Map<const Table>(root.data(), root.shape(1), root.shape(0))};
  return without_gil(kInfinity, [&] { return action(covariance); });
}

}  // namespace

void bind_inference(py::module_& module) {
  using Held = HeldInformation;
  py::class_<Held>(module, "Information", py::module_local())
      .def(py::init<py::object, py::handle>())
      .def(py::init<py::object, py::handle, Index, py::handle>())
      .def_property_readonly("basis", [](const Held& held) { return fields_of(held.found.basis); })
      .def_property_readonly("losses",
                             [](const Held& held) { return flat_array(held.found.losses); })
      .def_property_readonly("optimum",
                             [](const Held& held) { return transposed_array(held.found.optimum); })
      .def_property_readonly("log_determinant",
                             [](const Held& held) { return held.found.log_determinant; })
      .def_property_readonly("dependences",
                             [](const Held& held) {
                               py::list found;
                               for (const Indices& each : held.found.inverse.dependences)
                                 found.append(py::array_t<Index>(size_of(each), each.data()));
                               return found;
                             })
      .def("estimates",
           [](const Held& held, Index target) {
             require(target >= 0 && target < held.found.losses.size(), "there is no such target");
             return flat_array(held.found.estimates(target));
           })
      .def("root",
           [](const Held& held) {
             return owning_array(without_gil(static_cast<double>(held.found.inverse.root.size()),
                                             [&] { return evaluated(held.found.inverse.root); }));
           })
      .def("sandwich",
           [](const Held& held, Index target, double power, bool has_repeats, Index groups) {
             require(target >= 0 && target < held.found.losses.size(), "there is no such target");
             Sandwich found = without_gil(kInfinity, [&] {
               return sandwich(held.found, target, {power, has_repeats, groups});
             });
             return py::make_tuple(owning_array(std::move(found.root)), found.groups,
                                   found.decisive_row);
           });
  module.def("standard_errors", [](py::handle record) {
    return flat_array(
        with_covariance(record, [](const Covariance& own) { return own.standard_errors(); }));
  });
  module.def("covariance_matrix", [](py::handle record) {
    return owning_array(
        with_covariance(record, [](const Covariance& own) { return own.matrix(); }));
  });
  module.def("wald_statistic", [](py::handle record, py::handle given) {
    const Vector constant = vector_of(given);
    return with_covariance(record,
                           [&](const Covariance& own) { return own.wald_statistic(constant); });
  });
  module.def("score_errors", [](py::handle record, py::handle X) {
    const std::shared_ptr<const Matrix> matrix = matrix_of(X);
    return owning_array(with_covariance(record, [&](const Covariance& own) {
      require(matrix->shape.columns == own.variables, "X has the wrong number of columns");
      return own.of_scores(*matrix);
    }));
  });
  module.def("target_sums", [](py::handle rows) {
    const HeldData data(rows);
    const auto sums = without_gil(kInfinity, [&] { return data.source.sum(TargetSums{}); });
    return py::make_tuple(flat_array(sums.means), flat_array(sums.squares));
  });
  module.def("class_ranges", [](py::handle rows, Index classes) {
    const HeldData data(rows);
    const auto sums = without_gil(kInfinity, [&] { return data.source.sum(ClassRanges{classes}); });
    return py::make_tuple(transposed_array(sums.least), transposed_array(sums.greatest),
                          transposed_array(sums.counts), flat_array(sums.rows));
  });
}

}  // namespace vorofit::bindings
