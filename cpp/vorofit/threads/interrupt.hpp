#pragma once

namespace vorofit {

// While it lives, poll_interrupt() on this thread calls `check` about every 100 ms.
// `check` stops the work by throwing.
class InterruptScope {
 public:
  explicit InterruptScope(void (*check)());
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

 private:
  void (*outer_check_)();
};

// Cheap enough to call after every few microseconds of work.
void poll_interrupt();

}  // namespace vorofit
