"""From a fit and its data to a table of standard errors."""

from ._covariance import with_firths_weights
from ._diagnosis import explain_separation
from ._least_squares import summarise_least_squares
from ._logistic import summarise_logistic
from ._subject import Subject, require_options, require_same_data
from ._summary import Summary

__all__ = [
    "Subject",
    "Summary",
    "explain_separation",
    "require_options",
    "require_same_data",
    "summarise_least_squares",
    "summarise_logistic",
    "with_firths_weights",
]
