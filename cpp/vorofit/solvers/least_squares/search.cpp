#include "vorofit/solvers/least_squares/search.hpp"

#include "vorofit/solvers/least_squares/elastic_net.hpp"
#include "vorofit/solvers/least_squares/multiprecision.hpp"

namespace vorofit {
namespace {

constexpr double kMostDoubt =
    1e-7;  // of a digest's test residuals, or its training targets if larger

std::unique_ptr<ElasticNetFitter> fitter_of(Part part, const LeastSquaresObjective& objective) {
  return part.digest ? std::make_unique<ElasticNetFitter>(*part.digest, objective)
                     : std::make_unique<ElasticNetFitter>(*part.rows, objective);
}

Vector errors_on(const Source& terms, Table theta, Labels labels = {}) {
  return 2 * terms.sum(LossSum{{Loss::squared, std::move(theta), std::move(labels)}, false}).losses;
}

Vector errors_on(const Source& rows, const LeastSquaresFit& fit) {
  if (!fit.big.empty()) return rows.sum(BigResiduals{fit.big}).squares;
  return errors_on(fit.basis.shift.size() > 0 ? rows.transformed(fit.basis) : rows,
                   fit.basis_coefficients);
}

// Whether a digest's fit is as good as one on the rows, for these test rows. The basis may suit
// others, as when an outlier has shaped it. `spreads` are the squares of the training targets.
bool carries_over(const LeastSquaresFit& fit, const Vector& spreads, const Digest& test,
                  const Vector& errors) {
  const double growth = (spreads.array() > 0).select(errors.cwiseQuotient(spreads), 1).minCoeff();
  const auto& [null_moves, rounding_step] = fit.doubts;
  return (null_moves.cols() == 0 || test.reach(null_moves) <= kMostDoubt) &&
         test.reach(rounding_step) <= kMostDoubt * std::sqrt(std::max(growth, 1.0));
}

// Tries again those polynomials that are due more than a slight effort, and may yet win.
void make_sure(const Source& train, const Source& test, const LeastSquaresObjective& objective,
               const std::vector<Candidate>& candidates, double most, Vector& efforts,
               Trial& trial) {
  const Vector errors = trial.errors.colwise().sum();
  for (Index at = 0; at < efforts.size() && most > 0; ++at) {
    const auto [degree, ridge, lasso] = candidates[at];
    if (degree < 2 || efforts[at] <= kSlightEffort) continue;
    if (ridge == 0 && errors[at] > kHopelessRatio * errors.minCoeff()) {
      efforts[at] = 0;
    } else if (const auto fit = fit_in_multiprecision(train, objective.with(degree, ridge),
                                                      std::min(most, kFairEffort))) {
      trial.errors.col(at) = errors_on(test, *fit);
      efforts[at] = 0;
    }
  }
}

void try_path(Part train, Part test, const LeastSquaresObjective& objective,
              const std::vector<Candidate>& candidates, const LeastSquaresOptions& options,
              Trial& trial) {
  std::vector<Strength> strengths;
  for (const Candidate& candidate : candidates)
    strengths.push_back({candidate.ridge, candidate.lasso});
  const Path path = fitter_of(train, objective)->path(0, strengths, options);
  for (const Verdict& verdict : path.verdicts) trial.has_converged &= verdict.is_met;
  if (test.rows) {
    trial.errors.row(0) =
        errors_on(test.rows->transformed({path.columns, {}, {}}), path.thetas, {-1, {}, 0});
    return;
  }
  const Transform& basis = test.digest->chosen().basis;
  const Index last = basis.shift.size();
  for (Index step = 0; step < size_of(candidates); ++step) {
    Vector theta = path.whole_theta(step, last);
    theta[last] += basis.shift.dot(theta.head(last));
    theta.head(last).array() /= basis.scale.array();
    trial.errors.col(step) = test.digest->errors(theta);
  }
}

}  // namespace

Trial try_candidates(Part train, Part test, const LeastSquaresObjective& objective,
                     const std::vector<Candidate>& candidates, const LeastSquaresOptions& options,
                     bool with_coefficients) {
  Trial trial{Table(objective.targets, size_of(candidates)), test.target_sums()};
  if (!objective.is_smooth()) {
    try_path(train, test, objective, candidates, options, trial);
    return trial;
  }
  Table kernel;
  std::optional<Source> rows;
  if (train.rows) rows = *train.rows;
  // The route through X X' transposes the matrix, which a list of rows does not allow.
  if (rows && rows->dense_matrix() && rows->dense_matrix()->chosen_rows().list &&
      rows->shape().rows < rows->shape().columns)
    rows = rows->copied();
  LeastSquaresOptions own_options = options;
  own_options.kernel = &kernel;
  own_options.effort = std::min(options.effort, kSlightEffort);
  LeastSquaresOptions on_digest;
  on_digest.with_doubts = true;
  LeastSquaresObjective own = objective.with(-1, 0);
  std::unique_ptr<Terms> terms;
  Vector efforts(size_of(candidates));  // that are still due
  const Vector trained = train.digest ? train.target_sums().squares : Vector();
  for (Index at = 0; at < size_of(candidates); ++at) {
    const Candidate& candidate = candidates[at];
    LeastSquaresFit fit;
    if (train.digest) {
      if (candidate.degree != own.degree) {
        own = train.digest->settled(objective.with(candidate.degree, 1));
        terms = train.digest->terms(own);
      }
      fit = fit_narrow(*terms, own.with(own.degree, own.ridge * candidate.ridge), on_digest);
      trial.errors.col(at) = test.digest->errors(fit.basis_coefficients);
      fit.has_converged &= carries_over(fit, trained, *test.digest, trial.errors.col(at));
    } else {
      if (candidate.degree != own.degree) own = objective;
      own = settled(*rows, own.with(candidate.degree, candidate.ridge));
      fit = fit_least_squares(*rows, own, own_options);
      if (candidate.degree == 1) own_options.start = fit.coefficients;
      trial.errors.col(at) = errors_on(*test.rows, fit);
    }
    efforts[at] = fit.due_effort();
    if (with_coefficients) trial.coefficients.push_back(std::move(fit.coefficients));
    poll_interrupt();
  }
  if (rows) make_sure(*rows, *test.rows, objective, candidates, options.effort, efforts, trial);
  trial.has_converged = (efforts.array() < 1).all();
  for (Index at = 0; at < efforts.size(); ++at) {
    if (efforts[at] > 0) trial.unsure.push_back(at);
  }
  return trial;
}

double largest_lasso(Part part, const LeastSquaresObjective& objective) {
  return fitter_of(part, objective)->largest_lasso();
}

}  // namespace vorofit
