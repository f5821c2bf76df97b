"""Explain pairs here or on a Dask cluster, yielding each result as it finishes."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any
from uuid import uuid4

from crew_widgets.core.explanation import Explanation
from crew_widgets.core.pair import Record, RecordPair

Explain = Callable[[Record, Record], Explanation]
Results = Generator[tuple[int, Explanation | str], None, None]
Run = Callable[[Iterable[tuple[int, RecordPair]]], Results]

_TASKS_PER_THREAD = 4


def _attempt(explain: Explain, pair: RecordPair) -> Explanation | str:
    try:
        return explain(*pair)
    except Exception as error:  # a user's matcher may raise anything
        return f"{type(error).__name__}: {error}"


def _attempt_on_worker(plugin: str, pair: RecordPair) -> Explanation | str:
    from distributed import get_worker

    return _attempt(get_worker().plugins[plugin].explain, pair)


@contextmanager
def runner(explain: Explain, client: Any) -> Iterator[Run]:
    if client is None:
        yield lambda jobs: ((row, _attempt(explain, pair)) for row, pair in jobs)
        return
    if not hasattr(client, "register_plugin"):
        raise TypeError(f"client must be a dask.distributed.Client, not {type(client).__name__}.")
    from distributed import WorkerPlugin

    class Carrier(WorkerPlugin):
        """A plugin reaches each worker once, also one that joins or restarts later."""

    carrier, name = Carrier(), f"crew-widgets-{uuid4().hex}"
    carrier.explain = explain
    client.register_plugin(carrier, name=name)
    try:
        yield lambda jobs: _on_cluster(client, name, iter(jobs))
    finally:
        client.unregister_worker_plugin(name)


def _on_cluster(client: Any, plugin: str, jobs: Iterator[tuple[int, RecordPair]]) -> Results:
    from distributed import KilledWorker, as_completed

    rows: dict[Any, int] = {}
    finished = as_completed(loop=client.loop)

    def submit(count: int) -> None:
        for row, pair in islice(jobs, count):
            # In a partial, Dask leaves the records alone; as arguments it would look for keys.
            future = client.submit(partial(_attempt_on_worker, plugin, pair), pure=False)
            rows[future] = row
            finished.add(future)

    try:
        submit(_TASKS_PER_THREAD * max(2, sum(client.nthreads().values())))
        for future in finished:
            try:
                result = future.result()
            except KilledWorker:
                result = "KilledWorker: each worker that took this pair died."
            submit(1)
            yield rows.pop(future), result
    finally:
        client.cancel(list(rows))
