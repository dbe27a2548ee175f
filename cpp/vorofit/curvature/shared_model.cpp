#include "vorofit/curvature/shared_model.hpp"

#include <cmath>
#include <map>

#include "vorofit/curvature/centred_diagonal.hpp"
#include "vorofit/matrix/kernels.hpp"
#include "vorofit/reductions/gram.hpp"
#include "vorofit/routes.hpp"

namespace vorofit {

namespace {

// A class's part of the scatter is rounded to a power of this, so that a few factors serve all.
constexpr double kShareStep = 4, kLeastShare = 1e-3;

class SharedModel final : public CurvatureModel {
 public:
  SharedModel(const Problem& problem, const Point& point, const Table& gram, const Table& sums) {
    const Penalty& penalty = problem.penalty;
    const Index last = problem.width() - 1;
    const auto freedoms = static_cast<double>(problem.lines - 1);
    const Table floors = least_curvatures(problem, point);
    const Vector totals = problem.factor * sums.row(last).transpose();
    const auto intercept_inverses = [&](const Vector& curvatures) -> Vector {
      return penalty.has_intercept *
             (curvatures.array() + penalty.ridge[last]).unaryExpr(&inverse_or_zero);
    };
    means_ = problem.factor * sums * intercept_inverses(totals).asDiagonal();
    means_.row(last).setZero();
    inverses_ =
        intercept_inverses(((1 + 1 / freedoms) * totals).cwiseMax(floors.row(last).transpose()));

    Table scatter =
        gram.topLeftCorner(last, last) -
        multiply_tables(means_.topRows(last), sums.topRows(last).transpose()) / freedoms;
    scatter.diagonal() =
        scatter.diagonal().cwiseMax(Cholesky::kLeastPivot * gram.diagonal().head(last));
    const Vector least = largest_in_rows(floors).head(last);
    std::map<long, Indices> by_power;
    for (Index k = 0; k < problem.lines; ++k) {
      const double share = std::max(kLeastShare, totals[k] / totals.mean());
      by_power[std::lround(std::log(share) / std::log(kShareStep))].push_back(k);
    }
    for (auto& [power, classes] : by_power) {
      Table matrix = problem.factor * std::pow(kShareStep, power) * scatter;
      matrix.diagonal() = (matrix.diagonal() + penalty.ridge.head(last)).cwiseMax(least);
      groups_.push_back({std::move(classes), Cholesky::with_jitter(matrix)});
    }
  }

  void solve(Table& gradient) const override {
    solve_centred(means_, gradient, [&] {
      for (const auto& [classes, factor] : groups_) {
        auto slopes = gradient(Eigen::seqN(0, factor.size()), classes);
        slopes = factor.solved(slopes);
      }
      gradient.bottomRows(1).array() *= inverses_.transpose().array();
    });
    remove_common_shift(gradient);
  }

 private:
  struct Group {
    Indices classes;
    Cholesky factor;
  };

  Table means_;
  Vector inverses_;  // of the intercepts' curvatures
  std::vector<Group> groups_;
};

}  // namespace

Model shared_model(const Problem& problem, const Point& point, double sample_rows) {
  note(Route::shared_model);
  if (point.order == Order::shared_block)
    return std::make_unique<SharedModel>(problem, point, point.blocks, point.class_sums);
  const Source source =
      sample_rows > 0 ? HessianRows::drawn(problem, point, sample_rows)[0].source : problem.source;
  const Gram::Result sums = source.sum(Gram{problem.predictor(point)});
  return std::make_unique<SharedModel>(problem, point, sums.grams, sums.class_sums);
}

}  // namespace vorofit
