#include "vorofit/curvature/class_model.hpp"

#include <optional>

#include "vorofit/reductions/gram.hpp"
#include "vorofit/routes.hpp"

namespace vorofit {

namespace {

class ClassModel final : public CurvatureModel {
 public:
  explicit ClassModel(std::vector<std::optional<Cholesky>> factors)
      : factors_(std::move(factors)) {}

  void solve(Table& gradient) const override {
    const Index classes = gradient.cols();
    const Index parts = std::min(
        classes, count_stripes(static_cast<double>(gradient.size() * gradient.rows()) / 2));
    parallel_for(parts, [&](Index part) {
      for (Range own = split(classes, part, parts); own.size() > 0; ++own.begin) {
        const Cholesky& factor = *factors_[own.begin];
        factor.solve(gradient.col(own.begin).head(factor.size()));
      }
    });
    remove_common_shift(gradient);
  }

 private:
  std::vector<std::optional<Cholesky>> factors_;
};

}  // namespace

Model class_model(const Problem& problem, const Point& point, double sample_rows) {
  note(Route::per_class_model);
  const Index count = problem.lines, width = problem.width();
  const Predictor predictor = problem.predictor(point);
  const Table floors = least_curvatures(problem, point);
  const bool came_along = point.order == Order::class_blocks;
  std::vector<HessianRows> samples;
  Table summed;
  if (sample_rows > 0) {
    samples = HessianRows::drawn(problem, point, sample_rows, count);
  } else if (!came_along) {
    summed = problem.source.sum(Gram{predictor, {Weighting::classes, 0, count}}).grams;
  }
  const Table& grams = came_along ? point.blocks : summed;
  std::vector<std::optional<Cholesky>> factors(count);
  parallel_for(count, [&](Index k) {
    const Weighting own{Weighting::classes, k, 1};
    Hessian hessian(problem, samples.empty() ? HessianRows::of(problem) : samples[k], point, own,
                    samples.empty() ? Table(grams.middleCols(k * width, width))
                                    : samples[k].source.sum(Gram{predictor, own}).grams);
    hessian.raise_diagonal(floors.col(k));
    factors[k] = FactoredHessian(std::move(hessian), problem.source.is_local()).factor;
  });
  return std::make_unique<ClassModel>(std::move(factors));
}

}  // namespace vorofit
