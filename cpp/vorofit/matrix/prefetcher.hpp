#pragma once

#include <algorithm>
#include <cstdint>

#include "vorofit/matrix/lanes.hpp"

namespace vorofit {

// By integers, since the place may lie outside the array.
VOROFIT_INLINE void prefetch_past(const void* start, Index bytes) {
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(start) + bytes));
}

// Asks memory for the next block of rows, in address order, while the kernels work on this one.
// Left to the hardware, memory idles during the arithmetic and a pass takes twice as long. The pace
// is learnt from the block before, so that the requests are spread over all the work on a block.
class Prefetcher {
 public:
  // `runs` runs of `run_bytes`, `stride` bytes apart. With several, run_bytes is a power of two.
  void aim(const void* start, Index runs, Index run_bytes, Index stride) {
    const Index requests = std::max<Index>(position_ / pace_, 1);
    pace_ = std::clamp<Index>((runs * run_bytes << kFraction) / requests, 1, 64 << kFraction);
    start_ = start;
    position_ = 0;
    run_bits_ = runs == 1 ? 48 : __builtin_ctzl(run_bytes);
    gap_ = runs == 1 ? 0 : stride - run_bytes;
  }

  bool is_aimed() const { return start_ != nullptr; }

  template <Index Requests>
  VOROFIT_INLINE void advance() {
    const Index at = position_ >> kFraction;
    const Index offset = at + (at >> run_bits_) * gap_;
#pragma GCC unroll 8
    for (Index request = 0; request < Requests; ++request) {
      prefetch_past(start_, offset + request * (pace_ >> kFraction));
    }
    position_ += Requests * pace_;
  }

 private:
  static constexpr int kFraction = 8;  // bits of position_ and pace_ below a byte
  const void* start_ = nullptr;
  Index position_ = 0, pace_ = 1, gap_ = 0, run_bits_ = 0;
};

struct NoPrefetcher {
  template <Index Requests>
  void advance() {}
};

// Calls work(prefetcher) with one that can live in registers, or with none.
template <class Work>
VOROFIT_INLINE void with_prefetcher(Prefetcher* prefetcher, const Work& work) {
  if (prefetcher && prefetcher->is_aimed()) {
    Prefetcher local = *prefetcher;
    work(local);
    *prefetcher = local;
  } else {
    NoPrefetcher none;
    work(none);
  }
}

}  // namespace vorofit
