#include "vorofit/reductions/importance.hpp"

#include "vorofit/reductions/block_pass.hpp"

namespace vorofit {

namespace {

struct Drawn {
  std::vector<Sample> samples;

  void merge(const Drawn& other) {
    for (Index at = 0; at < size_of(samples); ++at) {
      const auto append = [](auto& to, const auto& more) {
        to.insert(to.end(), more.begin(), more.end());
      };
      append(samples[at].rows, other.samples[at].rows);
      append(samples[at].boosts, other.samples[at].boosts);
    }
  }
};

}  // namespace

std::vector<Sample> ImportanceDraw::over(const Rows& rows) const {
  Drawn drawn = sum_blocks(rows, predictor, {}, [&](BlockPass& pass) {
    Drawn part{std::vector<Sample>(samples)};
    const Panel panel(2, pass.block_rows);
    double *leverages = panel[0], *chances = panel[1];
    pass.for_each([&](Selection own) {
      pass.apply_loss();
      pass.block->map_entries(EntryMap::square);
      fill(leverages, own.count, 1);
      pass.block->add_scores({inverse_squares.data(), 0, 1}, panel.slice(0, 1));
      for (Index number = 0; number < samples; ++number) {
        const Range classes = split(predictor.lines(), number, samples);
        for (Index at = 0; at < own.count; at += kLanes) {
          Lanes rate{};
          for (Index k = classes.begin; k < classes.end; ++k)
            rate += rates[k] * load(pass.lines.curvatures[k] + at);
          store(chances + at, rate * load(leverages + at));
        }
        for (Index i = 0; i < own.count; ++i) {
          if (chances[i] <= uniform_hash(own[i])) continue;
          part.samples[number].rows.push_back(own[i]);
          part.samples[number].boosts.push_back(std::max(1 / chances[i], 1.0));
        }
      }
    });
    return part;
  });
  for (Sample& sample : drawn.samples) sample.boosts.resize(sample.rows.size() + kLanes, 1);
  return std::move(drawn.samples);
}

}  // namespace vorofit
