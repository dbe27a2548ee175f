// Predictions for the rows of a matrix. All throw NotFinite if a score is not finite.
#pragma once

#include "vorofit/matrix/matrix.hpp"
#include "vorofit/prediction/labels.hpp"

namespace vorofit {

struct LinearModel {
  Lines coefficients;                  // a line a class; one line for two classes
  const double* intercepts = nullptr;  // none: 0
};

enum class Output { scores, probabilities, log_probabilities };

// Writes a row of `out` for each of `rows`: a score a line of the model, or a probability a class.
// One-vs-rest probabilities are the logistic functions of the scores, divided by their sum.
void predict_numbers(const Matrix& matrix, Selection rows, const LinearModel& model, Output output,
                     bool is_one_vs_rest, double* out);

// The first class with the largest score; with one line, the second class if its score is above 0.
void predict_labels(const Matrix& matrix, Selection rows, const LinearModel& model,
                    const LabelWriter& writer);

// The same two from scores that still lack the intercepts, with a column for each row.
void predict_numbers(const Table& scores, const LinearModel& model, Output output,
                     bool is_one_vs_rest, double* out);
void predict_labels(const Table& scores, const LinearModel& model, const LabelWriter& writer);

// X * coefficients, whose rows past the columns of X are ignored.
Table multiply(const Matrix& matrix, const Table& coefficients);

}  // namespace vorofit
