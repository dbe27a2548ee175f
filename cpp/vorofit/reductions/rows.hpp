// What every reduction works on: rows in this process's memory, and a model that scores them.
//
// A reduction is a sum over rows. It is a struct of named inputs with
//   Result                     whose size does not depend on the rows, with merge(other)
//   Result over(const Rows&)   the pass itself
//   kName, fields()            by which it and its Result reach another process
// In their comments X has a last column of ones, W holds the weights, P the probabilities and D the
// weighted second derivatives of the loss. Rows of weight 0 count in no sum.
#pragma once

#include <atomic>
#include <tuple>

#include "vorofit/losses/losses.hpp"
#include "vorofit/matrix/matrix.hpp"

namespace vorofit {

struct Sample {
  Indices rows;
  std::vector<double> boosts = {};  // 1 / the chance of each row, and a register more; or empty
};

// Absent targets are 0, and absent weights 1.
struct Rows {
  std::shared_ptr<const Matrix> matrix;
  View targets = {};
  View weights = {};
  Vector class_weights = {};                  // multiply the weights, by label
  std::shared_ptr<const Sample> sample = {};  // none: all rows of the matrix
  std::atomic<Index>* tally = nullptr;        // of the rows read
  View groups = {};                           // each row's cluster, numbered from 0

  Selection selection() const {
    return sample ? Selection{0, size_of(sample->rows), sample->rows.data()}
                  : Selection{0, matrix->shape.rows};
  }
  Index count() const { return selection().count; }
  const double* boosts() const {
    return sample && !sample->boosts.empty() ? sample->boosts.data() : nullptr;
  }
  bool is_weighted() const { return !weights.empty() || class_weights.size() > 0 || boosts(); }
  void count_pass() const {
    if (tally) *tally += count();
  }
};

// How the stored class numbers or targets are read.
struct Labels {
  Index positive = -1;  // if not negative: 1 for this class and 0 for the rest
  Indices absent = {};  // classes of no weight, in decreasing order; the others close ranks
  // If not negative: every line has this one of the targets, as (y - centre) * scale.
  Index target = -1;
  double centre = 0, scale = 1;

  auto fields() { return std::tie(positive, absent, target, centre, scale); }
};

struct Predictor {
  Loss loss = Loss::squared;
  Table theta;  // (columns + 1, lines): a line a class or target, with the intercepts last
  Labels labels = {};
  // Columns whose terms cancel. Their part of the scores and of the gradient is summed in
  // double-double arithmetic.
  Indices precise = {};
  // For curvature alone: adds softening / (1 + margin^2) to the probability of each losing class.
  // Like a barrier, that lets a Newton step move a saturated row by about its margin and no more.
  double softening = 0;

  Index lines() const { return theta.cols(); }
  // Whether every row has the same probabilities, as at the start of a fit.
  bool is_constant() const {
    return loss != Loss::squared && softening == 0 && theta.topRows(theta.rows() - 1).isZero(0);
  }
  Vector constant_probabilities() const {
    const Vector scores = lines() > 1 ? Vector(theta.bottomRows(1).transpose())
                                      : Vector{{theta(theta.rows() - 1), 0.0}};
    const Vector shares = (scores.array() - scores.maxCoeff()).exp();
    return shares / shares.sum();
  }
  auto fields() { return std::tie(loss, theta, labels, precise, softening); }
};

// The predictor whose D is W.
inline Predictor weights_alone(Index columns) {
  return {Loss::squared, Table::Zero(columns + 1, 1)};
}

// A weight for each row, by which X'DX stands for the Hessian or for a part of it.
struct Weighting {
  enum Kind {
    shared,   // one for all classes: exact for the squared and the logistic loss
    classes,  // w p_k (1 - p_k), for each of `count` classes from `first` on
    pairs,    // w p_k p_l for (k, l) = (1, 0), (2, 0), (2, 1), ...: exact for softmax
  };
  Kind kind = shared;
  Index first = 0, count = 1;

  static Weighting exact(Loss loss, Index lines) {
    return loss == Loss::softmax ? Weighting{pairs, 0, lines * (lines - 1) / 2} : Weighting{};
  }
  auto fields() { return std::tie(kind, first, count); }
};

// At most `count` of the rows, evenly spread.
inline Indices spread_rows(Selection rows, Index count) {
  Indices few(std::min(rows.count, count));
  for (Index at = 0; at < size_of(few); ++at) few[at] = rows[rows.count * at / size_of(few)];
  return few;
}

}  // namespace vorofit
