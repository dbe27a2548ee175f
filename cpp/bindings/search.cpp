// Cross-validation of least squares. Python makes the folds and chooses.
#include "vorofit/solvers/least_squares/search.hpp"

#include <pybind11/stl.h>

#include <list>

#include "bindings/topics.hpp"

namespace vorofit::bindings {
namespace {

// Of a Digest, or of a Data that `held` then keeps.
Part part_of(py::handle object, std::list<HeldData>& held) {
  if (py::isinstance<Digest>(object)) return {nullptr, &object.cast<const Digest&>()};
  return {&held.emplace_back(object).source, nullptr};
}

template <class Reduction>
py::array request_for(const Reduction& reduction) {
  return flat_array(Message::write(std::vector<Transform>(), reduction));
}

// The basis that suits an Extent, and the request for a Root in it.
std::pair<py::array, py::array> plan_digests(py::handle summed, py::handle objective) {
  Extent::Result extent;
  Message::read(vector_of(summed), extent);
  const Basis chosen = choose_basis(extent, least_squares_objective_of(objective));
  return {flat_array(Message::write(chosen)),
          request_for(Root{chosen.basis, chosen.target_centres})};
}

py::array extent_without(py::handle summed, py::handle row, const Indices& skipped) {
  Extent::Result extent;
  Message::read(vector_of(summed), extent);
  Vector variables = vector_of(row);
  if (variables.size() > 0) variables(skipped).setZero();
  extent.forget(variables);
  return flat_array(Message::write(extent));
}

std::vector<Digest> digests_of(py::handle basis, const py::list& roots,
                               const std::vector<Indices>& unions) {
  Basis chosen;
  Message::read(vector_of(basis), chosen);
  std::vector<Root::Result> parts(roots.size());
  for (Index at = 0; at < size_of(parts); ++at) Message::read(vector_of(roots[at]), parts[at]);
  std::vector<std::optional<Digest>> found(unions.size());
  without_gil(kInfinity, [&] {
    parallel_for(size_of(unions), [&](Index at) {
      Root::Result root = parts.at(unions[at].at(0));
      for (Index next = 1; next < size_of(unions[at]); ++next)
        root.merge(parts.at(unions[at][next]));
      found[at].emplace(chosen, std::move(root));
    });
  });
  std::vector<Digest> digests;
  for (std::optional<Digest>& digest : found) digests.push_back(std::move(*digest));
  return digests;
}

struct CountedTrial : Trial {
  double passes;
};

// Side by side, unless some rows are remote. `candidates` has the columns degree, ridge and lasso.
std::vector<CountedTrial> try_folds(const std::vector<std::pair<py::object, py::object>>& folds,
                                    py::handle objective, py::handle candidates, py::handle options,
                                    bool with_coefficients) {
  const LeastSquaresObjective own = least_squares_objective_of(objective);
  const LeastSquaresOptions asked = least_squares_options_of(options);
  const Table table = table_of(candidates);
  require(table.cols() == 3 && table.rows() > 0, "there are no candidates");
  std::vector<Candidate> tried;
  for (Index at = 0; at < table.rows(); ++at)
    tried.push_back({static_cast<Index>(table(at, 0)), table(at, 1), table(at, 2)});
  std::vector<std::list<HeldData>> held(folds.size());
  std::vector<std::pair<Part, Part>> parts;
  for (const auto& [train, test] : folds) {
    std::list<HeldData>& of_fold = held[parts.size()];
    parts.push_back({part_of(train, of_fold), part_of(test, of_fold)});
  }
  std::vector<CountedTrial> trials(folds.size());
  const auto try_one = [&](Index at) {
    trials[at] = {
        try_candidates(parts[at].first, parts[at].second, own, tried, asked, with_coefficients), 0};
  };
  without_gil(kInfinity, [&] {
    if (held.at(0).empty() || held[0].front().source.is_local())
      return parallel_for(size_of(folds), try_one);
    for (Index at = 0; at < size_of(folds); ++at) try_one(at);
  });
  for (Index at = 0; at < size_of(folds); ++at)
    trials[at].passes = held[at].empty() ? 0 : held[at].front().passes();
  return trials;
}

}  // namespace

void bind_search(py::module_& module) {
  py::class_<Digest>(module, "Digest", py::module_local())
      .def_property_readonly("deviations", [](const Digest& digest) {
        return flat_array(without_gil(kInfinity, [&] { return digest.deviations(); }));
      });
  py::class_<CountedTrial>(module, "Trial", py::module_local())
      .def_property_readonly(
          "errors", [](const CountedTrial& trial) { return transposed_array(trial.errors); })
      .def_property_readonly("weight", [](const CountedTrial& trial) { return trial.test.weight; })
      .def_property_readonly(
          "spreads", [](const CountedTrial& trial) { return flat_array(trial.test.squares); })
      .def("theta", [](const CountedTrial& trial,
                       Index at) { return transposed_array(trial.coefficients.at(at)); })
      .def_property_readonly("are_sure",
                             [](const CountedTrial& trial) { return flat_array(trial.are_sure); })
      .def_readonly("passes", &CountedTrial::passes);
  module.def("extent_request", [](py::handle objective) {
    return request_for(extent_for(least_squares_objective_of(objective)));
  });
  module.def("extent_without", &extent_without);
  module.def("plan_digests", &plan_digests);
  module.def("digests_of", &digests_of);
  module.def("try_folds", &try_folds);
  module.def("digest_pays", [](py::handle rows, py::handle objective, Index folds, Index fits) {
    return Digest::pays(HeldData(rows).source, least_squares_objective_of(objective), folds, fits);
  });
  // The total weight, and the mean square of the targets.
  module.def("target_size", [](py::handle rows) {
    std::list<HeldData> held;
    const Part part = part_of(rows, held);
    const TargetSums::Result sums = without_gil(kInfinity, [&] { return part.target_sums(); });
    return std::pair(sums.weight,
                     sums.squares.mean() / sums.weight + sums.means.cwiseAbs2().mean());
  });
  module.def("deviations", [](py::handle rows, py::handle objective) {
    const HeldData data(rows);
    const LeastSquaresObjective own = least_squares_objective_of(objective);
    return flat_array(without_gil(kInfinity, [&] { return settled(data.source, own).deviations; }));
  });
  module.def("largest_lasso", [](py::handle rows, py::handle objective) {
    std::list<HeldData> held;
    const Part part = part_of(rows, held);
    const LeastSquaresObjective own = least_squares_objective_of(objective);
    return without_gil(kInfinity, [&] { return largest_lasso(part, own); });
  });
}

}  // namespace vorofit::bindings
