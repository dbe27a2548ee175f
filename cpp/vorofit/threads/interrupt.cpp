#include "vorofit/threads/interrupt.hpp"

#include <chrono>
#include <utility>

namespace vorofit {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kPeriod = std::chrono::milliseconds(100);

struct Watch {
  void (*check)() = nullptr;
  Clock::time_point due;
};
thread_local Watch watch;

}  // namespace

InterruptScope::InterruptScope(void (*check)()) : outer_check_(std::exchange(watch.check, check)) {}
InterruptScope::~InterruptScope() { watch.check = outer_check_; }

void poll_interrupt() {
  Watch& own = watch;
  if (own.check == nullptr) return;
  const auto now = Clock::now();
  if (now < own.due) return;
  own.due = now + kPeriod;
  own.check();
}

}  // namespace vorofit
