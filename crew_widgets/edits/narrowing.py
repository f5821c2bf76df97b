"""Find the fewest parts of a change that carry its effect. Several searches share each batch."""

from collections.abc import Callable, Generator, Sequence

from crew_widgets.edits.steps import Change, union
from crew_widgets.edits.trials import Trials

type Search[T] = Generator[list[Change], None, T]  # yields the changes whose scores it needs next


def together[T](trials: Trials, searches: Sequence[Search[T]]) -> list[T]:
    """Run searches side by side. Where calls run short, the first search gets them."""
    results: dict[int, T] = {}
    while len(results) < len(searches):
        wanted: list[Change] = []
        for at, search in enumerate(searches):
            if at not in results:
                try:
                    wanted += next(search)
                except StopIteration as end:
                    results[at] = end.value
        trials.ask(wanted)
    return [results[at] for at in range(len(searches))]


def fewest(
    trials: Trials,
    parts: list[Change],
    carries: Callable[[Change], bool],
    tries: int,
    *,
    is_ranked: bool = True,
) -> Search[list[Change]]:
    """Few of the parts that still carry the effect; all of them if no fewer were found to.

    Bisection finds the shortest run of leading parts that does. Its last part is needed, so the
    search goes on among those before it. If the parts are ranked, short runs are tried first.
    """
    needed: list[Change] = []
    rest = best = parts
    while rest:
        low, high = -1 if needed else 0, len(rest)
        while high - low > 1:
            count = (low + high) // 2
            if low < 0:
                count = 0
            elif is_ranked:
                count = min(count, max(2 * low, 1))
            trial = union([*needed, *rest[:count]])
            if trial not in trials:
                if tries <= 0:
                    return best
                tries -= 1
                yield [trial]
                if trial not in trials:
                    return best
            if carries(trial):
                high, best = count, [*needed, *rest[:count]]
            else:
                low = count
        shorter = union([*needed, *rest[: high - 1]])
        # Where each part adds its share, none of them can be spared.
        is_even = trials.gain(shorter) >= 0.75 * (1 - 1 / len(best)) * trials.gain(union(best))
        if high <= 1 or (shorter in trials and is_even):
            break
        needed, rest = [*needed, rest[high - 1]], rest[: high - 1]
    return best
