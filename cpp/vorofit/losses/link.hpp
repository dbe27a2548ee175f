// The logistic function and softmax on a register of rows, exact in both tails.
#pragma once

#include "vorofit/matrix/panel.hpp"

namespace vorofit {

// 1 + rest, where rest is the sum of exp(score - largest score) over all classes but the winner.
// The winner's probability is inverse, and its complement rest * inverse.
struct Normaliser {
  Lanes rest, inverse;

  explicit Normaliser(Lanes others) : rest(others), inverse(1 / (1 + others)) {}

  // log1p(rest): the second term restores what 1 + rest rounded away.
  Lanes logarithm() const {
    const Lanes rounded = 1 + rest;
    return log(rounded) + (rest - (rounded - 1)) * inverse;
  }
};

struct Logistic : Normaliser {
  Lanes score;

  explicit Logistic(Lanes value) : Normaliser(exp(-abs(value))), score(value) {}

  Lanes probability() const { return score > 0 ? inverse : rest * inverse; }
  Lanes complement() const { return score > 0 ? rest * inverse : inverse; }
  Lanes log_probability() const { return min(score, Lanes{}) - logarithm(); }
  Lanes log_complement() const { return min(-score, Lanes{}) - logarithm(); }
};

// For the register at `at`: subtracts the largest score from each, and writes their exponentials.
VOROFIT_INLINE Normaliser exponentiate(MutableLines scores, Index at, MutableLines exponentials) {
  Lanes largest = load(scores[0] + at);
  for (Index k = 1; k < scores.count; ++k) largest = max(load(scores[k] + at), largest);
  Lanes rest{}, other_winners = broadcast(-1);
  for (Index k = 0; k < scores.count; ++k) {
    const Lanes shifted = load(scores[k] + at) - largest, exponential = exp(shifted);
    store(scores[k] + at, shifted);
    store(exponentials[k] + at, exponential);
    rest = shifted == 0 ? rest : rest + exponential;
    other_winners = shifted == 0 ? other_winners + 1 : other_winners;
  }
  return Normaliser(rest + other_winners);
}

// Whether every score is finite: 0 * x is 0 for just those.
inline bool all_finite(Lines scores, Index length) {
  Lanes poison{};
  for (Index k = 0; k < scores.count; ++k) {
    Lanes of_line{};
    for (Index at = 0; at < length; at += kLanes) of_line += 0 * load(scores[k] + at);
    poison += of_line;
  }
  return sum(poison) == 0;
}

}  // namespace vorofit
