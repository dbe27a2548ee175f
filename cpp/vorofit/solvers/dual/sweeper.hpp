#pragma once

#include "vorofit/problem/problem.hpp"
#include "vorofit/solvers/dual/free_columns.hpp"
#include "vorofit/solvers/dual/products.hpp"

namespace vorofit {

// A row as its last visit found it.
struct DualRow {
  Index row;
  std::int32_t label;
  float weight;
  float others = 0;      // 1 - the label's q
  float square = 0;      // |x|^2 in the products' units
  float curvature = 0;   // 1 - p . min(p, q), which is large too while they disagree
  float divergence = 0;  // about KL(q || p)
  float loss = 0;
};

// Keeps each row's probabilities q, with 0 in the place of its label's: that is often so near 1
// that float32 would lose its changes. A visit moves them towards the p of the row's scores, and
// adds x w (old q - new q)' to the weights.
class Sweeper {
 public:
  // Starts with q at the labels.
  Sweeper(const Problem& problem, DualProducts& products);

  // Visits these positions among `rows`. None may come twice in one block.
  void sweep(const Indices& order);
  // These leave the weights alone.
  void follow_scores();  // sets q to p
  void draw_towards_labels(float kept);
  void sum_again();  // the products' sums, and those of the free columns

  View proposal() const {
    return {probabilities_.data(),
            Element::float32,
            size_of(rows),
            classes_,
            products_.padded_classes,
            1};
  }

  std::vector<DualRow> rows;
  const FreeColumns free;
  // A row a class, and a column for each free one.
  Eigen::ArrayXXf free_weights;
  Eigen::ArrayXXf free_sums;   // of its values times w (labels - q)
  Eigen::ArrayXXf free_steps;  // the square of its scale

 private:
  // What a row's step would add to the dual objective's curvature if it were alone in its block.
  struct Curvatures {
    float of_entropy = 0, of_weights = 0;
  };

  enum class Mode { stepping, following, summing };
  void run(const Indices& order, Mode mode);
  void run_over_all(Mode mode);
  void move_free_weights(Range classes);
  void step_row(Index at, Index position, float* scratch);
  void state_residuals(Index at, const DualRow& row, const float* q);
  // Sets q to next(k), a register at a time, and the block's changes to exactly w (old q - q).
  template <class Next>
  void replace_probabilities(Index at, DualRow& row, float* q, const Next& next);
  // After a block's changes went into the weights: true if they overshot, and now hold a
  // correction.
  bool shortens_block();
  float* probabilities(Index position) {
    return &probabilities_[position * products_.padded_classes];
  }

  DualProducts& products_;
  const Index classes_;
  std::atomic<Index>* const tally_;
  Floats probabilities_;
  Floats free_squares_;  // of the last turn's moves, in the units of the weights
  std::vector<Curvatures> curvatures_;
  Turn turn_;
  const Index* moved_positions_ = nullptr;
  float damping_ = 1;  // how much stiffer a row is among the others of a block than alone
  Mode mode_ = Mode::stepping;
};

}  // namespace vorofit
