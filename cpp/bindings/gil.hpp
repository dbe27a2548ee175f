// Releasing the GIL around the core's work, and taking it back for Ctrl-C and callbacks.
#pragma once

#include <pybind11/pybind11.h>
#include <unistd.h>

#include "vorofit/threads/interrupt.hpp"

namespace vorofit::bindings {

// Python ends a daemon thread that asks for the GIL during shutdown by unwinding its stack, which
// through a destructor aborts the process. Such a thread waits for the exit instead.
inline void take_gil() {
  try {
    PyEval_RestoreThread(PyGILState_GetThisThreadState());
  } catch (...) {
    for (;;) pause();
  }
}

struct GilReleased {
  GilReleased() { PyEval_SaveThread(); }
  ~GilReleased() { take_gil(); }
};

// Only on a thread that is within a GilReleased.
struct GilHeld {
  GilHeld() { take_gil(); }
  ~GilHeld() { PyEval_SaveThread(); }
};

// With the GIL held: asks Python for the default threads, the first time.
void settle_threads();

// Runs `work` with the GIL released and Ctrl-C polled, unless it takes less time than that would.
template <class Work>
auto without_gil(double cycles, const Work& work) {
  if (cycles < 2e4) return work();
  settle_threads();
  const GilReleased released;
  const InterruptScope scope([] {
    const GilHeld held;
    if (PyErr_CheckSignals() != 0) throw pybind11::error_already_set();
  });
  return work();
}

}  // namespace vorofit::bindings
