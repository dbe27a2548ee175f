// The loop of the combinations tile, for registers of doubles and of floats.
#pragma once

#include "vorofit/matrix/prefetcher.hpp"
#include "vorofit/matrix/singles.hpp"

namespace vorofit {

// Left alone, GCC loads a value again for each of its multiplications, and loads become the limit.
template <class Register>
VOROFIT_INLINE Register loaded_once(Register value) {
#if defined(__AVX__)
  asm("" : "+v"(value));
#endif
  return value;
}

// sums[i][r] += the sum over j < depth of factor_at(i, j) * values_at(j, r), in the order of j.
template <class Register, Index Left, Index Registers, class FactorAt, class ValuesAt,
          class AnyPrefetcher>
VOROFIT_INLINE void add_outer_products(Register (&sums)[Left][Registers], Index depth,
                                       const FactorAt& factor_at, const ValuesAt& values_at,
                                       AnyPrefetcher& prefetcher) {
  for (Index j = 0; j < depth; ++j) {
    Register values[Registers];
#pragma GCC unroll 8
    for (Index r = 0; r < Registers; ++r) values[r] = loaded_once(values_at(j, r));
    prefetcher.template advance<Registers>();
#pragma GCC unroll 8
    for (Index i = 0; i < Left; ++i) {
      const Register factor = factor_at(i, j);
#pragma GCC unroll 8
      for (Index r = 0; r < Registers; ++r)
        sums[i][r] = multiply_add(factor, values[r], sums[i][r]);
    }
  }
}

}  // namespace vorofit
