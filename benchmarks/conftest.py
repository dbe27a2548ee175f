"""Fixtures that run a race, and the table that ends the run."""

import json
from dataclasses import asdict
from pathlib import Path
from statistics import geometric_mean

import pytest
from harness import report
from harness.race import run

RESULTS, FIGURES = [], []


def pytest_addoption(parser):
    parser.addoption("--results", type=Path, metavar="FILE", help="write the table as JSON")


def pytest_configure(config):
    # The peers warn of loose tolerances and deprecations; here the gap judges an answer.
    config.addinivalue_line("filterwarnings", "ignore")


@pytest.fixture
def contest(benchmark):
    """contest(case, race, target) checks the answer and adds a row to the table."""

    def repeat(call, rounds, iterations):
        benchmark.pedantic(call, rounds=rounds, iterations=iterations)
        return benchmark.stats.stats.data if benchmark.enabled else []

    def enter(case, race, target):
        result = run(case, race, target, repeat)
        benchmark.extra_info.update(asdict(result))
        RESULTS.append(result)
        return result

    return enter


@pytest.fixture(scope="session")
def record():
    """record(case, value, unit, target, met) adds a figure below the table."""
    return lambda *fields: FIGURES.append(report.Figure(*fields))


@pytest.fixture(scope="session")
def mean_of_ratios(record):
    """The body of a fixture that collects ratios, and reports their geometric mean at the end."""

    def collect(group, cases, target):
        ratios = []
        yield ratios
        if ratios:
            mean = geometric_mean(ratios)
            case = f"{group}: geometric mean of {len(ratios)} of {cases} problems"
            record(case, mean, "x", f"at least {target}", mean >= target)

    return collect


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter, config):
    yield  # the table comes last, after pytest-benchmark's own
    terminalreporter.section("vorofit against its peers")
    terminalreporter.line(report.conditions_text())
    if RESULTS:
        terminalreporter.line("\n".join(["", report.HEADING, *map(report.result_line, RESULTS)]))
    terminalreporter.line("\n".join(["", *map(report.figure_line, FIGURES)]))
    if file := config.getoption("--results"):
        contents = {
            "conditions": report.conditions(),
            "results": [asdict(result) for result in RESULTS],
            "figures": [asdict(figure) for figure in FIGURES],
        }
        file.write_text(json.dumps(contents, indent=1))
