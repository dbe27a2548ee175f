#pragma once

#include "vorofit/matrix/panel.hpp"

namespace vorofit {

// For a row with scores s:
//   squared   (s - y)^2 / 2, for each target
//   logistic  log(1 + exp(s)) - y s, with y in {0, 1}
//   softmax   log(sum of exp(s_k)) - s_y, with y in 0..K-1
enum class Loss { squared, logistic, softmax };

// The largest second derivative along a unit direction of the scores.
constexpr double curvature_bound(Loss loss) {
  return loss == Loss::squared ? 1 : loss == Loss::logistic ? 0.25 : 0.5;
}

// The lines of one block of rows, a line a class.
struct LossLines {
  Index length;                 // whole registers
  Lines targets;                // one line of labels, or a line a target
  const double* weights;        // 0 in the padding
  MutableLines scores;          // become weight * first derivative
  MutableLines curvatures;      // weight * second derivative; for the squared loss, the weights
  MutableLines probabilities;   // softmax only; the mixed derivative is -p_k p_l
  bool keeps_curvature = true;  // if not, those two are scratch, and softmax is faster
};

// Adds the weighted losses to totals[k] (softmax: to totals[0]), lane by lane. A label out of range
// or a score that is not finite makes them NaN.
void apply_loss(Loss loss, const LossLines& lines, MutableLines totals);

// In place of apply_loss, for curvature alone: adds softening / (1 + margin^2) to the probability
// of each class that loses by `margin`.
void soften(Loss loss, const LossLines& lines, double softening);

// For softmax: out = weight * (diag(p) - p p') changes. Leaves the changes less their mean under p.
void apply_curvature(const LossLines& lines, MutableLines changes, MutableLines out);

// The mean curvature over the directions that change the probabilities: K - 1 of them for softmax.
// It takes the place of the first line of curvatures.
const double* shared_curvature(const LossLines& lines);

}  // namespace vorofit
