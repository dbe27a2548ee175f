// One register of doubles, whatever the instruction set. Arithmetic, comparison and ?: come from
// the compiler's vector extension; the rest is Eigen's packet mathematics.
#pragma once

#include <cstring>
#include <type_traits>
#include <utility>

#include "vorofit/types.hpp"

namespace vorofit {

using Packet = Eigen::internal::packet_traits<double>::type;
constexpr Index kLanes = sizeof(Packet) / sizeof(double);
constexpr Index kRegisters = kLanes == 8 ? 32 : 16;
typedef double Lanes __attribute__((vector_size(sizeof(Packet))));

#define VOROFIT_INLINE inline __attribute__((always_inline))

template <class Function, std::size_t... Lane>
VOROFIT_INLINE Lanes make_lanes(const Function& value, std::index_sequence<Lane...>) {
  return Lanes{value(static_cast<Index>(Lane))...};
}

// {value(0), value(1), ...}. Compilers turn lanes picked from two registers into one shuffle.
template <class Function>
VOROFIT_INLINE Lanes make_lanes(const Function& value) {
  return make_lanes(value, std::make_index_sequence<kLanes>());
}

VOROFIT_INLINE Lanes lane_numbers() {
  return make_lanes([](Index lane) { return static_cast<double>(lane); });
}

VOROFIT_INLINE Lanes broadcast(double value) { return Eigen::internal::pset1<Packet>(value); }

template <class Element>
VOROFIT_INLINE Lanes load(const Element* from) {
  if constexpr (std::is_same_v<Element, double>) {
    return Eigen::internal::ploadu<Packet>(from);
#if defined(__AVX512F__)
  } else if constexpr (std::is_same_v<Element, float>) {
    return _mm512_cvtps_pd(_mm256_loadu_ps(from));  // GCC would convert it in halves
#endif
  } else {
    return make_lanes([&](Index lane) { return static_cast<double>(from[lane]); });
  }
}

VOROFIT_INLINE void store(double* to, Lanes lanes) {
  Eigen::internal::pstoreu<double, Packet>(to, lanes);
}

// The build forbids the compiler to fuse on its own: ties and compensated sums depend on knowing
// where each rounding happens.
VOROFIT_INLINE Lanes multiply_add(Lanes left, Lanes right, Lanes addend) {
  return Eigen::internal::pmadd<Packet>(left, right, addend);
}

VOROFIT_INLINE Lanes abs(Lanes lanes) { return Eigen::internal::pabs<Packet>(lanes); }
VOROFIT_INLINE Lanes log(Lanes lanes) { return Eigen::internal::plog<Packet>(lanes); }
VOROFIT_INLINE Lanes sqrt(Lanes lanes) {
  // Eigen's is an approximation on AVX-512.
  return make_lanes([&](Index lane) { return __builtin_sqrt(lanes[lane]); });
}
VOROFIT_INLINE Lanes max(Lanes left, Lanes right) { return left > right ? left : right; }
VOROFIT_INLINE Lanes min(Lanes left, Lanes right) { return left < right ? left : right; }
VOROFIT_INLINE double sum(Lanes lanes) { return Eigen::internal::predux<Packet>(lanes); }
VOROFIT_INLINE double least_of(Lanes lanes) { return Eigen::internal::predux_min<Packet>(lanes); }
VOROFIT_INLINE double greatest_of(Lanes lanes) { return -least_of(-lanes); }

// One butterfly stage: swaps the odd groups of `Width` lanes in `low` with the even ones in `high`.
template <Index Width>
VOROFIT_INLINE void exchange(Lanes& low, Lanes& high) {
  const Lanes first = low, second = high;
  low = make_lanes([&](Index at) { return at & Width ? second[at & ~Width] : first[at]; });
  high = make_lanes([&](Index at) { return at & Width ? second[at] : first[at | Width]; });
}

template <Index Width = 1>
VOROFIT_INLINE void transpose(Lanes (&square)[kLanes]) {
  if constexpr (Width < kLanes) {
#pragma GCC unroll 8
    for (Index line = 0; line < kLanes; ++line) {
      if (!(line & Width)) exchange<Width>(square[line], square[line | Width]);
    }
    transpose<2 * Width>(square);
  }
}

// {sum(square[0]), sum(square[1]), ...}, each added in the same order. Overwrites `square`.
template <Index Width = 1>
VOROFIT_INLINE Lanes sum_each(Lanes (&square)[kLanes]) {
  if constexpr (Width < kLanes) {
#pragma GCC unroll 8
    for (Index line = 0; line < kLanes; line += 2 * Width) {
      exchange<Width>(square[line], square[line + Width]);
      square[line] += square[line + Width];
    }
    return sum_each<2 * Width>(square);
  } else {
    return square[0];
  }
}

// Calls action(std::integral_constant<Index, value>) for a value in 1..Most.
template <Index Most, class Action>
VOROFIT_INLINE void with_constant(Index value, const Action& action) {
  if constexpr (Most > 1) {
    if (value < Most) return with_constant<Most - 1>(value, action);
  }
  action(std::integral_constant<Index, Most>());
}

}  // namespace vorofit
