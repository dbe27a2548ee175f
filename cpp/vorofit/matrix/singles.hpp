// One register of float32 numbers, for steps whose result is checked in float64.
#pragma once

#include "vorofit/matrix/lanes.hpp"

namespace vorofit {

using SinglePacket = Eigen::internal::packet_traits<float>::type;
constexpr Index kSingles = sizeof(SinglePacket) / sizeof(float);
typedef float Singles __attribute__((vector_size(sizeof(SinglePacket))));
using Floats = Eigen::ArrayXf;

// Room for `count` floats: an odd number of cache lines spreads such lines over the cache's sets.
constexpr Index single_stride(Index count) { return (divide_up(count, 16) | 1) * 16; }

VOROFIT_INLINE Singles load_singles(const float* from) {
  return Eigen::internal::ploadu<SinglePacket>(from);
}
VOROFIT_INLINE void store(float* to, Singles singles) {
  Eigen::internal::pstoreu<float, SinglePacket>(to, singles);
}
VOROFIT_INLINE Singles broadcast_single(float value) {
  return Eigen::internal::pset1<SinglePacket>(value);
}
VOROFIT_INLINE Singles single_numbers() { return Eigen::internal::plset<SinglePacket>(0); }
VOROFIT_INLINE Singles multiply_add(Singles left, Singles right, Singles addend) {
  return Eigen::internal::pmadd<SinglePacket>(left, right, addend);
}
VOROFIT_INLINE Singles max(Singles left, Singles right) { return left > right ? left : right; }
VOROFIT_INLINE Singles min(Singles left, Singles right) { return left < right ? left : right; }
VOROFIT_INLINE Singles exp(Singles singles) { return Eigen::internal::pexp<SinglePacket>(singles); }
VOROFIT_INLINE float sum(Singles singles) { return Eigen::internal::predux<SinglePacket>(singles); }
VOROFIT_INLINE float greatest_of(Singles singles) {
  return Eigen::internal::predux_max<SinglePacket>(singles);
}

}  // namespace vorofit
