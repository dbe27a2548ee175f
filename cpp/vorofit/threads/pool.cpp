#include "vorofit/threads/pool.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "vorofit/threads/interrupt.hpp"

namespace vorofit {
namespace {

// A solver starts a pass every few microseconds, and waking a sleeping thread takes tens.
constexpr auto kSpinTime = std::chrono::microseconds(400);

std::atomic<int> limit{1};
thread_local bool works_alone = false;

Indices worker_cores;

// Its creator moves it: on that thread's own core, it might not get to run at all.
void move_to_worker_cores([[maybe_unused]] std::thread& worker) {
#ifdef __linux__
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (const Index core : worker_cores) CPU_SET(core, &cores);
  if (!worker_cores.empty()) pthread_setaffinity_np(worker.native_handle(), sizeof cores, &cores);
#endif
}

template <class Condition>
bool spin_until(const Condition& is_met) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (!is_met()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

class Pool {
 public:
  static Pool& instance() {
    // Threads do not survive fork, so the child abandons the parent's pool. No pool is ever
    // destroyed: its workers may still be asleep when the process exits.
    static Pool* pool = [] {
      pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
      return new Pool;
    }();
    return *pool;
  }

  bool try_run(Index tasks, int helpers, const std::function<void(Index)>& task) {
    if (busy_.exchange(true)) return false;
    hire(helpers);
    task_ = &task;
    tasks_ = tasks;
    next_task_ = 0;
    failed_ = false;
    seats_ = helpers;
    notify(wake_, sleepers_);
    work();
    seats_ = 0;
    wait_for_helpers();
    const std::exception_ptr error = std::exchange(error_, nullptr);
    busy_ = false;
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  void hire(int helpers) {
    try {
      for (; hired_ < helpers; ++hired_) {
        std::thread worker([this] { serve(); });
        move_to_worker_cores(worker);
        worker.detach();
      }
    } catch (const std::system_error&) {
      // The threads that exist, the caller among them, take the tasks of those that cannot.
    }
  }

  void notify(std::condition_variable& condition, const std::atomic<int>& waiting) {
    if (waiting == 0) return;
    const std::lock_guard lock(mutex_);
    condition.notify_all();
  }

  template <class Action>
  void keep_first_error(const Action& action) {
    try {
      action();
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  void work() {
    keep_first_error([&] {
      for (Index task; !failed_ && (task = next_task_++) < tasks_;) {
        (*task_)(task);
        poll_interrupt();
      }
    });
  }

  void wait_for_helpers() {
    const auto all_left = [&] { return helping_ == 0; };
    if (spin_until(all_left)) return;
    ++waiting_callers_;
    while (!all_left()) {
      keep_first_error(poll_interrupt);
      std::unique_lock lock(mutex_);
      done_.wait_for(lock, std::chrono::milliseconds(20), all_left);
    }
    --waiting_callers_;
  }

  [[noreturn]] void serve() {
    const InterruptScope stop_with_the_others([] {
      if (instance().failed_) throw std::exception();
    });
    const auto has_seat = [&] { return seats_ > 0; };
    for (;;) {
      if (!spin_until(has_seat)) {
        std::unique_lock lock(mutex_);
        ++sleepers_;
        // Woken too late for this job, a thread still spins for the next one.
        if (!has_seat()) wake_.wait(lock);
        --sleepers_;
      }
      // Announced before the seat is taken, so a caller that sees nobody may leave.
      ++helping_;
      int seats = seats_;
      if (seats > 0 && seats_.compare_exchange_strong(seats, seats - 1)) work();
      --helping_;
      notify(done_, waiting_callers_);
    }
  }

  const std::function<void(Index)>* task_ = nullptr;
  Index tasks_ = 0;
  int hired_ = 0;
  std::exception_ptr error_;
  std::atomic<Index> next_task_{0};
  std::atomic<bool> busy_{false}, failed_{false};
  std::atomic<int> seats_{0}, helping_{0}, sleepers_{0}, waiting_callers_{0};
  std::mutex mutex_;
  std::condition_variable wake_, done_;
};

}  // namespace

int thread_limit() { return limit; }
void set_thread_limit(int threads) { limit = std::max(threads, 1); }

void set_worker_cores(Indices cores) { worker_cores = std::move(cores); }

bool set_works_alone(bool alone) { return std::exchange(works_alone, alone); }

void run_in_pool(Index tasks, const std::function<void(Index)>& task) {
  const int helpers = static_cast<int>(std::min<Index>(limit, tasks)) - 1;
  if (helpers > 0 && !works_alone && Pool::instance().try_run(tasks, helpers, task)) return;
  for (Index index = 0; index < tasks; ++index) {
    task(index);
    poll_interrupt();
  }
}

Index count_stripes(double cycles, Index partial_size) {
  // With s stripes on many threads the time is cycles / s + overhead * s.
  const double overhead = 10000 + 4 * static_cast<double>(partial_size);
  constexpr Index kMostStripes = 64, kMostPartialNumbers = 1 << 26;
  Index stripes = 1;
  while (stripes < kMostStripes &&
         4 * static_cast<double>(stripes * stripes) * overhead <= cycles &&
         (stripes == 1 || 2 * stripes * partial_size <= kMostPartialNumbers)) {
    stripes *= 2;
  }
  return stripes;
}

}  // namespace vorofit
