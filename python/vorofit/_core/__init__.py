"""Picks the build of the core that this processor runs, and sets up its threads."""

import os
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

import threadpoolctl

from ._processor import instruction_sets
from .threads import default_threads, requested_threads


def _choose_instruction_set() -> str:
    available = instruction_sets()
    chosen = os.environ.get("VOROFIT_ISA") or available[-1]
    if chosen not in available:
        raise ImportError(f"VOROFIT_ISA is {chosen!r}; this processor and build offer {available}")
    return chosen


_INSTRUCTION_SET = _choose_instruction_set()
if TYPE_CHECKING:
    from . import _extension as core
else:
    core = import_module(f"._vorofit_{_INSTRUCTION_SET}", __package__)

__version__ = core.version


class _ThreadController(threadpoolctl.LibController):
    user_api = internal_api = "vorofit"
    filename_prefixes = ("_vorofit_",)

    def get_num_threads(self) -> int:
        return core.thread_limit()

    def set_num_threads(self, num_threads: int) -> None:
        core.set_thread_limit(num_threads)

    def get_version(self) -> str:
        return __version__


core.set_default_threads(partial(default_threads, requested_threads()))
threadpoolctl.register(_ThreadController)


def info() -> dict[str, str | int]:
    """The version, the instruction set in use ("isa") and the number of threads."""
    return {"version": __version__, "isa": _INSTRUCTION_SET, "threads": core.thread_limit()}
