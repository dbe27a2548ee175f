#include "vorofit/curvature/low_rank_model.hpp"

#include <optional>

#include "vorofit/curvature/centred_diagonal.hpp"
#include "vorofit/matrix/kernels.hpp"
#include "vorofit/reductions/hessian_product.hpp"
#include "vorofit/routes.hpp"

namespace vorofit {

namespace {

constexpr Index kSampleStep = 4, kLeastRowsToSample = 512;
constexpr double kLeastDiagonalShare = 1e-3;  // of a column's curvature, left outside the factors

class LowRankModel final : public CurvatureModel {
 public:
  LowRankModel(const Problem& problem, const Point& point, CentredDiagonal diagonal)
      : means_(diagonal.means) {
    const Index last = problem.width() - 1;
    const Vector scales = diagonal.inverses(problem.penalty);
    const auto multiply = [&](const Problem& on, Table& directions) {
      directions.row(last) = -means_.transpose().lazyProduct(directions);
      Table products =
          on.factor * on.source.sum(HessianProduct{on.predictor(point), directions}).products;
      products -= means_.lazyProduct(products.row(last).eval());
      products.row(last).setZero();
      return products;
    };
    // One step of the power method turns V towards the factors; a sample of rows does for that.
    Table directions =
        scales.cwiseSqrt().asDiagonal() *
        (hashed_vector((last + 1) * kLowRank).array() - 0.1).matrix().reshaped(last + 1, kLowRank);
    const bool may_sample = problem.source.is_local() && problem.shape().rows >= kLeastRowsToSample;
    directions = scales.asDiagonal() *
                 multiply(may_sample ? problem.on_sample(kSampleStep) : problem, directions);
    const Table products = multiply(problem, directions);

    // With V'Y = R'R, the approximation is L L' for L = Y R^-1.
    Table inner = inner_products(products, directions);
    inner.diagonal() *= 1 + Cholesky::kLeastPivot;
    const Table loadings = multiply_tables(products, Cholesky::with_jitter(inner).inverse_root());

    diagonal.spreads = (diagonal.spreads - loadings.rowwise().squaredNorm())
                           .cwiseMax(kLeastDiagonalShare * diagonal.spreads.cwiseMin(1e300));
    inverses_ = diagonal.inverses(problem.penalty);
    scaled_loadings_ = inverses_.asDiagonal() * loadings;
    core_ = Cholesky::with_jitter(inner_products(loadings, scaled_loadings_) +
                                  Table::Identity(kLowRank, kLowRank));
  }

  // Woodbury: (D + L L')^-1 = D^-1 - D^-1 L (I + L'D^-1 L)^-1 L'D^-1
  void solve(Table& gradient) const override {
    solve_centred(means_, gradient, [&] {
      Table shares = inner_products(scaled_loadings_, gradient);
      for (Index k = 0; k < shares.cols(); ++k) core_->solve(shares.col(k));
      gradient = inverses_.asDiagonal() * gradient - multiply_tables(scaled_loadings_, shares);
    });
    remove_common_shift(gradient);
  }

 private:
  Table means_, scaled_loadings_;
  Vector inverses_;
  std::optional<Cholesky> core_;
};

}  // namespace

Model low_rank_model(const Problem& problem, const Point& point) {
  note(Route::low_rank_model);
  Moments::Result moments = problem.moments(point);
  const auto freedoms = static_cast<double>(std::max<Index>(problem.lines - 1, 1));
  for (Table* table : {&moments.sums, &moments.squares})
    *table = (table->rowwise().sum() / freedoms).eval();
  return std::make_unique<LowRankModel>(problem, point,
                                        CentredDiagonal(problem, std::move(moments)));
}

}  // namespace vorofit
