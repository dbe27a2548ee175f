#pragma once

#include "vorofit/solvers/dual/state.hpp"
#include "vorofit/solvers/solver.hpp"

namespace vorofit {

// Dual coordinate ascent (Shalev-Shwartz and Zhang, 2013) on blocks of rows, in float32, for
// softmax with a ridge. A row converges slowly if its load, the stiffness C w |x|^2 times its
// curvature, is large. Such rows get more visits. Where the mean load is large, a second ridge
// lowers it, and the centre of that ridge moves with momentum, as in Catalyst (Lin, Mairal and
// Harchaoui, 2015).
class DualAscent final : public Solver {
 public:
  // Starts from `state` if there is one, or else from the point if that has a gradient. The point
  // is left without one, unless columns are stiff: float32 cannot balance those, so Q is no proof.
  DualAscent(const Problem& problem, Point& point, std::shared_ptr<DualState>& state);

  Gaps plan(const Gaps& goal) override;
  bool step() override;
  Hint hint() const override;
  const char* name() const override { return "dual-ascent"; }
  bool has_tight_guess() const override { return true; }
  void update_point() override;
  double gap() const { return gap_; }

 private:
  void recentre();
  Floats visits() const;
  Indices order_of(Floats visits);
  bool is_on_course() const;

  DualState& state_;
  const bool proposes_;
  const double affordable_passes_;
  DualState::Estimates estimates_;
  Floats phases_;  // of each row's visits
  Index draws_ = 0, momentum_steps_ = 0;
  struct Progress {
    double passes, least_gap, curvature;
  };
  std::vector<Progress> history_;  // after each epoch
  double gap_ = kInfinity;
  double looseness_;  // of the bound, over the gap
  bool is_point_current_ = false;
};

}  // namespace vorofit
