// The logistic function and softmax on a register of rows, exact in both tails.
#pragma once

#include "vorofit/matrix/panel.hpp"

namespace vorofit {

// exp(x) for x <= 0, within two roundings, and 0 below the normal range. Half the work of a general
// exp, on which narrow problems spend most of their time.
VOROFIT_INLINE Lanes decay(Lanes x) {
  // x = k log 2 + r. Adding 1.5 * 2^52 rounds k to an integer and leaves it in the low bits.
  constexpr double kRounder = 0x1.8p52 + 1023, kLog2High = 0x1.62e42feep-1,
                   kLog2Low = 0x1.a39ef35793c76p-33;
  const Lanes biased = multiply_add(x, broadcast(1.4426950408889634), broadcast(kRounder)),
              k = biased - kRounder;
  const Lanes r = multiply_add(k, broadcast(-kLog2Low), multiply_add(k, broadcast(-kLog2High), x)),
              square = r * r;
  // exp(r) = 1 + r + r^2 (1/2! + r/3! + ... + r^11/13!), as its even and its odd terms.
  constexpr double kFactorials[] = {6227020800, 479001600, 39916800, 3628800, 362880, 40320,
                                    5040,       720,       120,      24,      6,      2};
  Lanes odd = broadcast(1 / kFactorials[0]), even = broadcast(1 / kFactorials[1]);
#pragma GCC unroll 8
  for (int at = 2; at < 12; at += 2) {
    odd = multiply_add(odd, square, broadcast(1 / kFactorials[at]));
    even = multiply_add(even, square, broadcast(1 / kFactorials[at + 1]));
  }
  typedef std::uint64_t Bits __attribute__((vector_size(sizeof(Lanes))));
  const auto power_of_two = reinterpret_cast<Lanes>(reinterpret_cast<Bits>(biased) << 52);
  const Lanes growth = multiply_add(multiply_add(odd, r, even), square, r);
  return x < -708 ? Lanes{} : multiply_add(growth, power_of_two, power_of_two);
}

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

  VOROFIT_INLINE explicit Logistic(Lanes value) : Normaliser(decay(-abs(value))), score(value) {}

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
    const Lanes shifted = load(scores[k] + at) - largest, exponential = decay(shifted);
    store(scores[k] + at, shifted);
    store(exponentials[k] + at, exponential);
    rest = shifted == 0 ? rest : rest + exponential;
    other_winners = shifted == 0 ? other_winners + 1 : other_winners;
  }
  return Normaliser(rest + other_winners);
}

// Whether every score is finite: 0 * x is 0 for just those.
inline bool all_finite(Lines scores, Index length) {
  decltype(Lanes{} != 0) is_spoilt{};
  for (Index k = 0; k < scores.count; ++k) {
    for (Index at = 0; at < length; at += kLanes) is_spoilt |= 0 * load(scores[k] + at) != 0;
  }
  return sum(is_spoilt ? broadcast(1) : Lanes{}) == 0;
}

}  // namespace vorofit
