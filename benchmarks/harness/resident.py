"""This process's resident memory as Linux counts it, so native allocations are included."""

import re
from pathlib import Path

import pytest

STATUS = Path("/proc/self/status")
needs_linux = pytest.mark.skipif(not STATUS.exists(), reason="reads Linux's /proc")


def _megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+) kB", STATUS.read_text())[1]) * 1024 / 1e6


def current_megabytes():
    return _megabytes("VmRSS")


def peak_megabytes():
    return _megabytes("VmHWM")


def reset_peak():
    STATUS.with_name("clear_refs").write_text("5")
