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
    // Scratch stays in the first-level cache.
    const MutableLines probabilities = lines.probabilities.from(lines.keeps_curvature ? at : 0);
    const Normaliser normaliser = exponentiate(lines.scores.from(at), 0, probabilities);
    const Lanes winner_complement = normaliser.rest * normaliser.inverse;
    Lanes right_score = broadcast(kNotANumber), k_as_label{};
    for (Index k = 0; k < lines.scores.count; ++k, k_as_label += 1) {
      const Lanes shifted = load(lines.scores[k] + at);
      const Lanes probability = load(probabilities[k]) * normaliser.inverse;
      const Lanes complement = shifted == 0 ? winner_complement : 1 - probability;
      right_score = label == k_as_label ? shifted : right_score;
      store(lines.scores[k] + at, weight * (label == k_as_label ? -complement : probability));
      if (!lines.keeps_curvature) continue;
      store(probabilities[k], probability);
      store(lines.curvatures[k] + at, weight * probability * complement);
    }
    total -= weight * right_score;
    logarithms.add(weight, normaliser);
  }
  return total + logarithms.total();
}

}  // namespace

void soften(Loss loss, const LossLines& lines, double softening) {
  const auto softened = [&](Lanes margin) {
    return decay(-margin) + softening / (1 + margin * margin);
  };
  for (Index at = 0; at < lines.length; at += kLanes) {
    const Lanes weight = load(lines.weights + at);
    if (loss == Loss::logistic) {
      const Normaliser total(softened(abs(load(lines.scores[0] + at))));
      store(lines.curvatures[0] + at, weight * total.rest * total.inverse * total.inverse);
      continue;
    }
    Lanes largest = broadcast(-kInfinity), winner{}, rest{};
    for (Index k = 0; k < lines.scores.count; ++k) {
      winner = load(lines.scores[k] + at) > largest ? broadcast(static_cast<double>(k)) : winner;
      largest = max(load(lines.scores[k] + at), largest);
    }
    for (Index k = 0; k < lines.scores.count; ++k) {
      const Lanes share = softened(largest - load(lines.scores[k] + at));
      store(lines.probabilities[k] + at, share);
      rest += winner == static_cast<double>(k) ? Lanes{} : share;
    }
    const Normaliser total(rest);
    for (Index k = 0; k < lines.scores.count; ++k) {
      const auto wins = winner == static_cast<double>(k);
      const Lanes probability =
          (wins ? broadcast(1) : load(lines.probabilities[k] + at)) * total.inverse;
      store(lines.probabilities[k] + at, probability);
      store(lines.curvatures[k] + at,
            weight * probability * (wins ? rest * total.inverse : 1 - probability));
    }
  }
}

void apply_curvature(const LossLines& lines, MutableLines changes, MutableLines out) {
  for (Index at = 0; at < lines.length; at += kLanes) {
    // Measured from the likeliest class, whose own small distance from the mean then keeps its
    // digits.
    Lanes likeliest{}, origin{}, mean{};
    for (Index k = 0; k < changes.count; ++k) {
      const Lanes probability = load(lines.probabilities[k] + at);
      origin = probability > likeliest ? load(changes[k] + at) : origin;
      likeliest = max(probability, likeliest);
    }
    for (Index k = 0; k < changes.count; ++k)
      mean = multiply_add(load(lines.probabilities[k] + at), load(changes[k] + at) - origin, mean);
    for (Index k = 0; k < changes.count; ++k) {
      const Lanes centred = (load(changes[k] + at) - origin) - mean;
      store(changes[k] + at, centred);
      store(out[k] + at, load(lines.weights + at) * load(lines.probabilities[k] + at) * centred);
    }
  }
}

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
