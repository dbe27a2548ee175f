#include "vorofit/curvature/block_model.hpp"

#include <optional>

#include "vorofit/reductions/gram.hpp"
#include "vorofit/routes.hpp"

namespace vorofit {

namespace {

class BlockModel final : public CurvatureModel {
 public:
  explicit BlockModel(std::vector<std::optional<Cholesky>> factors)
      : factors_(std::move(factors)) {}

  void solve(Table& gradient) const override {
    const Index classes = gradient.cols();
    const Index parts = std::min(
        classes, count_stripes(static_cast<double>(gradient.size() * gradient.rows()) / 2));
    parallel_for(parts, [&](Index part) {
      for (Range own = split(classes, part, parts); own.size() > 0; ++own.begin) {
        const Cholesky& factor = *factors_[own.begin % size_of(factors_)];
        factor.solve(gradient.col(own.begin).head(factor.size()));
      }
    });
    remove_common_shift(gradient);
  }

 private:
  std::vector<std::optional<Cholesky>> factors_;
};

}  // namespace

Model block_model(const Problem& problem, const Point& point, bool is_shared, double sample_rows) {
  note(is_shared ? Route::shared_model : Route::per_class_model);
  const Index count = is_shared ? 1 : problem.lines, width = problem.width();
  const Weighting::Kind kind = is_shared ? Weighting::shared : Weighting::classes;
  const Predictor predictor = problem.predictor(point);
  Table floors = least_curvatures(problem, point), grams;
  if (is_shared) floors = floors.rowwise().maxCoeff().eval();
  std::vector<HessianRows> samples;
  if (sample_rows > 0) {
    samples = HessianRows::drawn(problem, point, sample_rows, count);
  } else {
    grams = problem.source.sum(Gram{predictor, {kind, 0, count}}).grams;
  }
  std::vector<std::optional<Cholesky>> factors(count);
  parallel_for(count, [&](Index k) {
    const Weighting own{kind, k, 1};
    Hessian hessian(problem, samples.empty() ? HessianRows::of(problem) : samples[k], point, own,
                    samples.empty() ? Table(grams.middleCols(k * width, width))
                                    : samples[k].source.sum(Gram{predictor, own}).grams);
    hessian.raise_diagonal(floors.col(k));
    factors[k] = FactoredHessian(std::move(hessian), problem.source.is_local()).factor;
  });
  return std::make_unique<BlockModel>(std::move(factors));
}

}  // namespace vorofit
