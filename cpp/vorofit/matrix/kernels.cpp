#include "vorofit/matrix/kernels.hpp"

namespace vorofit {
namespace {

VOROFIT_INLINE void prefetch(const double* line, Index ahead) {
  // By address, since the place may lie past the end of the array.
  const auto address = reinterpret_cast<std::uintptr_t>(line) + ahead * Index{sizeof(double)};
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
}

constexpr Index kDotLines = 3;

template <Index Left, Index Right, bool Prefetch>
void dots_tile(Lines left, Lines right, Index length, MutableLines out, Index ahead) {
  const double* right_lines[Right];
  for (Index j = 0; j < Right; ++j) right_lines[j] = right[std::min(j, right.count - 1)];
  Lanes sums[Left][kLanes] = {};
  const auto accumulate = [&](Index at, const auto& keep) __attribute__((always_inline)) {
    Lanes factors[Left];
#pragma GCC unroll 8
    for (Index i = 0; i < Left; ++i) factors[i] = keep(load(left[i] + at));
#pragma GCC unroll 8
    for (Index j = 0; j < Right; ++j) {
      if (Prefetch) prefetch(right_lines[j] + at, ahead);
      const Lanes values = load(right_lines[j] + at);
#pragma GCC unroll 8
      for (Index i = 0; i < Left; ++i) sums[i][j] = multiply_add(factors[i], values, sums[i][j]);
    }
  };
  Index at = 0;
  for (; at + kLanes <= length; at += kLanes) accumulate(at, [](Lanes all) { return all; });
  if (at < length) {
    // The last register overlaps the one before; its repeated lanes are masked.
    const auto is_new = make_lanes([](Index lane) { return static_cast<double>(lane); }) >=
                        static_cast<double>(at + kLanes - length);
    accumulate(length - kLanes, [&](Lanes all) { return is_new ? all : Lanes{}; });
  }
#pragma GCC unroll 8
  for (Index i = 0; i < Left; ++i) {
    const Lanes dots = sum_each(sums[i]);
    if (right.count == kLanes) {
      store(out[i], load(out[i]) + dots);
    } else {
      double lanes[kLanes];
      store(lanes, dots);
      for (Index j = 0; j < right.count; ++j) out[i][j] += lanes[j];
    }
  }
}

constexpr Index kCombinationLines = 6;
constexpr Index most_registers(Index lines) { return lines == 1 ? 8 : kRegisters / 8; }

template <Index Left, Index Registers, bool Prefetch>
void combinations_tile(Lines factors, Lines right, Index length, MutableLines out, Index ahead) {
  // The last register may overlap the one before: both then hold the same sums.
  const auto position = [&](Index r) { return r + 1 < Registers ? r * kLanes : length - kLanes; };
  Lanes sums[Left][Registers];
#pragma GCC unroll 8
  for (Index i = 0; i < Left; ++i) {
#pragma GCC unroll 8
    for (Index r = 0; r < Registers; ++r) sums[i][r] = load(out[i] + position(r));
  }
  for (Index j = 0; j < right.count; ++j) {
    Lanes values[Registers];
#pragma GCC unroll 8
    for (Index r = 0; r < Registers; ++r) {
      if (Prefetch) prefetch(right[j] + position(r), ahead);
      values[r] = load(right[j] + position(r));
    }
#pragma GCC unroll 8
    for (Index i = 0; i < Left; ++i) {
      const Lanes factor = broadcast(factors[i][j]);
#pragma GCC unroll 8
      for (Index r = 0; r < Registers; ++r) sums[i][r] = multiply_add(factor, values[r], sums[i][r]);
    }
  }
#pragma GCC unroll 8
  for (Index i = 0; i < Left; ++i) {
#pragma GCC unroll 8
    for (Index r = 0; r < Registers; ++r) store(out[i] + position(r), sums[i][r]);
  }
}

template <Index Left>
void combine_lines(Lines factors, Lines right, Index length, MutableLines out, Index ahead) {
  constexpr Index kMost = most_registers(Left);
  for (Index at = 0; at < length;) {
    Index width = std::min(length - at, kMost * kLanes);
    // Leave the last tile a whole register before its overlapping one.
    if (const Index rest = length - at - width; rest > 0 && rest < kLanes) width -= kLanes;
    with_constant<kMost>(divide_up(width, kLanes), [&](auto registers) {
      const auto tile = ahead != 0 ? combinations_tile<Left, registers, true>
                                   : combinations_tile<Left, registers, false>;
      tile(factors, right.from(at), width, out.from(at), ahead);
    });
    at += width;
  }
}

}  // namespace

void add_dots(Lines left, Lines right, Index length, MutableLines out, Index ahead) {
  for (Index j = 0; j < right.count; j += kLanes) {
    const Lines group = right.slice(j, std::min(kLanes, right.count - j));
    for (Index i = 0; i < left.count; i += kDotLines) {
      with_constant<kDotLines>(left.count - i, [&](auto lines) {
        const auto tile = 2 * group.count <= kLanes ? dots_tile<lines, kLanes / 2, false>
                          : ahead != 0 && i == 0    ? dots_tile<lines, kLanes, true>
                                                    : dots_tile<lines, kLanes, false>;
        tile(left.slice(i, lines), group, length, out.slice(i, lines).from(j), ahead);
      });
    }
  }
}

void add_combinations(Lines factors, Lines right, Index length, MutableLines out, Index ahead) {
  for (Index i = 0; i < factors.count;) {
    // Two tiles of four lines are faster than one of six and one of two.
    const Index rest = factors.count - i;
    const Index count = rest <= kCombinationLines      ? rest
                        : rest < 2 * kCombinationLines ? rest / 2
                                                       : kCombinationLines;
    with_constant<kCombinationLines>(count, [&](auto lines) {
      combine_lines<lines>(factors.slice(i, lines), right, length, out.slice(i, lines),
                           i == 0 ? ahead : 0);
    });
    i += count;
  }
}

}  // namespace vorofit
