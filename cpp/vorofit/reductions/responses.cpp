#include "vorofit/reductions/responses.hpp"

namespace vorofit {

Responses::Responses(const Rows& rows, Labels labels, Index lines, Index most_rows)
    : rows_(rows),
      labels_(std::move(labels)),
      lines_(lines),
      panel_(1 + (labels_.target < 0 ? lines : 1), most_rows) {
  for (Index line = 1; line < panel_.count && rows.targets.empty(); ++line)
    fill(panel_[line], most_rows, 0);
}

void Responses::load(Selection block, const double* boosts) {
  double* weights = panel_[0];
  if (const Index lines = std::min(panel_.count - 1, rows_.targets.columns); lines > 0) {
    pack(rows_.targets, block, {std::max<Index>(labels_.target, 0), lines}, panel_.slice(1, lines));
  }
  if (!rows_.weights.empty()) {
    pack(rows_.weights, block, panel_);
  } else if (unit_weights_ != block.count || rows_.is_weighted()) {
    fill(weights, block.count, 1);
    std::fill(weights + block.count, weights + block.padded(), 0);
    unit_weights_ = block.count;
  }
  for (Index i = 0; i < block.count && rows_.class_weights.size() > 0; ++i) {
    weights[i] *= rows_.class_weights[static_cast<Index>(panel_[1][i])];
  }
  if (boosts) multiply_lines(weights, boosts, block.count, weights);
  relabel(block.count);
}

void Responses::relabel(Index count) {
  for (Index at = 0; at < count && labels_.target >= 0; at += kLanes)
    store(panel_[1] + at, (vorofit::load(panel_[1] + at) - labels_.centre) * labels_.scale);
  for (Index at = 0; at < count && labels_.positive >= 0; at += kLanes) {
    const auto is_positive = vorofit::load(panel_[1] + at) == static_cast<double>(labels_.positive);
    store(panel_[1] + at, is_positive ? broadcast(1) : Lanes{});
  }
  // The rows of an absent class have no weight, so any valid label will do for them.
  for (const Index absent : labels_.absent) {
    for (Index at = 0; at < count; at += kLanes) {
      const Lanes label = vorofit::load(panel_[1] + at);
      store(panel_[1] + at, label >= static_cast<double>(absent) ? max(label - 1, Lanes{}) : label);
    }
  }
}

}  // namespace vorofit
