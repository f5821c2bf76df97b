"""Do jobs here or on a Dask cluster, yielding each result as it finishes."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from typing import Any
from uuid import uuid4

import numpy as np

from crew_widgets._utils.secrets import error_text

Work = Callable[[Any], Any]
Jobs = Iterable[tuple[int, Any]]  # each input under a number
Results = Generator[tuple[int, Any]]  # a str is the text of an error
Start = Callable[[Jobs], Results]

PROBES = 4
_TASKS_PER_THREAD = 4


def _attempt(work: Work, matcher: object, job: Any) -> Any:
    try:
        return work(job)
    except Exception as error:  # a user's matcher may raise anything
        return error_text(error, matcher)


def _attempt_on_worker(plugin: str, job: Any) -> Any:
    from distributed import get_worker

    return get_worker().plugins[plugin].attempt(job)


@contextmanager
def runner(work: Work, matcher: object, client: Any = None) -> Iterator[Start]:
    """A way to start jobs. No key of `matcher`, which `work` calls, gets into an error's text."""
    attempt = partial(_attempt, work, matcher)
    if client is None:
        yield lambda jobs: ((number, attempt(job)) for number, job in jobs)
        return
    if not hasattr(client, "register_plugin"):
        raise TypeError(f"client must be a dask.distributed.Client, not {type(client).__name__}.")
    from distributed import WorkerPlugin

    class Carrier(WorkerPlugin):
        """A plugin reaches each worker once, also one that joins or restarts later."""

    carrier, name = Carrier(), f"crew-widgets-{uuid4().hex}"
    carrier.attempt = attempt
    client.register_plugin(carrier, name=name)
    try:
        yield lambda jobs: _on_cluster(client, name, iter(jobs))
    finally:
        client.unregister_worker_plugin(name)


def spread[Item](items: Sequence[Item], count: int) -> list[Item]:
    """So many items from all over a list."""
    return [items[at] for at in np.linspace(0, len(items) - 1, min(count, len(items))).astype(int)]


def stop_if_all_fail(start: Start, probes: list[tuple[int, Any]], first_error: str) -> None:
    """Tell a broken matcher from a bad pair. Bad pairs come in runs, so `spread` the probes."""
    with closing(start(probes)) as opinions:
        if all(isinstance(opinion, str) for _, opinion in opinions):
            raise ValueError(f"Stopped: every pair that was tried failed. The first: {first_error}")


def _on_cluster(client: Any, plugin: str, jobs: Iterator[tuple[int, Any]]) -> Results:
    from distributed import KilledWorker, as_completed

    numbers: dict[Any, int] = {}
    finished = as_completed(loop=client.loop)

    def submit(count: int) -> None:
        for number, job in islice(jobs, count):
            # In a partial, Dask leaves the records alone; as arguments it would look for keys.
            future = client.submit(partial(_attempt_on_worker, plugin, job), pure=False)
            numbers[future] = number
            finished.add(future)

    try:
        submit(_TASKS_PER_THREAD * max(2, sum(client.nthreads().values())))
        for future in finished:
            try:
                result = future.result()
            except KilledWorker:
                result = "KilledWorker: each worker that took this pair died."
            submit(1)
            yield numbers.pop(future), result
    finally:
        client.cancel(list(numbers))
