#include "vorofit/solvers/quadratic.hpp"

#include "vorofit/reductions/hessian_product.hpp"
#include "vorofit/reductions/moments.hpp"

namespace vorofit {

namespace {

class MatrixQuadratic final : public Quadratic {
 public:
  explicit MatrixQuadratic(const Table& matrix)
      : matrix_(matrix), product_(Vector::Zero(matrix.rows())) {
    diagonal = matrix.diagonal();
  }

  double product_at(Index at) override { return product_[at]; }
  void move(Index at, double change) override { product_ += change * matrix_.col(at); }
  Vector multiply(const Indices& support, const Vector& vector) override {
    return matrix_(support, support).lazyProduct(vector);
  }

 private:
  const Table& matrix_;
  Vector product_;
};

class ProductQuadratic final : public Quadratic {
 public:
  using Multiply = std::function<Vector(const Vector&)>;

  ProductQuadratic(Vector of_diagonal, Multiply multiply)
      : multiply_(std::move(multiply)), moved_(Vector::Zero(of_diagonal.size())), product_(moved_) {
    diagonal = std::move(of_diagonal);
  }

  double product_at(Index at) override {
    if (std::exchange(has_moved_, false)) product_ = multiply_(moved_);
    return product_[at];
  }
  void move(Index at, double change) override {
    moved_[at] += change;
    has_moved_ = true;
  }
  Vector multiply(const Indices& support, const Vector& vector) override {
    Vector whole = Vector::Zero(moved_.size());
    whole(support) = vector;
    return multiply_(whole)(support);
  }
  bool has_coordinates() const override { return false; }

 private:
  const Multiply multiply_;
  Vector moved_, product_;
  bool has_moved_ = false;
};

}  // namespace

std::unique_ptr<Quadratic> quadratic_of_matrix(const Table& matrix) {
  return std::make_unique<MatrixQuadratic>(matrix);
}

std::unique_ptr<Quadratic> quadratic_of_products(const Problem& problem, const Predictor& predictor,
                                                 const Indices& entries) {
  const Table squares =
      problem.source.sum(Moments{predictor}).squares.colwise() + problem.penalty.ridge;
  return std::make_unique<ProductQuadratic>(
      squares.reshaped()(entries), [&problem, predictor, entries](const Vector& vector) -> Vector {
        Table direction = Table::Zero(problem.width(), problem.lines);
        direction.reshaped()(entries) = vector;
        return problem.hessian_times(predictor, direction).reshaped()(entries);
      });
}

std::unique_ptr<Quadratic> quadratic_of_hessian(const Hessian& hessian) {
  return std::make_unique<ProductQuadratic>(
      hessian.matrix().diagonal(),
      [&hessian](const Vector& vector) -> Vector { return hessian.multiply(vector).crossed; });
}

}  // namespace vorofit
