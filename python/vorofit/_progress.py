"""Progress bars."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

Report = Callable[..., None]
_SILENT = nullcontext(None)


@contextmanager
def _shown(description: str, total: int | None) -> Iterator[Report]:
    from tqdm.auto import tqdm

    with tqdm(total=total, desc=description, unit="step", miniters=0) as bar:

        def report(done: int | None = None, note: str = "", advances: bool = True) -> None:
            bar.set_postfix_str(note, refresh=False)
            bar.update(advances if done is None else done - bar.n)

        yield report


def progress_bar(
    is_shown: object, description: str, total: int | None = None
) -> AbstractContextManager[Report | None]:
    """Gives report(steps done, or None for one more; note), or None if no bar is to be shown."""
    return _shown(description, total) if is_shown else _SILENT
