// Least squares by the iterative solvers and the certificate that logistic regression uses.
#pragma once

#include "vorofit/solvers/least_squares/digest.hpp"
#include "vorofit/solvers/least_squares/path.hpp"

namespace vorofit {

struct Strength {
  double ridge, lasso;
};

// One set of rows or its digest, surveyed once for any number of penalties and targets.
class ElasticNetFitter {
 public:
  ElasticNetFitter(const Source& source, const LeastSquaresObjective& objective);
  ElasticNetFitter(const Digest& digest, const LeastSquaresObjective& objective);
  ElasticNetFitter(const ElasticNetFitter&) = delete;

  // The least lasso under which every coefficient of the first target is 0.
  double largest_lasso() const;
  // Each fit starts from the one before. The thetas are in the user's units, and the values are
  // over the total weight.
  Path path(Index target, const std::vector<Strength>& strengths,
            const LeastSquaresOptions& options) const;

 private:
  void survey(const Vector& deviations, bool has_intercept);
  double weight() const {
    return columns_->mean_weight * static_cast<double>(source_.shape().rows);
  }
  double null_squares(Index target) const;  // of its residuals without any column
  double scale_of(Index target) const;
  Problem problem(Index target, Strength strength) const;
  // A digest is centred, and its problem has no intercept.
  void restore_intercepts(Index target, Path& path, double tolerance) const;

  const LeastSquaresObjective objective_;
  const Digest* digest_ = nullptr;
  Digest::Columns digested_;
  TargetSums::Result sums_;
  Source source_;
  std::shared_ptr<const Columns> columns_;
  std::shared_ptr<const Table> gram_;
  Vector units_;
  Indices kept_;  // the rows of the user's theta that the problem has; empty for all
};

LeastSquaresFit fit_elastic_net(const Source& source, const LeastSquaresObjective& objective,
                                const LeastSquaresOptions& options, const Digest* digest);

}  // namespace vorofit
