#include "vorofit/solvers/dual/choice.hpp"

#include <cmath>

#include "vorofit/problem/row_space.hpp"
#include "vorofit/routes.hpp"
#include "vorofit/solvers/dual/state.hpp"
#include "vorofit/solvers/tuning.hpp"

namespace vorofit {

using namespace tuning;

double usual_dual_passes(double load) {
  return kLeastDualPasses + kDualPassesPerRootLoad * std::sqrt(load);
}

double affordable_dual_passes(const Problem& problem, double stiffness) {
  const Shape& shape = problem.shape();
  const auto rows = static_cast<double>(shape.rows), columns = static_cast<double>(shape.columns),
             classes = static_cast<double>(problem.lines);
  // More rows a coefficient leave the classes less separable, which suits that solver.
  const double tallness = std::pow(std::max(rows / (columns * classes), 1.0), kTallnessPower);
  // A ridge that outweighs a class's rows leaves it little to do.
  const double difficulty = std::min(std::pow(stiffness, kStiffnessPower),
                                     stiffness * rows / classes / kEasyClassStiffness);
  const double passes =
      kLeastQuasiNewtonPasses + std::sqrt(classes) * std::min(kPassesPerRootClass * difficulty,
                                                              kMostPassesPerRootClass / tallness);
  double cycles = passes * (problem.pass_cycles() + kCyclesPerCoefficient * columns * classes);
  if (!shape.is_sparse && columns > kWideRatio * rows)
    cycles = std::min(cycles, cycles * rows / columns + RowSpace::kernel_cycles(shape));

  const double products = shape.entries_per_row * static_cast<double>(divide_up(problem.lines, 16));
  const bool is_serial = shape.is_sparse || products < kLeastSharedProducts;
  const double visit =
      kVisitCycles + products * (shape.is_sparse ? kSparseProductCycles : kDenseProductCycles);
  return cycles / (rows * visit * (is_serial ? 2 : 1)) / thresholds.dual_price;
}

bool suits_dual_ascent(const Problem& problem) {
  const Shape& shape = problem.shape();
  if (problem.loss != Loss::softmax || !problem.source.is_local() || !problem.penalty.is_smooth() ||
      problem.is_small() || !(problem.penalty.ridge.head(shape.columns).minCoeff() > 0))
    return false;
  const double stiffness = DualState::stiffness(problem);
  const auto rows = static_cast<double>(shape.rows);
  return stiffness < kMostStiffness &&
         4 * rows * static_cast<double>(problem.lines) <=
             kDualBytesPerEntry * rows * shape.entries_per_row + thresholds.dual_bytes &&
         usual_dual_passes(std::min(kUsualCurvature * stiffness, kUsualLoad)) <
             affordable_dual_passes(problem, stiffness);
}

}  // namespace vorofit
