#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "vorofit/types.hpp"

namespace vorofit {

// Writes the user's own labels, which are any plain items of `bytes` bytes, by class number.
struct LabelWriter {
  const char* classes;
  Index bytes;
  char* out;

  // out[position(i)] = classes[class_at(i)] for i < count
  template <class Position, class ClassAt>
  void write(Index count, const Position& position, const ClassAt& class_at) const {
    const auto copy = [&, from = classes, to = out](auto size) {
      for (Index i = 0; i < count; ++i)
        std::memcpy(to + position(i) * size, from + class_at(i) * size, size);
    };
    with_item_type([&](auto item) { copy(std::integral_constant<Index, sizeof item>()); },
                   [&] { copy(bytes); });
  }

  void fill(Index first, Index count, Index label) const {
    with_item_type(
        [&](auto item) {
          std::memcpy(&item, classes + label * bytes, sizeof item);
          std::fill_n(reinterpret_cast<decltype(item)*>(out) + first, count, item);
        },
        [&] {
          // Doubling what is already written.
          char* run = out + first * bytes;
          if (count > 0) std::memcpy(run, classes + label * bytes, bytes);
          for (Index done = 1; done < count; done *= 2)
            std::memcpy(run + done * bytes, run, std::min(done, count - done) * bytes);
        });
  }

 private:
  template <class Typed, class Untyped>
  void with_item_type(const Typed& typed, const Untyped& untyped) const {
    if (bytes == 8) return typed(std::uint64_t{});
    if (bytes == 4) return typed(std::uint32_t{});
    if (bytes == 1) return typed(std::uint8_t{});
    untyped();
  }
};

}  // namespace vorofit
