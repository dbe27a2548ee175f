#include "vorofit/solvers/least_squares/search.hpp"

#include "vorofit/matrix/kernels.hpp"
#include "vorofit/reductions/left_out.hpp"
#include "vorofit/solvers/least_squares/elastic_net.hpp"
#include "vorofit/solvers/least_squares/wide_design.hpp"

namespace vorofit {
namespace {

// The ridges of one pencil are within this of its first, which costs as many digits.
constexpr double kWidestRatio = 1e6;
constexpr double kMostMonomialAmplification = 1e12;
constexpr double kMostDoubt = 1e-7;  // in a digest's test residuals, over its training ones
// Fewer ridges are quicker with a factor each, unless each would also take a product with many
// rows.
constexpr Index kLeastSharing = 4, kLeastWideSharing = 12;

LeastSquaresObjective with(LeastSquaresObjective objective, Index degree, double ridge) {
  objective.degree = degree;
  objective.ridge = degree > 0 ? ridge : 0;
  return objective;
}

std::unique_ptr<ElasticNetFitter> fitter_of(Part part, const LeastSquaresObjective& objective) {
  return part.digest ? std::make_unique<ElasticNetFitter>(*part.digest, objective)
                     : std::make_unique<ElasticNetFitter>(*part.rows, objective);
}

Vector errors_on(const Source& terms, Table theta, Labels labels = {}) {
  return 2 * terms.sum(LossSum{{Loss::squared, std::move(theta), std::move(labels)}, false}).losses;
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

// Calls visit(its first ridge, the others' ratios to that less 1) for each run that shares a
// pencil.
template <class Visit>
void for_each_run(const Vector& ridges, Index least_count, const Visit& visit) {
  for (Index first = 0, count; first < ridges.size(); first += count) {
    const double least = ridges[first];
    count = (ridges.tail(ridges.size() - first).array() <= kWidestRatio * least).count();
    if (count < least_count || least == 0) count = 1;
    visit(least,
          count == 1 ? Vector::Zero(1) : Vector(ridges.segment(first, count).array() / least - 1));
  }
}

LeftOutErrors leave_out_of_digest(const Source& source, const Digest& digest,
                                  const LeastSquaresObjective& objective, const Indices& degrees,
                                  const Vector& ridges, bool with_residuals) {
  const Source on_terms = source.transformed(digest.chosen().basis);
  const Index width = on_terms.shape().columns + 1, targets = objective.targets;
  LeftOut left_out{{}, Table(width, size_of(degrees) * ridges.size() * targets), with_residuals};
  std::atomic<bool> has_converged = true;
  for (Index at = 0; at < size_of(degrees); ++at) {
    const LeastSquaresObjective own = digest.settled(with(objective, degrees[at], 0));
    const std::unique_ptr<Terms> terms = digest.terms(own);
    for_each_run(ridges, kLeastSharing, [&](double least, const Vector& factors) {
      Pencil& pencil = left_out.pencils.emplace_back(
          ridge_pencil(*terms, with(own, own.degree, least), factors));
      pencil.basis = digest.padded(pencil.basis);
    });
    parallel_for(ridges.size(), [&](Index position) {
      const LeastSquaresFit fit = fit_narrow(*terms, with(own, own.degree, ridges[position]), {});
      left_out.thetas.middleCols((at * ridges.size() + position) * targets, targets) =
          digest.padded(fit.basis_coefficients);
      if (!fit.has_converged) has_converged = false;
    });
  }
  const LeftOut::Result sums = on_terms.sum(left_out);
  LeftOutErrors errors{sums.squares,
                       Table(with_residuals ? source.shape().rows : 0, sums.squares.size())};
  errors.has_converged = has_converged;
  errors.doubtful_rows = sums.doubtful_rows;
  Index first = 0;
  for (const Table& run : sums.residuals) {
    errors.residuals.middleRows(first, run.rows()) = run;
    first += run.rows();
  }
  return errors;
}

// With G = (A A' + ridge)^-1 and the weighted targets t, the residual of row i, once it is left out
// and weighted likewise, is -(G t)_i / G_ii. An intercept takes the direction u out of G.
Table leave_out_of_kernel(const Source& source, const LeastSquaresObjective& objective,
                          const Vector& ridges, Table* kept) {
  const Index rows = source.shape().rows, targets = objective.targets,
              room = round_up(rows, Pencil::kRun);
  Table residuals(rows, ridges.size() * targets);
  Index done = 0;
  std::optional<WideDesign> of_ridge;  // the same for all but 0
  bool has_ridge = false;
  for_each_run(ridges, kLeastWideSharing, [&](double least, const Vector& factors) {
    if (std::exchange(has_ridge, least > 0) != (least > 0) || !of_ridge)
      of_ridge.emplace(source, settled(source, with(objective, 1, least)));
    const WideDesign& design = *of_ridge;
    const Kernel kernel = design.kernel(least > 0 ? kept : nullptr);
    const Cholesky factor = kernel.factor(least);
    const Table root = factor.inverse_root();
    const Pencil pencil =
        Pencil::of(root, factors.any() ? least * inner_products(root, root) : Table(), factors);
    Table lines = Table::Zero(room, rows);
    lines.topRows(rows) = pencil.basis;
    const Table along = inner_products(pencil.basis, kernel.unit),
                right = inner_products(pencil.basis, design.targets);
    const Indices held = factor.held();
    // Monomials are rounded, and too alike for what is left to mean much.
    const bool is_singular =
        (design.roots(held).array() > 0).any() ||
        (objective.degree > 1 && factor.amplification() > kMostMonomialAmplification);
    parallel_for(pencil.count(), [&](Index position) {
      Vector diagonal(room);
      pencil.write_forms(position, columns_of(std::as_const(lines)), room, diagonal.data());
      const double of_unit = along.cwiseProduct(pencil.solve(position, along)).sum();
      const Vector divisors =
          (diagonal.head(rows) - of_unit * kernel.unit.cwiseAbs2()).cwiseProduct(design.roots);
      auto own = residuals.middleCols((done + position) * targets, targets);
      own = -((divisors.array() > 0).select(divisors.cwiseInverse(), 0).matrix().asDiagonal() *
              multiply_tables(pencil.basis, pencil.solve(position, right)));
      if (is_singular) own.setConstant(kInfinity);
    });
    done += pencil.count();
  });
  return residuals;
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
  LeastSquaresOptions on_digest;
  on_digest.with_doubts = true;
  LeastSquaresObjective own = with(objective, -1, 0);
  std::unique_ptr<Terms> terms;
  for (Index at = 0; at < size_of(candidates); ++at) {
    const Candidate& candidate = candidates[at];
    LeastSquaresFit fit;
    if (train.digest) {
      if (candidate.degree != own.degree) {
        own = train.digest->settled(with(objective, candidate.degree, 1));
        terms = train.digest->terms(own);
      }
      fit = fit_narrow(*terms, with(own, own.degree, own.ridge * candidate.ridge), on_digest);
      // The basis suits all the rows. Without an outlier that shaped it, it may not suit these.
      trial.has_converged &= test.digest->reach(fit.doubts) <= kMostDoubt;
      trial.errors.col(at) = test.digest->errors(fit.basis_coefficients);
    } else {
      if (candidate.degree != own.degree) own = objective;
      own = settled(*rows, with(own, candidate.degree, candidate.ridge));
      fit = fit_least_squares(*rows, own, own_options);
      if (candidate.degree == 1) own_options.start = fit.coefficients;
      trial.errors.col(at) =
          errors_on(fit.basis.shift.size() > 0 ? test.rows->transformed(fit.basis) : *test.rows,
                    fit.basis_coefficients);
    }
    trial.has_converged &= fit.has_converged;
    if (with_coefficients) trial.coefficients.push_back(std::move(fit.coefficients));
    poll_interrupt();
  }
  return trial;
}

double largest_lasso(Part part, const LeastSquaresObjective& objective) {
  return fitter_of(part, objective)->largest_lasso();
}

LeftOutErrors leave_one_out(const Source& source, const Digest* digest,
                            const LeastSquaresObjective& objective, const Indices& degrees,
                            const Vector& ridges, bool with_residuals, Table* kernel) {
  if (digest)
    return leave_out_of_digest(source, *digest, objective, degrees, ridges, with_residuals);
  source.sum(TargetSums{});  // which refuses targets whose squares underflow
  const Index rows = source.shape().rows, each = ridges.size() * objective.targets;
  Table residuals(rows, size_of(degrees) * each);
  for (Index at = 0; at < size_of(degrees); ++at) {
    if (degrees[at] == 1) {
      residuals.middleCols(at * each, each) =
          leave_out_of_kernel(source, with(objective, 1, 0), ridges, kernel);
      continue;
    }
    const Transform monomials =
        monomial_basis(source.shape().columns, with(objective, degrees[at], 0));
    Table kept;
    residuals.middleCols(at * each, each) = leave_out_of_kernel(
        source.transformed(monomials).copied(), with(objective, degrees[at], 0), ridges, &kept);
  }
  const View& given = source.rows().weights;
  const Vector weights = given.empty() ? Table::Ones(rows, 1) : as_table(DenseMatrix(given));
  const Vector squares = Vector::NullaryExpr(residuals.cols(), [&](Index k) {
    return (weights.array() > 0)
        .select(weights.cwiseProduct(residuals.col(k).cwiseAbs2()), 0)
        .sum();
  });
  return {squares, with_residuals ? std::move(residuals) : Table()};
}

}  // namespace vorofit
