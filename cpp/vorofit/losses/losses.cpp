#include "vorofit/losses/losses.hpp"

#include "vorofit/losses/link.hpp"

namespace vorofit {
namespace {

// The sum of weight * log1p(rest). Where weights are 0 or 1 it is the logarithm of a product, which
// is kept less 1 so that tiny losses keep their digits.
class LogarithmSum {
 public:
  explicit LogarithmSum(const LossLines& lines) {
    Lanes others{};
    for (Index at = 0; at < lines.length; at += kLanes) {
      const Lanes weight = load(lines.weights + at);
      others += abs(weight * (1 - weight));
    }
    is_product_ = sum(others) == 0;
  }

  VOROFIT_INLINE void add(Lanes weight, const Normaliser& normaliser) {
    if (!is_product_) {
      total_ = multiply_add(weight, normaliser.logarithm(), total_);
      return;
    }
    const Lanes rest = weight * normaliser.rest;
    product_ = multiply_add(product_, 1 + rest, rest);
    if (++factors_ % 64 == 0) total();  // 64 factors of up to 10,000 classes do not overflow
  }

  VOROFIT_INLINE Lanes total() {
    return total_ += Normaliser(std::exchange(product_, Lanes{})).logarithm();
  }

 private:
  Lanes total_{}, product_{};
  unsigned factors_ = 0;
  bool is_product_;
};

Lanes apply_squared(const LossLines lines, Index target) {
  Lanes total{};
  for (Index at = 0; at < lines.length; at += kLanes) {
    const Lanes error = load(lines.scores[target] + at) - load(lines.targets[target] + at);
    const Lanes residual = load(lines.weights + at) * error;
    store(lines.scores[target] + at, residual);
    total = multiply_add(residual, error, total);
  }
  return total / 2;
}

Lanes apply_logistic(const LossLines lines) {
  Lanes total{};
  LogarithmSum logarithms(lines);
  for (Index at = 0; at < lines.length; at += kLanes) {
    const Lanes label = load(lines.targets[0] + at), weight = load(lines.weights + at);
    const Lanes sign = label == 1   ? broadcast(1)
                       : label == 0 ? broadcast(-1)
                                    : broadcast(kNotANumber);
    const Logistic right(sign * load(lines.scores[0] + at));
    store(lines.scores[0] + at, -sign * weight * right.complement());
    store(lines.curvatures[0] + at, weight * right.rest * right.inverse * right.inverse);
    total += 0 * right.score - weight * min(right.score, Lanes{});
    logarithms.add(weight, right);
  }
  return total + logarithms.total();
}

Lanes apply_softmax(const LossLines lines) {
  if (!all_finite(lines.scores, lines.length)) return broadcast(kNotANumber);
  Lanes total{};
  LogarithmSum logarithms(lines);
  for (Index at = 0; at < lines.length; at += kLanes) {
    const Lanes label = load(lines.targets[0] + at), weight = load(lines.weights + at);
    const Normaliser normaliser = exponentiate(lines.scores, at, lines.probabilities);
    const Lanes winner_complement = normaliser.rest * normaliser.inverse;
    Lanes right_score = broadcast(kNotANumber), k_as_label{};
    for (Index k = 0; k < lines.scores.count; ++k, k_as_label += 1) {
      const Lanes shifted = load(lines.scores[k] + at);
      const Lanes probability = load(lines.probabilities[k] + at) * normaliser.inverse;
      const Lanes complement = shifted == 0 ? winner_complement : 1 - probability;
      right_score = label == k_as_label ? shifted : right_score;
      store(lines.probabilities[k] + at, probability);
      store(lines.scores[k] + at, weight * (label == k_as_label ? -complement : probability));
      store(lines.curvatures[k] + at, weight * probability * complement);
    }
    total -= weight * right_score;
    logarithms.add(weight, normaliser);
  }
  return total + logarithms.total();
}

}  // namespace

const double* shared_curvature(const LossLines& lines) {
  const MutableLines curvatures = lines.curvatures;
  for (Index at = 0; at < lines.length && curvatures.count > 1; at += kLanes) {
    Lanes total{};
    for (Index k = 0; k < curvatures.count; ++k) total += load(curvatures[k] + at);
    store(curvatures[0] + at, total / static_cast<double>(curvatures.count - 1));
  }
  return curvatures[0];
}

void apply_loss(Loss loss, const LossLines& lines, MutableLines totals) {
  const auto add = [&](Index k, Lanes losses) { store(totals[k], load(totals[k]) + losses); };
  if (loss == Loss::logistic) return add(0, apply_logistic(lines));
  if (loss == Loss::softmax) return add(0, apply_softmax(lines));
  for (Index target = 0; target < lines.scores.count; ++target)
    add(target, apply_squared(lines, target));
}

}  // namespace vorofit
