// Rows in memory, and rows that Python reaches through Dask. A reduction and its result cross to
// the workers as arrays of numbers.
#include "bindings/topics.hpp"
#include "vorofit/reductions/big_sums.hpp"
#include "vorofit/reductions/class_ranges.hpp"
#include "vorofit/reductions/entry_hessian.hpp"
#include "vorofit/reductions/extent.hpp"
#include "vorofit/reductions/gram.hpp"
#include "vorofit/reductions/hessian_product.hpp"
#include "vorofit/reductions/left_out.hpp"
#include "vorofit/reductions/margins.hpp"
#include "vorofit/reductions/moments.hpp"
#include "vorofit/reductions/precise_gradient.hpp"
#include "vorofit/reductions/root.hpp"
#include "vorofit/reductions/scores.hpp"
#include "vorofit/reductions/target_sums.hpp"
#include "vorofit/reductions/tilt.hpp"

namespace vorofit::bindings {
namespace {

using Reductions =
    std::tuple<BigGram, BigResiduals, Census, ClassRanges, EntryHessian, Extent, Gram, GroupScores,
               HessianProduct, JeffreysGradient, LeftOut, LossSum, Margins, Moments,
               PreciseGradient, Root, ScoreSquares, TargetSums, Tilt>;

// The message that action(a blank reduction of that name) returns.
template <class Action>
py::array with_reduction(const std::string& name, const Action& action) {
  std::optional<Vector> message;
  std::apply(
      [&](auto... blanks) {
        ((name == blanks.kName ? void(message = action(std::move(blanks))) : void()), ...);
      },
      Reductions());
  require(message.has_value(), "there is no reduction of that name");
  return flat_array(*message);
}

class Chunks final : public Remote {
 public:
  explicit Chunks(py::handle chunks) : chunks_(chunks) {}

  Vector exchange(const char* name, const Vector& message) const override {
    const GilHeld held;
    return vector_of(chunks_.attr("sum")(name, flat_array(message)));
  }

 private:
  const py::handle chunks_;
};

Source source_of(py::handle data, std::atomic<Index>* tally) {
  if (!FIELD(data, is_local).cast<bool>()) {
    const auto shape = FIELD(data, shape).cast<py::tuple>();
    return {std::make_shared<Chunks>(data),
            {shape[0].cast<Index>(), shape[1].cast<Index>(),
             FIELD(data, entries_per_row).cast<double>(), FIELD(data, is_sparse).cast<bool>()}};
  }
  std::shared_ptr<const Matrix> matrix = matrix_of(FIELD(data, X));
  if (const py::object chosen = FIELD(data, chosen_rows); !chosen.is_none()) {
    require(!matrix->shape.is_sparse && py::len(chosen) > 0, "no rows of a dense X are chosen");
    matrix = std::make_shared<DenseMatrix>(dense_view(*matrix), rows_of(chosen, *matrix));
  }
  Rows rows{std::move(matrix),
            view_of(FIELD(data, y)),
            view_of(FIELD(data, weights)),
            vector_of(FIELD(data, class_weights)),
            {},
            tally,
            view_of(FIELD(data, groups))};
  for (const View& view : {rows.targets, rows.weights, rows.groups})
    require(view.empty() || view.rows == rows.count(), "lengths differ");
  return Source(std::move(rows));
}

py::array sum_chunk(py::handle data, const std::string& name, py::handle message) {
  Source source = source_of(data, nullptr);
  return with_reduction(name, [&](auto reduction) {
    std::vector<Transform> transforms;
    Message::read(vector_of(message), transforms, reduction);
    return without_gil(kInfinity, [&] {
      for (const Transform& transform : transforms) source = source.transformed(transform);
      return Message::write(source.sum(reduction));
    });
  });
}

py::array merge_sums(const std::string& name, py::handle left, py::handle right) {
  return with_reduction(name, [&](auto reduction) {
    typename decltype(reduction)::Result total, more;
    Message::read(vector_of(left), total);
    Message::read(vector_of(right), more);
    without_gil(static_cast<double>(py::len(left)), [&] { total.merge(more); });
    return Message::write(total);
  });
}

}  // namespace

HeldData::HeldData(py::handle data) : data_(data), source(source_of(data, &rows_read_)) {}

double HeldData::passes() const {
  if (!source.is_local()) return FIELD(data_, rounds).cast<double>();
  return static_cast<double>(rows_read_) / static_cast<double>(source.shape().rows);
}

void bind_sources(py::module_& module) {
  module.def("sum_chunk", &sum_chunk);
  module.def("merge_sums", &merge_sums);
  module.def("has_duplicates",
             [](py::handle compressed) { return sparse_view_of(compressed).has_duplicates(); });
}

}  // namespace vorofit::bindings
