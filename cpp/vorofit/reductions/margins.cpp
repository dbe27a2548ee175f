#include "vorofit/reductions/margins.hpp"

#include "vorofit/reductions/block_pass.hpp"

namespace vorofit {

Margins::Result Margins::over(const Rows& rows) const {
  const Coefficients coefficients(rows.matrix->shape, predictor);
  return sum_blocks(rows, predictor, {}, [&](BlockPass& pass) {
    Lanes least{}, greatest{};
    pass.for_each([&](Selection) {
      const LossLines& lines = pass.lines;
      const MutableLines scores = lines.scores;
      pass.multiply(coefficients, scores);
      for (Index at = 0; at < lines.length; at += kLanes) {
        const Lanes label = load(lines.targets[0] + at);
        // With one line, the first class has the score 0.
        const auto score = [&](Index k) {
          return scores.count > 1 ? load(scores[k] + at) : k == 0 ? Lanes{} : load(scores[0] + at);
        };
        const Index classes = std::max<Index>(scores.count, 2);
        Lanes own{};
        for (Index k = 0; k < classes; ++k) own = label == static_cast<double>(k) ? score(k) : own;
        for (Index k = 0; k < classes; ++k) {
          const Lanes margin = load(lines.weights + at) > 0 ? own - score(k) : Lanes{};
          least = min(margin, least);
          greatest = max(margin, greatest);
        }
      }
    });
    return Result{least_of(least), -least_of(-greatest)};
  });
}

}  // namespace vorofit
