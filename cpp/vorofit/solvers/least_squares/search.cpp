#include "vorofit/solvers/least_squares/search.hpp"

#include "vorofit/reductions/big_sums.hpp"
#include "vorofit/solvers/least_squares/elastic_net.hpp"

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

void try_path(Part train, Part test, const LeastSquaresObjective& objective,
              const std::vector<Candidate>& candidates, const LeastSquaresOptions& options,
              Trial& trial) {
  std::vector<Strength> strengths;
  for (const Candidate& candidate : candidates)
    strengths.push_back({candidate.ridge, candidate.lasso});
  const Path path = fitter_of(train, objective)->path(0, strengths, options);
  for (const Verdict& verdict : path.verdicts) trial.are_sure *= verdict.is_met;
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
  Trial trial{Table(objective.targets, size_of(candidates)), test.target_sums(),
              Vector::Ones(size_of(candidates))};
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
  LeastSquaresOptions on_digest;
  on_digest.with_doubts = true;
  LeastSquaresObjective own = objective.with(-1, 0);
  std::unique_ptr<Terms> terms;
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
    trial.are_sure[at] = fit.has_converged;
    if (with_coefficients) trial.coefficients.push_back(std::move(fit.coefficients));
    poll_interrupt();
  }
  return trial;
}

double largest_lasso(Part part, const LeastSquaresObjective& objective) {
  return fitter_of(part, objective)->largest_lasso();
}

}  // namespace vorofit
