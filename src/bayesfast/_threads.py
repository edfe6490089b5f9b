"""The process's one thread pool. No other module starts a thread.

OpenMP is not used because its GNU runtime hangs after `fork`.
"""

import functools
import operator
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar

MAX_THREADS = 1024

_process_limit: int | None = None
_block_limit: ContextVar[int | None] = ContextVar("bayesfast_threads", default=None)


def _checked_count(count: int, source: str) -> int:
    if not 1 <= operator.index(count) <= MAX_THREADS:
        raise ValueError(f"{source} must be from 1 to {MAX_THREADS}, not {count}.")
    return operator.index(count)


@functools.cache
def _default_limit() -> int:
    if chosen := os.environ.get("BAYESFAST_NUM_THREADS", "").strip():
        if not chosen.isdecimal():
            raise ValueError(f"BAYESFAST_NUM_THREADS must be a whole number from 1 up, not {chosen!r}.")
        return _checked_count(int(chosen), "BAYESFAST_NUM_THREADS")
    import joblib  # slow to import; it knows about affinity and container quotas

    cores = min(int(joblib.cpu_count()), MAX_THREADS)
    # joblib's workers are told their share of the cores through this variable.
    cap = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(cores, int(cap)) if cap.isdecimal() and int(cap) else cores


def get_num_threads() -> int:
    """The most threads that one call may use at this point in the program.

    Returns
    -------
    int
        The limit of the innermost `threads` block, or else that of `set_num_threads`, or else the default.
    """
    return _block_limit.get() or _process_limit or _default_limit()


def set_num_threads(n: int | None) -> None:
    """Set the most threads that one call may use, for the whole process.

    Parameters
    ----------
    n : int or None
        From 1 to 1024. None restores the default: `BAYESFAST_NUM_THREADS` if that is set, and otherwise the number
        of available cores, capped by `OMP_NUM_THREADS`.

    Examples
    --------
    >>> set_num_threads(3)
    >>> get_num_threads()
    3
    >>> set_num_threads(None)
    """
    global _process_limit
    _process_limit = None if n is None else _checked_count(n, "The number of threads")


@contextmanager
def threads(n: int) -> Iterator[None]:
    """Limit the calls that this thread makes inside a `with` block to `n` threads.

    Parameters
    ----------
    n : int
        From 1 to 1024.

    Returns
    -------
    context manager
        It restores the earlier limit on exit, and can also decorate a function.

    Examples
    --------
    >>> with threads(1):
    ...     get_num_threads()
    1
    """
    token = _block_limit.set(_checked_count(n, "The number of threads"))
    try:
        yield
    finally:
        _block_limit.reset(token)


class _Pool:
    """Worker threads that join a caller's job, while callers and workers together stay within the limit."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.executor = ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="bayesfast")  # starts threads on demand
        self.lock = threading.Lock()
        self.busy = 0

    @contextmanager
    def run_alongside(self, work: Callable[[], None], wanted: int, limit: int) -> Iterator[None]:
        """Run `work` on up to `wanted` workers during the `with` block, and wait for them at its end."""
        with self.lock:
            n_workers = max(0, min(wanted, limit - self.busy - 1))
            self.busy += n_workers + 1
        futures: list[Future[None]] = []
        try:
            with suppress(RuntimeError):  # at interpreter exit, or out of threads: the caller does it all
                for _ in range(n_workers):
                    futures.append(self.executor.submit(work))
            yield
            for future in futures:
                if not future.cancel():
                    future.result()
        finally:
            with self.lock:
                self.busy -= n_workers + 1


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)
    os.register_at_fork(after_in_child=_default_limit.cache_clear)


def map_all[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Apply `function` to each item, on the caller's thread and the pool's. Raise the earliest item's error."""
    if len(items) < 2 or (limit := get_num_threads()) == 1:
        return [function(item) for item in items]
    waiting = list(enumerate(items))[::-1]
    results: dict[int, Result] = {}
    errors: dict[int, Exception] = {}

    def work() -> None:
        while not errors:
            try:
                position, item = waiting.pop()
            except IndexError:
                return
            try:
                results[position] = function(item)
            except Exception as error:
                errors[position] = error

    try:
        with _pool.run_alongside(work, len(items) - 1, limit):
            work()
    finally:
        waiting.clear()  # after Ctrl-C, workers finish their item and stop
    if errors:
        first = errors.pop(min(errors))
        errors.clear()
        try:
            raise first
        finally:
            del first  # or a reference cycle through its traceback would keep the caller's arrays alive
    return [results[position] for position in range(len(items))]


def map_in_waves[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map_all` for large results: in order, with only one result for each thread alive at a time."""
    wave = get_num_threads() if len(items) > 1 else 1
    for start in range(0, len(items), wave):
        yield from map_all(function, items[start : start + wave])


def row_blocks(n_rows: int, block_rows: float) -> list[tuple[int, int]]:
    """(start, stop) of consecutive blocks."""
    step = max(1, int(block_rows))
    return [(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]
