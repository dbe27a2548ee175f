"""From a fit and its data to a table of standard errors."""

from ._errors import check_summarisable, summarise_least_squares, summarise_logistic
from ._summary import Summary

__all__ = ["Summary", "check_summarisable", "summarise_least_squares", "summarise_logistic"]
