#include "vorofit/objective/curvature.hpp"

#include <optional>

#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/objective/diagonal_models.hpp"

namespace vorofit {
namespace {

constexpr double kNearSingularPivot = 1e-10;

// One factorisation for all classes, or one each.
class BlockModel final : public CurvatureModel {
 public:
  BlockModel(const Objective& objective, std::vector<Table> grams, const Table& floors)
      : factors_(grams.size()) {
    parallel_for(size_of(grams), [&](Index k) {
      Table gram = std::move(grams[k]);
      const Vector floor =
          size_of(grams) == floors.cols() ? Vector(floors.col(k)) : floors.rowwise().maxCoeff();
      gram.diagonal() += objective.penalty.squared;
      if (raise_diagonal(gram, floor)) is_damped = true;
      if (!objective.penalty.has_intercept) gram.rightCols(1).setZero();
      factors_[k] = Cholesky::of_semidefinite([&] { return gram; });
    });
    for (const auto& factor : factors_)
      may_mislead |= factor->smallest_pivot() < kNearSingularPivot;
  }

  void solve(Table& gradient, const Table&) const override {
    const Index classes = gradient.cols();
    const Index parts = std::min(
        classes, count_stripes(static_cast<double>(gradient.size() * gradient.rows()) / 2));
    parallel_for(parts, [&](Index part) {
      for (Range own = split(classes, part, parts); own.size() > 0; ++own.begin) {
        factors_[own.begin % size_of(factors_)]->solve(gradient.col(own.begin));
      }
    });
    remove_common_shift(gradient);
  }

 private:
  std::vector<std::optional<Cholesky>> factors_;
};

class SoftmaxModel final : public CurvatureModel {
 public:
  SoftmaxModel(const Objective& objective, Table grams, const Table& floors) {
    const Hessian hessian(objective, std::move(grams));
    const Index rows = objective.width() - !objective.penalty.has_intercept;
    entries_ = hessian.free_entries();
    factor_ = Cholesky::of_semidefinite([&] {
      // The ridge is paid after the common shift is removed: its matrix is ridge * (I - 11' / K).
      Table matrix = hessian.restricted(entries_);
      for (Index column = 0; column < matrix.cols(); ++column) {
        const double share =
            objective.penalty.squared[column % rows] / static_cast<double>(objective.classes);
        for (Index row = column % rows; row <= column; row += rows) matrix(row, column) -= share;
      }
      is_damped = raise_diagonal(matrix, floors.reshaped()(entries_));
      return matrix;
    });
    may_mislead = factor_->smallest_pivot() < kNearSingularPivot;
  }

  void solve(Table& gradient, const Table&) const override {
    Vector kept = gradient.reshaped()(entries_);
    factor_->solve(kept);
    gradient.setZero();
    gradient.reshaped()(entries_) = kept;
    remove_common_shift(gradient);
  }

