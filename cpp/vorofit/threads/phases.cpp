#include "vorofit/threads/phases.hpp"

#include <atomic>
#include <thread>

#include "vorofit/threads/interrupt.hpp"
#include "vorofit/threads/pool.hpp"

namespace vorofit {
namespace {

constexpr Index kSpinsBeforeYielding = 20000, kPhasesPerPoll = 64;

struct alignas(64) Counter {
  std::atomic<Index> value{0};
};

}  // namespace

void run_phases(Index threads, const std::function<Index()>& next,
                const std::function<void(Index)>& task) {
  if (threads == 1) {
    for (Index tasks, number = 1; (tasks = next()) > 0; ++number) {
      for (Index at = 0; at < tasks; ++at) task(at);
      if (number % kPhasesPerPoll == 0) poll_interrupt();
    }
    return;
  }
  constexpr Index kBase = kMostPhaseTasks + 1;
  Counter phase, unfinished;                     // the phase is its number * kBase + its tasks
  std::vector<Counter> claims(kMostPhaseTasks);  // the last phase in which each task was taken
  const auto begin = [&](Index number) {
    const Index tasks = next();
    unfinished.value.store(tasks, std::memory_order_relaxed);
    phase.value.store(number * kBase + tasks, std::memory_order_release);
  };
  const auto wait_for_other_than = [&](Index seen) {
    for (Index spins = 0;; ++spins) {
      if (const Index now = phase.value.load(std::memory_order_acquire); now != seen) return now;
      if (spins < kSpinsBeforeYielding) continue;
      std::this_thread::yield();
      poll_interrupt();
    }
  };

  begin(1);
  parallel_for(threads, [&](Index thread) {
    for (Index seen = 0, turns = 1; (seen = wait_for_other_than(seen)) % kBase > 0; ++turns) {
      const Index number = seen / kBase, tasks = seen % kBase;
      // Its own share first, and then any task that a late thread has not taken.
      for (Index at = 0, own = split(tasks, thread, threads).begin; at < tasks; ++at) {
        const Index chosen = (own + at) % tasks;
        Index claim = claims[chosen].value.load(std::memory_order_relaxed);
        if (claim >= number || !claims[chosen].value.compare_exchange_strong(claim, number))
          continue;
        task(chosen);
        if (--unfinished.value > 0) continue;
        begin(number + 1);
        break;
      }
      if (turns % kPhasesPerPoll == 0) poll_interrupt();
    }
  });
}

}  // namespace vorofit
