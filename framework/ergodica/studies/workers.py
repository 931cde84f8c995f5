"""Handing points to a pool of processes, or to a Dask cluster."""

import collections
import concurrent.futures as futures
import contextlib
from collections.abc import Generator, Iterator, Sequence
from typing import Any

from ergodica.errors import BackendError
from ergodica.results.bundles import Bundle
from ergodica.studies.points import Point, run_point

Outcome = tuple[Point, Bundle | str]

_IDLE = 60  # Seconds after which a worker leaves, in case its parent was killed.
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def on_this_machine(points: Sequence[Point], workers: int | None) -> Generator[Outcome, None, None]:
    """Run in fresh single-threaded processes. They open no port, and need no `__main__` guard."""
    import loky

    waiting = collections.deque(points)
    count = min(workers or loky.cpu_count(), len(points))

    def through_a_pool(queue: collections.deque[Point], size: int, window: int) -> Iterator[Any]:
        pool = loky.ProcessPoolExecutor(size, timeout=_IDLE, env=_ONE_THREAD if count > 1 else None)
        try:
            yield from _drained(pool, queue, window, loky.BrokenProcessPool)
        finally:
            pool.shutdown(kill_workers=True)

    while waiting:
        suspects: collections.deque[Point] = collections.deque()
        for point, outcome in through_a_pool(waiting, count, 4 * count):
            if outcome is None:
                suspects.append(point)
            else:
                yield point, outcome
        # A death takes the whole pool with it. Alone, only the point that caused it dies again.
        while suspects:
            for point, outcome in through_a_pool(suspects, 1, 1):
                yield point, outcome or "Its process died, perhaps for lack of memory."


def on_a_cluster(points: Sequence[Point], client: Any) -> Generator[Outcome, None, None]:
    """Run on a Dask client, or at a scheduler's address. Dask reruns a dead worker's points."""
    with _connected(client) as connected:
        window = 256 + 4 * sum(connected.nthreads().values())
        executor = connected.get_executor(pure=False)
        try:
            yield from _drained(executor, collections.deque(points), window, ())
        finally:
            executor.shutdown(wait=False)


def _drained(
    executor: Any, queue: collections.deque[Point], window: int, fatal: Any
) -> Iterator[tuple[Point, Any]]:
    """Keep a window of points under way. After a fatal error, those under way come back as None."""
    running: dict[futures.Future[Any], Point] = {}
    broken = False
    while running or (queue and not broken):
        while queue and not broken and len(running) < window:
            try:
                running[executor.submit(run_point, queue[0])] = queue[0]
            except fatal:
                broken = True
                break
            queue.popleft()
        for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
            error = future.exception()
            broken |= (died := isinstance(error, fatal))
            cause = str((error and error.__cause__) or "").strip('"\n ').rpartition("\n")[2]
            failure = None if died else f"{type(error).__name__}: {error} {cause}".strip()
            yield running.pop(future), failure if error else future.result()


def _connected(client: Any) -> contextlib.AbstractContextManager[Any]:
    if not isinstance(client, str):
        return contextlib.nullcontext(client)
    try:
        import distributed

        return distributed.Client(client, timeout=10, set_as_default=False)
    except ImportError:
        raise BackendError(
            'A cluster needs Dask. In Ergodica\'s folder: pip install ".[distributed]"'
        ) from None
    except (OSError, ValueError) as error:
        raise BackendError(f"Cannot reach a Dask scheduler at {client}: {error}") from None
