"""How many threads the core starts with, and on which cores."""

import os
from ctypes import c_int

import threadpoolctl


def _cores_before_binding() -> list[int]:
    """Told to bind, OpenMP confines the thread that loads it to one core, and new threads inherit
    that. Its places are the cores that the process had. Empty if nothing asks for binding."""
    asks = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"} & os.environ.keys()
    if not asks or not hasattr(os, "sched_getaffinity"):
        return []
    cores = os.sched_getaffinity(0)
    for library in threadpoolctl.ThreadpoolController().select(user_api="openmp").lib_controllers:
        runtime = library.dynlib
        for place in range(runtime.omp_get_num_places()):
            numbers = (c_int * runtime.omp_get_place_num_procs(place))()
            runtime.omp_get_place_proc_ids(place, numbers)
            cores.update(numbers)
    return sorted(cores)


def requested_threads() -> int:
    """0 if there is no request. OpenMP allows a list, with a number for each level of nesting."""
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return int(requested) if requested.isdecimal() else 0


def default_threads(requested: int) -> tuple[int, list[int]]:
    """Their number, and their cores if those are not the starting thread's.

    The core asks before its first long call, since joblib takes ten times as long to import as it.
    """
    from concurrent.futures import ThreadPoolExecutor

    import joblib

    cores = _cores_before_binding()
    if requested or not cores:
        return requested or joblib.cpu_count(), cores
    # joblib knows a container's quota, but counts only the cores of the thread that asks.
    with ThreadPoolExecutor(1, initializer=os.sched_setaffinity, initargs=(0, cores)) as unbound:
        return unbound.submit(joblib.cpu_count).result(), cores
