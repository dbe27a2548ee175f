#include "vorofit/reductions/loss_sum.hpp"

#include "vorofit/reductions/block_pass.hpp"

namespace vorofit {

LossSum::Result LossSum::over(const Rows& rows) const {
  return sum_blocks(rows, predictor, {with_gradient ? predictor.theta.size() : 0},
                    [&](BlockPass& pass) {
                      pass.lines.keeps_curvature = false;
                      pass.for_each([&](Selection) {
                        pass.apply_loss();
                        if (with_gradient) pass.add_to_gradient();
                      });
                      return pass.finish();
                    });
}

}  // namespace vorofit
