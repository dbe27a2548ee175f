#include "vorofit/objective/diagonal_models.hpp"

#include <optional>

#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/matrix/kernels.hpp"

namespace vorofit {
namespace {

constexpr double kLeastCurvature = 1e-290;

double inverse_or_zero(double curvature) { return curvature > kLeastCurvature ? 1 / curvature : 0; }

// The Hessian's diagonal once the intercept is eliminated, which centres each column on its mean
// weighted by curvature. The last row is the intercept's own.
struct CentredDiagonal {
  Table means, spreads;  // without the penalty

  CentredDiagonal(const Penalty& penalty, Table sums, Table squares)
      : means(std::move(sums)), spreads(std::move(squares)) {
    const Index last = means.rows() - 1;
    for (Index k = 0; k < means.cols(); ++k) {
      const double total = means(last, k),
                   inverse = penalty.has_intercept * inverse_or_zero(total + penalty.squared[last]);
      auto spread = spreads.col(k).array();
      spread = (spread - means.col(k).array().square() * inverse).max(1e-12 * spread);
      means.col(k) *= inverse;
      means(last, k) = 0;
      spreads(last, k) = penalty.has_intercept ? total : kInfinity;
    }
  }

  Table inverses(const Penalty& penalty) const {
    return (spreads.colwise() + penalty.squared).unaryExpr(&inverse_or_zero);
  }
};

// Takes the gradient to the centred columns, lets `solve` make a step of it, and takes that back.
template <class Solve>
void solve_centred(const Table& means, Table& gradient, const Solve& solve) {
  const Index last = gradient.rows() - 1;
  for (Index k = 0; k < gradient.cols(); ++k)
    gradient.col(k) -= double{gradient(last, k)} * means.col(k % means.cols());
  solve();
  for (Index k = 0; k < gradient.cols(); ++k)
    gradient(last, k) -= means.col(k % means.cols()).dot(gradient.col(k));
}

class DiagonalModel final : public CurvatureModel {
 public:
  DiagonalModel(const Penalty& penalty, CentredDiagonal diagonal)
      : inverses_(diagonal.inverses(penalty)), means_(std::move(diagonal.means)) {}

  void solve(Table& gradient, const Table& free) const override {
    solve_centred(means_, gradient, [&] {
      gradient.array() *= inverses_.array();
      if (free.size() > 0) gradient.array() *= free.array();
    });
    if (free.size() == 0) return remove_common_shift(gradient);
    gradient.bottomRows(1).array() *= free.bottomRows(1).array();
  }

 private:
  Table inverses_, means_;
};

Table inner_products(const Table& left, const Table& right) {
  Table products = Table::Zero(right.cols(), left.cols());
  add_dots(columns_of(left), columns_of(right), left.rows(), columns_of(products));
  return products;
}

// Columns that share a few factors give the Hessian a few eigenvalues far above the rest, and
// L-BFGS takes hundreds of steps to learn them. With Y = H V for some directions V, Nystrom's
// approximation Y (V'Y)^-1 Y' holds those, and a diagonal D holds what remains.
class LowRankModel final : public CurvatureModel {
 public:
  LowRankModel(const Objective& objective, const Point& point, CentredDiagonal diagonal)
      : means_(diagonal.means) {
    const Index last = objective.width() - 1;
    const Vector scales = diagonal.inverses(objective.penalty);
    const auto multiply = [&](const Objective& on, Table& directions) {
      directions.row(last) = -means_.transpose().lazyProduct(directions);
      Table products = on.hessian_product(point, directions);
      products -= means_.lazyProduct(products.row(last).eval());
      products.row(last).setZero();
      return products;
    };
    // One step of the power method turns V towards the factors; a sample of rows does for that.
    Table directions =
        scales.cwiseSqrt().asDiagonal() *
        (hashed_vector((last + 1) * kLowRank).array() - 0.1).matrix().reshaped(last + 1, kLowRank);
    const bool may_sample = objective.source.is_local() && objective.source.shape().rows >= 512;
    directions =
        scales.asDiagonal() * multiply(may_sample ? objective.on_sample(4) : objective, directions);
    const Table products = multiply(objective, directions);

    // With V'Y = R'R, the approximation is L L' for L = Y R^-1.
    const Table inner = inner_products(directions, products);
    const Cholesky factor = Cholesky::of_semidefinite(
        [&] { return Table(inner + 1e-9 * Table(inner.diagonal().asDiagonal())); });
    Table inverse_root = Table::Identity(kLowRank, kLowRank);
    for (Index j = 0; j < kLowRank; ++j) factor.multiply_by_inverse_root(inverse_root.col(j));
    Table loadings = Table::Zero(last + 1, kLowRank);
    add_combinations(columns_of(inverse_root), columns_of(products), last + 1,
                     columns_of(loadings));

    diagonal.spreads = (diagonal.spreads - loadings.rowwise().squaredNorm())
                           .cwiseMax(1e-3 * diagonal.spreads.cwiseMin(1e300));
    inverses_ = diagonal.inverses(objective.penalty);
    scaled_loadings_ = inverses_.asDiagonal() * loadings;
    core_ = Cholesky::of_semidefinite([&] {
      return Table(inner_products(loadings, scaled_loadings_) +
                   Table::Identity(kLowRank, kLowRank));
    });
  }

  // Woodbury: (D + L L')^-1 = D^-1 - D^-1 L (I + L'D^-1 L)^-1 L'D^-1
  void solve(Table& gradient, const Table&) const override {
    solve_centred(means_, gradient, [&] {
      Table shares = -inner_products(gradient, scaled_loadings_);
      for (Index k = 0; k < shares.cols(); ++k) core_->solve(shares.col(k));
      gradient.array().colwise() *= inverses_.array();
      add_combinations(columns_of(shares), columns_of(scaled_loadings_), gradient.rows(),
                       columns_of(gradient));
    });
    remove_common_shift(gradient);
  }

 private:
  Table means_, scaled_loadings_;
  Vector inverses_;
  std::optional<Cholesky> core_;
};

}  // namespace

std::unique_ptr<CurvatureModel> build_diagonal_model(const Objective& objective,
                                                     const Point& point) {
  std::vector<Table> moments = objective.curvature(point, Sum::diagonal);
  CentredDiagonal diagonal(objective.penalty, std::move(moments[0]), std::move(moments[1]));
  diagonal.spreads = diagonal.spreads.cwiseMax(objective.least_curvatures(point).colwise() -
                                               objective.penalty.squared);
  return std::make_unique<DiagonalModel>(objective.penalty, std::move(diagonal));
}

std::unique_ptr<CurvatureModel> build_low_rank_model(const Objective& objective,
                                                     const Point& point) {
  const std::vector<Table> moments = objective.curvature(point, Sum::diagonal);
  const auto shared = [&](const Table& table) -> Table {
    return table.rowwise().sum() / static_cast<double>(std::max<Index>(objective.classes - 1, 1));
  };
  return std::make_unique<LowRankModel>(
      objective, point, CentredDiagonal(objective.penalty, shared(moments[0]), shared(moments[1])));
}

}  // namespace vorofit
