"""scikit-learn's fit callbacks, at no cost to an estimator that has none."""

from typing import Any, Self

from sklearn.callback import with_callbacks


class FitCallbacks:
    """A context for one fit. Each iteration of the solver is a subtask."""

    def __init__(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> None:
        state = vars(estimator)
        self.are_set = "_skl_callbacks" in state or "_parent_callback_ctx" in state
        metadata = None if sample_weight is None else {"sample_weight": sample_weight}
        self._arguments = {"estimator": estimator, "X": X, "y": y, "metadata": metadata}
        self._iteration = -1

    def __enter__(self) -> Self:
        if self.are_set:
            self._context = self._arguments["estimator"]._init_callback_context(max_subtasks=None)
            self._context.call_on_fit_task_begin(**self._arguments)
        return self

    def after_step(self, iteration: int, **attributes: Any) -> bool:
        """Whether a callback asks for the fit to stop."""
        if not self.are_set or iteration == self._iteration:
            return False
        self._iteration = iteration
        arguments = {**self._arguments, "reconstruction_attributes": attributes}
        task = self._context.subcontext(task_name="iteration")
        task.call_on_fit_task_begin(**arguments)
        return bool(task.call_on_fit_task_end(**arguments))

    def __exit__(self, error_type: object, *details: object) -> None:
        def finish(estimator: Any) -> None:
            if error_type is None:
                self._context.call_on_fit_task_end(**self._arguments, reconstruction_attributes={})

        if self.are_set:
            with_callbacks(finish)(self._arguments["estimator"])  # tears the callbacks down
