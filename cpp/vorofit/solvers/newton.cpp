#include "vorofit/solvers/newton.hpp"

#include "vorofit/curvature/ladder.hpp"
#include "vorofit/matrix/conjugate_gradients.hpp"
#include "vorofit/routes.hpp"
#include "vorofit/solvers/line_search.hpp"

namespace vorofit {

using namespace tuning;

Gaps Newton::plan(const Gaps&) {
  const Indices entries =
      most_entries(problem_, point_, std::max(kBlockPasses * problem_.pass_cycles(), kBlockCycles));
  exact_.reset();
  // Whether the step is to be Newton's to its last digits.
  const bool is_full = distance_ < kFullStepGap && softening_.value() == 0;
  if (size_of(entries) == problem_.penalty.rows() * problem_.lines) {
    note(Route::exact_newton);
    Hessian hessian(problem_, HessianRows::of(problem_), point_, entries, softening_.value());
    Cholesky factor = hessian.resolved_factor();
    direction_ = -exact_.emplace(std::move(hessian), std::move(factor)).solve(point_.gradient);
  } else {
    direction_ = truncated_step(entries, is_full ? kSolvedResidual : forcing_term(distance_));
  }
  slope_ = point_.gradient.cwiseProduct(direction_).sum();
  distance_ = std::abs(slope_) / 2 / point_.value;
  return {distance_, distance_ + (exact_ || is_full ? 0 : forecast_(point_))};
}

Hint Newton::hint() const { return exact_ ? Hint{&exact_->hessian, &exact_->factor} : Hint{}; }

Table Newton::truncated_step(const Indices& exact_entries, double forcing) const {
  note(Route::truncated_newton);
  const Index width = problem_.width(), lines = problem_.lines;
  const Model model = build_model(problem_, problem_, point_, Level::diagonal, 0, exact_entries);
  Predictor at = problem_.predictor(point_);
  at.softening = softening_.value();
  Index products = 0;
  const Vector step = conjugate_gradients(
      -point_.gradient.reshaped(),
      [&](const Vector& direction) -> Vector {
        return problem_.hessian_times(at, direction.reshaped(width, lines)).reshaped();
      },
      [&](const Vector& residual) -> Vector {
        Table solved = residual.reshaped(width, lines);
        model->solve(solved);
        return solved.reshaped();
      },
      [&](const Vector&, double left) { return left <= forcing || ++products >= kMostProducts; });
  return step.reshaped(width, lines);
}

bool Newton::step() {
  iterations_ += kIterationsPerModel;
  std::optional<Step> step =
      search_line(problem_, point_, direction_, slope_, problem_.usual_order());
  const bool could_soften = softening_.can_rise();
  // A slope without curvature gives no step at all.
  softening_.learn(problem_, point_, step ? step->length : 0,
                   step ? point_.value - step->point.value : 0);
  if (!step) return could_soften;
  return move_to(std::move(step->point), -slope_) < kIdleThoroughSteps;
}

}  // namespace vorofit
