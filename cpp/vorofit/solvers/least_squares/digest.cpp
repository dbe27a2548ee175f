#include "vorofit/solvers/least_squares/digest.hpp"

#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/matrix/kernels.hpp"
#include "vorofit/problem/expansion.hpp"
#include "vorofit/routes.hpp"

namespace vorofit {
namespace {

// An iterative fit takes some passes to start, and a few more for each step along a path.
constexpr double kFirstPasses = 20, kPassesPerFit = 3;
constexpr Index kLeastRowsPerColumn = 2;  // with fewer, a fold's own rows are about as few
constexpr double kCyclesPerCubeInFold = 0.2;
constexpr Index kMostColumns = 6000;  // beyond the rows' own size, a digest would take gigabytes
constexpr double kConstantShare =
    1e-14;  // of a column's norm, that centring may leave of a constant

class DigestTerms final : public Terms {
 public:
  DigestTerms(Basis basis, Table terms, Table targets)
      : Terms(std::move(basis), 0, Root::kError),
        terms_(std::move(terms)),
        targets_(std::move(targets)),
        gram_{inner_products(terms_, terms_),
              {targets_.colwise().squaredNorm() / 2, -inner_products(terms_, targets_)}} {}

  Gram::Result gram() const override { return gram_; }
  HessianProduct::Result multiply(const Table& directions) const override {
    auto [crossed, inner] = Cholesky::Products::of(terms_, directions);
    return {std::move(crossed), std::move(inner)};
  }
  PreciseGradient::Result gradient(const PreciseTable& theta) const override {
    Table centred = theta.high;
    centred.bottomRows(1) -= chosen.target_centres.transpose();
    const Table residuals = multiply_tables(terms_, centred + theta.low) - targets_;
    return {residuals.colwise().squaredNorm() / 2, PreciseTable(inner_products(terms_, residuals))};
  }

 private:
  const Table terms_, targets_;  // the ones are the last of the terms
  const Gram::Result gram_;
};

}  // namespace

Digest::Digest(Basis chosen, Root::Result root) : chosen_(std::move(chosen)) {
  note(Route::digested_least_squares);
  root.compress();
  root_ = std::move(root.rows);
  ones_ = root_.cols() - chosen_.target_centres.size() - 1;
}

Digest Digest::of(const Source& source, const LeastSquaresObjective& objective) {
  Basis chosen = choose_basis(source, objective);
  Root::Result root = source.sum(Root{chosen.basis, chosen.target_centres});
  return {std::move(chosen), std::move(root)};
}

bool Digest::pays(const Source& source, const LeastSquaresObjective& objective, Index folds,
                  Index fits) {
  const Shape& shape = source.shape();
  const Index size = objective.terms(shape.columns) + objective.targets;
  if (objective.degree > 1 && !source.is_local()) return true;
  if (size * kLeastRowsPerColumn > shape.rows && (source.is_local() || size >= shape.rows))
    return false;
  const bool is_direct = !iterates(source, objective);
  if (size > kMostColumns && !is_direct) return false;
  const auto rows = static_cast<double>(shape.rows), width = static_cast<double>(size),
             count = static_cast<double>(folds * fits);
  const double gram = rows * shape.gram_cycles_per_row(),
               pass = rows * shape.product_cycles_per_row(1) + source.latency_cycles(),
               of_fit =
                   objective.is_smooth() ? Cholesky::cycles(size) : kPassesPerFit * width * width,
               digesting =
                   gram + kCyclesPerCubeInFold * static_cast<double>(folds) * width * width * width;
  if (is_direct) return thresholds.digest_price <= 1;
  const double passes =
      objective.is_smooth() ? kFirstPasses * count : kFirstPasses + kPassesPerFit * count;
  return thresholds.digest_price * (digesting + count * of_fit) <
         passes * pass * static_cast<double>(objective.targets);
}

Digest::Columns Digest::columns(bool centres) const {
  Columns own{Table(root_.rows(), root_.cols() - 1), Vector::Zero(root_.cols() - 1)};
  own.table << root_.leftCols(ones_), root_.rightCols(chosen_.target_centres.size());
  const auto ones = root_.col(ones_);
  for (Index j = 0; j < own.table.cols() && centres; ++j) {
    auto column = own.table.col(j);
    const double norm = column.norm();
    own.means[j] = ones.dot(column) * inverse_or_zero(ones.squaredNorm());
    column -= own.means[j] * ones;
    if (column.norm() <= kConstantShare * norm) column.setZero();
  }
  return own;
}

TargetSums::Result Digest::target_sums() const {
  const Index targets = chosen_.target_centres.size();
  const Columns centred = columns(true);
  return {root_.col(ones_).squaredNorm(), chosen_.target_centres + centred.means.tail(targets),
          centred.table.rightCols(targets).colwise().squaredNorm()};
}

Vector Digest::deviations() const {
  const Table monomials = Expansion(chosen_.usual_sizes.size(), chosen_.basis)
                              .centred_monomials(columns(true).table.leftCols(ones_));
  const Vector deviations = monomials.colwise().stableNorm() / root_.col(ones_).norm();
  return (deviations.array() > 0).select(deviations, 1);
}

LeastSquaresObjective Digest::settled(LeastSquaresObjective objective) const {
  if (std::exchange(objective.is_per_weight, false))
    objective.ridge *= root_.col(ones_).squaredNorm();
  if (objective.standardizes && objective.deviations.size() == 0)
    objective.deviations = deviations();
  return objective;
}

Table Digest::padded(const Table& theta) const {
  Table whole = Table::Zero(ones_ + 1, theta.cols());
  whole.topRows(theta.rows() - 1) = theta.topRows(theta.rows() - 1);
  whole.bottomRows(1) = theta.bottomRows(1);
  return whole;
}

Vector Digest::errors(const Table& theta) const {
  Table whole(root_.cols(), theta.cols());
  whole << padded(theta), -Table::Identity(theta.cols(), theta.cols());
  whole.row(ones_) -= chosen_.target_centres.transpose();
  return multiply_tables(root_, whole).colwise().squaredNorm();
}

double Digest::reach(const Table& changes) const {
  Table whole = Table::Zero(root_.cols(), changes.cols());
  whole.topRows(ones_ + 1) = padded(changes);
  return multiply_tables(root_, whole).norm();
}

// The terms go by degree, so a lower one has the first of them. Degree 0 has those of 1, as zeros.
std::unique_ptr<Terms> Digest::terms(const LeastSquaresObjective& objective) const {
  const Index variables = chosen_.usual_sizes.size(), count = objective.terms(variables);
  Basis lower = chosen_;
  lower.basis.degree = std::max<Index>(objective.degree, 1);
  lower.basis.shift.conservativeResize(variables * lower.basis.degree);
  lower.basis.scale.conservativeResize(variables * lower.basis.degree);
  Table table = Table::Zero(root_.rows(), std::max(count, variables) + 1);
  table.leftCols(count) = root_.leftCols(count);
  table.rightCols(1) = root_.col(ones_);
  return std::make_unique<DigestTerms>(std::move(lower), std::move(table),
                                       root_.rightCols(objective.targets));
}

}  // namespace vorofit
