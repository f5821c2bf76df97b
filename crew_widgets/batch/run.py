"""Explain many pairs: resume from a file, survive single failures, stop on a broken matcher."""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from crew_widgets.batch.results import Explanations
from crew_widgets.batch.run_file import Entry, RunFile, fingerprint
from crew_widgets.batch.workers import Explain, runner
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.live import LiveModel
from crew_widgets.core.pair import Pair
from crew_widgets.core.values import values_of
from crew_widgets.data.frames import PairList

_RESCORED_PAIRS = 24
_PROBES = 4


def run(
    pairs: PairList,
    explain: Explain,
    *,
    settings: dict[str, Any],
    check_model: Callable[[Explanation], object],
    live: LiveModel,
    path: str | Path | None,
    client: Any,
    progress: bool,
) -> Explanations:
    file = None if path is None else RunFile(path)
    entries = _resume(file, pairs, settings, check_model) if file and file.has_content() else {}
    todo = [row for row in range(len(pairs)) if row not in entries]
    started = False

    def keep(row: int, result: Explanation | str) -> None:
        nonlocal started
        score = None if isinstance(result, str) else result.score
        entry = Entry(
            row, pairs.ids[row], pairs.labels[row], fingerprint(pairs[row]), score, result
        )
        if file:
            if not started:
                file.start(settings)
                started = True
            offset = file.append(entry)
            entry = entry if entry.failed else replace(entry, result=offset)
        entries[row] = entry

    for entry in list(entries.values()):
        if file and (entry.label, str(entry.id)) != (
            pairs.labels[entry.row],
            str(pairs.ids[entry.row]),
        ):
            keep(entry.row, next(file.explanations([entry])))

    works = bool(entries)
    bar = tqdm(desc="Explaining", total=len(pairs), initial=len(entries), disable=not progress)
    with (
        bar,
        runner(explain, client) as start,
        closing(start((r, pairs[r]) for r in todo)) as results,
    ):
        for row, result in results:
            if isinstance(result, str) and not works:
                # Bad pairs come in runs, so the second opinions come from all over the input.
                probes = _spread([other for other in todo if other != row], _PROBES)
                with closing(start((other, pairs[other]) for other in probes)) as opinions:
                    if all(isinstance(opinion, str) for _, opinion in opinions):
                        raise ValueError(
                            f"Stopped: all {len(probes) + 1} pairs tried failed. The first: {result}"
                        )
            works = True
            keep(row, result)
            bar.update()

    explanations = Explanations(entries.values(), settings["threshold"], file, live)
    if len(failures := explanations.failures):
        warnings.warn(
            f"{len(failures)} of {len(pairs)} pairs failed; see .failures. "
            f"Row {failures.row[0]}: {failures.error[0]}",
            stacklevel=3,
        )
    return explanations


def _spread(items: list[Any], count: int) -> list[Any]:
    return [items[at] for at in np.linspace(0, len(items) - 1, min(count, len(items))).astype(int)]


def _resume(
    file: RunFile,
    pairs: PairList,
    settings: dict[str, Any],
    check_model: Callable[[Explanation], object],
) -> dict[int, Entry]:
    """The finished entries of a file, once it is shown to be this very run's."""
    advice = "It is left as it is; give this run another path."
    try:
        entries = file.read()
    except ValueError as error:
        raise ValueError(f"{error} {advice}") from error
    saved, wanted = file.settings or {}, json.loads(json.dumps(settings))
    if changed := [name for name in {**saved, **wanted} if saved.get(name) != wanted.get(name)]:
        name = changed[0]
        raise ValueError(
            f"{file.path} was made with {name}={saved.get(name)!r}, not {wanted.get(name)!r}. {advice}"
        )
    done = {row: entry for row, entry in entries.items() if not entry.failed}
    for row, entry in done.items():
        if row >= len(pairs) or entry.pair != fingerprint(pairs[row]):
            raise ValueError(f"{file.path} holds other pairs: row {row} differs. {advice}")
    by_score = sorted(done.values(), key=lambda entry: entry.score or 0)
    sample = _spread(by_score, _RESCORED_PAIRS)
    for entry, e in zip(sample, file.explanations(sample), strict=True):
        # The file keeps a list or another object only as text, so the values come from the input.
        given = values_of(Pair(*pairs[entry.row], attribute_map=settings["attribute_map"]))
        try:
            check_model(replace(e, values=given))
        except ValueError as error:
            raise ValueError(f"Cannot resume {file.path}. {error} {advice}") from error
    return done
