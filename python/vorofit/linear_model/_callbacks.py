"""scikit-learn's fit callbacks, at no cost to an estimator that has none."""

from importlib.util import find_spec
from typing import Any, Self

from sklearn import get_config
from sklearn.utils.metadata_routing import get_routing_for_object

if find_spec("sklearn.callback"):
    from sklearn.callback import CallbackSupportMixin, with_callbacks
else:

    class CallbackSupportMixin:  # type: ignore[no-redef]
        """scikit-learn has callbacks from 1.9 on."""


class FitCallbacks:
    """A context for one fit. Each step of the solver is a subtask."""

    def __init__(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> None:
        state = vars(estimator)
        self.are_set = "_skl_callbacks" in state or "_parent_callback_ctx" in state
        self._estimator, self._weights = estimator, sample_weight
        self._arguments = {"estimator": estimator, "X": X, "y": y}
        self._last_state: dict[str, Any] | None = None

    def _call(self, context: Any, hook: str, **more: Any) -> bool:
        callbacks = getattr(self._estimator, "_skl_callbacks", [])
        is_wanted = self._weights is not None
        # From 1.10 on, routing refuses what no callback has asked for.
        if is_wanted and get_config()["enable_metadata_routing"]:
            is_wanted = bool(callbacks) and (
                not hasattr(callbacks, "get_metadata_routing")
                or bool(get_routing_for_object(callbacks).consumes(hook, ["sample_weight"]))
            )
        metadata = {"sample_weight": self._weights} if is_wanted else None
        return bool(getattr(context, f"call_{hook}")(**self._arguments, metadata=metadata, **more))

    def __enter__(self) -> Self:
        if self.are_set:
            self._context = self._estimator._init_callback_context(max_subtasks=None)
            self._call(self._context, "on_fit_task_begin")
        return self

    def after_step(self, fitted: dict[str, Any]) -> bool:
        """Whether a callback asks for the fit to stop."""
        if not self.are_set:
            return False

        # The copy that callbacks get has its whole state replaced, so no earlier fit shows in it.
        state = {"__dict__": self._estimator._unfitted_state() | fitted}
        task = self._context.subcontext(task_name="iteration")
        self._call(task, "on_fit_task_begin", reconstruction_attributes=self._last_state)
        self._last_state = state
        return self._call(task, "on_fit_task_end", reconstruction_attributes=state)

    def __exit__(self, error_type: object, *details: object) -> None:
        def finish(estimator: Any) -> None:
            if error_type is None:
                self._call(self._context, "on_fit_task_end", reconstruction_attributes={})

        if self.are_set:
            with_callbacks(finish)(self._estimator)  # tears the callbacks down
