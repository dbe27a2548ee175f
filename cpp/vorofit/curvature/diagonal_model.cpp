#include "vorofit/curvature/diagonal_model.hpp"

#include "vorofit/routes.hpp"

namespace vorofit {

namespace {

class DiagonalModel final : public CurvatureModel {
 public:
  DiagonalModel(const Penalty& penalty, CentredDiagonal diagonal)
      : inverses_(diagonal.inverses(penalty)), means_(std::move(diagonal.means)) {}

  void solve(Table& gradient) const override {
    solve_centred(means_, gradient, [&] { gradient.array() *= inverses_.array(); });
    remove_common_shift(gradient);
  }

 private:
  Table inverses_, means_;
};

}  // namespace

Model diagonal_model(const Penalty& penalty, CentredDiagonal diagonal) {
  return std::make_unique<DiagonalModel>(penalty, std::move(diagonal));
}

Model diagonal_model(const Problem& problem, const Point& point) {
  note(Route::diagonal_model);
  CentredDiagonal diagonal(problem, problem.moments(point));
  diagonal.spreads =
      diagonal.spreads.cwiseMax(least_curvatures(problem, point).colwise() - problem.penalty.ridge);
  return diagonal_model(problem.penalty, std::move(diagonal));
}

}  // namespace vorofit
