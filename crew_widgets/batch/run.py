"""Explain many pairs: resume from a file, survive single failures, stop on a broken matcher."""

import json
import warnings
from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from crew_widgets._utils.progress import taking_remarks
from crew_widgets._utils.secrets import error_text
from crew_widgets.batch.results import Explanations
from crew_widgets.batch.run_file import Entry, RunFile, fingerprint
from crew_widgets.batch.workers import PROBES, Results, Start, runner, spread, stop_if_all_fail
from crew_widgets.core import storage
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.live import LiveModel
from crew_widgets.core.pair import Pair, RecordPair
from crew_widgets.core.values import values_of
from crew_widgets.data.frames import PairList

_RESCORED_PAIRS = 24
_ADVICE = "It is left as it is; give this run another path."


def run(
    pairs: PairList,
    explain: Callable[[RecordPair], Explanation],
    *,
    matcher: object,
    settings: dict[str, Any],
    check_model: Callable[[Explanation], object],
    live: LiveModel,
    path: str | Path | None,
    client: Any,
    progress: bool,
) -> Explanations:
    file = None if path is None else RunFile(path)
    with file.held(settings, pairs.dropped) if file else nullcontext():
        entries = _finished(file, pairs, settings) if file else {}
        if file:
            _check_model(file, pairs, list(entries.values()), check_model, matcher)
        todo = [row for row in range(len(pairs)) if row not in entries]
        relabelled = [entry for entry in entries.values() if _is_relabelled(entry, pairs)]

        def keep(row: int, result: Explanation | str) -> None:
            score = None if isinstance(result, str) else result.score
            known = row, pairs.ids[row], pairs.labels[row], fingerprint(pairs[row])
            entry = entries[row] = Entry(*known, score, result)
            if file:
                offset = file.append(entry)
                entries[row] = entry if entry.failed else replace(entry, result=offset)

        if file and (todo or relabelled):
            file.start()
            for entry, e in zip(relabelled, file.explanations(relabelled), strict=True):
                keep(entry.row, e)
        bar = tqdm(desc="Explaining", total=len(pairs), initial=len(entries), disable=not progress)
        with (
            bar,
            taking_remarks(bar) if progress else nullcontext(),
            runner(explain, matcher, client) as start,
            closing(_results(start, pairs, todo, works=bool(entries))) as results,
        ):
            for row, result in results:
                keep(row, result)
                bar.update()

    explanations = Explanations(entries.values(), settings["threshold"], file, live, pairs.dropped)
    if len(failures := explanations.failures):
        warnings.warn(
            f"{len(failures)} of {len(pairs)} pairs failed; see .failures. "
            f"Row {failures.row[0]}: {failures.error[0]}",
            stacklevel=3,
        )
    return explanations


def _results(start: Start, pairs: PairList, rows: list[int], *, works: bool) -> Results:
    with closing(start((row, pairs[row]) for row in rows)) as results:
        for row, result in results:
            if isinstance(result, str):
                result += pairs.advice(result)
                if not works:
                    probes = spread([other for other in rows if other != row], PROBES)
                    stop_if_all_fail(start, [(other, pairs[other]) for other in probes], result)
            works = True
            yield row, result


def _is_relabelled(entry: Entry, pairs: PairList) -> bool:
    return (entry.label, str(entry.id)) != (pairs.labels[entry.row], str(pairs.ids[entry.row]))


def _finished(file: RunFile, pairs: PairList, settings: dict[str, Any]) -> dict[int, Entry]:
    """The finished entries of a file, once its settings and pairs are shown to be this run's."""
    try:
        entries = file.read()
    except ValueError as error:
        raise ValueError(f"{error} {_ADVICE}") from error
    if file.version != storage.VERSION:
        # The same settings gave other clusters then, and no reasons: a summary would mix the two.
        raise ValueError(
            f"{file.path} was made by an earlier release, whose explanations differ from today's, "
            f"so it cannot be resumed. crew_widgets.load still opens it. {_ADVICE}"
        )
    saved, wanted = file.settings, json.loads(json.dumps(settings))
    if changed := [name for name in {**saved, **wanted} if saved.get(name) != wanted.get(name)]:
        name = changed[0]
        raise ValueError(
            f"{file.path} was made with {name}={saved.get(name)!r}, not {wanted.get(name)!r}. "
            f"{_ADVICE}"
        )
    done = {row: entry for row, entry in entries.items() if not entry.failed}
    for row, entry in done.items():
        if row >= len(pairs) or entry.pair != fingerprint(pairs[row]):
            raise ValueError(f"{file.path} holds other pairs: row {row} differs. {_ADVICE}")
    return done


def _check_model(
    file: RunFile,
    pairs: PairList,
    done: list[Entry],
    check: Callable[[Explanation], object],
    matcher: object,
) -> None:
    """Refuse another model. A saved pair on which this one fails says nothing, unless all do."""
    sample = spread(sorted(done, key=lambda entry: entry.score or 0), _RESCORED_PAIRS)
    failures = []
    for entry, e in zip(sample, file.explanations(sample), strict=True):
        # The file keeps a user's own objects only as text, so the values come from the input.
        given = values_of(Pair(*pairs[entry.row], attribute_map=file.settings["attribute_map"]))
        try:
            check(replace(e, values=given))
        except Exception as error:  # a user's matcher may raise anything
            failures.append(error_text(error, matcher))
            if "another model" in str(error) or len(failures) == len(sample):
                cause = failures[-1].removeprefix("ValueError: ")
                raise ValueError(f"Cannot resume {file.path}. {cause} {_ADVICE}") from None
