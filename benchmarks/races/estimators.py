"""The libraries that offer scikit-learn's estimator classes."""

from importlib import import_module

from harness.machine import INSTALLED, LACKING


def peer_classes(name):
    """{library: class} for "LogisticRegression", say."""
    packages = {"intelex": "sklearnex"} if "sklearnex" in INSTALLED and name not in LACKING else {}
    packages["scikit-learn"] = "sklearn"
    return {
        library: getattr(import_module(f"{package}.linear_model"), name)
        for library, package in packages.items()
    }
