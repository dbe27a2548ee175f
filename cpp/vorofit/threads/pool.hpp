#pragma once

#include <functional>

#include "vorofit/types.hpp"

namespace vorofit {

int thread_limit();
void set_thread_limit(int threads);
// For workers that start later, in place of the cores of the thread that starts them. Linux only.
void set_worker_cores(Indices cores);

// Keeps the calling thread's work on that thread, for when another scheduler already fills the
// cores. Returns the earlier setting.
bool set_works_alone(bool alone);

void run_in_pool(Index tasks, const std::function<void(Index)>& task);

// Runs task(0) ... task(tasks - 1) in any order, and rethrows the first exception. The calling
// thread takes part, and works alone when the pool is busy: nested in a task, or serving another
// caller.
template <class Task>
void parallel_for(Index tasks, const Task& task) {
  if (tasks == 1) {
    task(Index{0});
  } else {
    run_in_pool(tasks, std::cref(task));
  }
}

// How many stripes to cut `cycles` of work into, when each stripe also has to clear and add
// `partial_size` numbers. It depends on the work alone, never on the threads, so that sums taken
// stripe by stripe have the same bits on any machine with the same instruction set.
Index count_stripes(double cycles, Index partial_size = 0);

struct Range {
  Index begin = 0;
  Index end = 0;
  Index size() const { return end - begin; }
};

// Part `part` of [0, size) cut into `parts`, at multiples of `step`.
inline Range split(Index size, Index part, Index parts, Index step = 1) {
  if (parts == 1) return {0, size};
  const Index steps = divide_up(size, step);
  return {std::min(size, steps * part / parts * step),
          std::min(size, steps * (part + 1) / parts * step)};
}

}  // namespace vorofit