 private:
  Indices entries_;
  std::optional<Cholesky> factor_;
};

Sum gram_of(const Objective& objective, Level level) {
  return level == Level::full        ? objective.full_gram()
         : level == Level::per_class ? Sum::class_grams
                                     : Sum::shared_gram;
}

}  // namespace

std::unique_ptr<CurvatureModel> build_model(const Objective& objective, const Point& point,
                                            Level level, double sample_rows) {
  if (level == Level::diagonal) return build_diagonal_model(objective, point);
  if (level == Level::low_rank) return build_low_rank_model(objective, point);
  const Sum sum = gram_of(objective, level);
  std::vector<Table> grams = objective.curvature(point, sum, sample_rows);
  const bool shows_outliers = objective.shows_outliers(grams);
  const Table floors = objective.least_curvatures(point);
  std::unique_ptr<CurvatureModel> model;
  if (sum == Sum::pair_grams) {
    model = std::make_unique<SoftmaxModel>(objective, std::move(grams[0]), floors);
  } else {
    model = std::make_unique<BlockModel>(objective, std::move(grams), floors);
  }
  model->may_mislead |= shows_outliers;
  return model;
}

ModelCost model_cost(const Objective& objective, Level level, double sample_rows) {
  const auto width = static_cast<double>(objective.width()),
             classes = static_cast<double>(objective.classes);
  if (level == Level::diagonal) return {2 * objective.pass_cycles(), width * classes, 0};
  if (level == Level::low_rank) {
    const Shape& shape = objective.source.shape();
    const double products = 1.25 * static_cast<double>(shape.rows) *
                            shape.product_cycles_per_row(kLowRank + objective.classes);
    const double factors = width * kLowRank;
    return {2 * objective.pass_cycles() + products + 20 * factors, factors * (2 + classes) / 8,
            48 * factors};
  }
  const Sum sum = gram_of(objective, level);
  const double blocks = sum == Sum::class_grams ? classes : 1;
  const Index size = objective.width() * (sum == Sum::pair_grams ? objective.classes - 1 : 1);
  const auto entries = static_cast<double>(size * size);
  const double summing =
      sample_rows > 0
          ? objective.gram_cycles(sum, sample_rows) + 2.5 * objective.pass_cycles()
          : objective.gram_cycles(sum, static_cast<double>(objective.source.shape().rows)) +
                objective.source.latency_cycles();
  return {(level == Level::full && objective.is_latency_bound() ? 0 : summing) +
              blocks * Cholesky::cycles(size),
          entries * (sum == Sum::pair_grams ? 1 : classes) / 3,
          8 * entries * (sum == Sum::pair_grams ? 1.7 : blocks + 1.5)};
}

Hessian::Hessian(const Objective& objective, Table grams) : objective_(objective) {
  if (objective.classes == 1) {
    within_ = std::move(grams);
    return;
  }
  // p_k (1 - p_k) is the sum of p_k p_l over the other classes.
  const Index width = objective.width();
  between_ = std::move(grams);
  within_ = Table::Zero(width, width * objective.classes);
  for (Index k = 1, pair = 0; k < objective.classes; ++k) {
    for (Index l = 0; l < k; ++l, ++pair) {
      for (const Index end : {k, l})
        within_.middleCols(end * width, width) += between_.middleCols(pair * width, width);
    }
  }
}

Table Hessian::restricted(const Indices& entries) const {
  const Index width = objective_.width(), size = size_of(entries);
  Indices rows(size), starts(objective_.classes + 1, 0);  // class k has entries starts[k] onwards
  for (Index at = 0; at < size; ++at) {
    rows[at] = entries[at] % width;
    ++starts[entries[at] / width + 1];
  }
  for (Index k = 0; k < objective_.classes; ++k) starts[k + 1] += starts[k];
  Table matrix(size, size);
  for (Index k = 0; k < objective_.classes; ++k) {
    for (Index column = starts[k]; column < starts[k + 1]; ++column) {
      const Index j = rows[column];
      double* line = &matrix(0, column);
      for (Index l = 0; l < k; ++l) {
        const double* block = &between_(0, (k * (k - 1) / 2 + l) * width);
        for (Index at = starts[l]; at < starts[l + 1]; ++at) {
          line[at] = -block[std::min(rows[at], j) + std::max(rows[at], j) * width];
        }
      }
      for (Index at = starts[k]; at <= column; ++at) line[at] = within_(rows[at], k * width + j);
      line[column] += objective_.penalty.squared[j];
    }
    poll_interrupt();
  }
  return matrix;
}

Table Hessian::diagonal() const {
  const Index width = objective_.width();
  return Table::NullaryExpr(width, objective_.classes,
                            [&](Index j, Index k) { return within_(j, k * width + j); });
}

Indices Hessian::free_entries() const {
  const Index width = objective_.width();
  Index reference = -1;
  if (objective_.classes > 1) diagonal().row(width - 1).maxCoeff(&reference);
  Indices entries;
  for (Index k = 0; k < objective_.classes; ++k) {
    for (Index j = 0; j < width - !objective_.penalty.has_intercept && k != reference; ++j)
      entries.push_back(j + k * width);
  }
  return entries;
}

}  // namespace vorofit
