"""Which attributes caused a decision: whole values are edited, alone and then together."""

from crew_widgets.edits.narrowing import fewest, together
from crew_widgets.edits.steps import NO_CHANGE, Change, union
from crew_widgets.edits.suspects import Suspect
from crew_widgets.edits.trials import Trials

TIE = 0.95  # gains within this ratio count as equal
_FIRST_ROUND, _FIRST_SHARE = 12, 0.6  # calls, and their most as a share of all
_SYNERGY = 1.1  # of the sum of their own gains, where edits need each other


class Screening:
    def __init__(self, trials: Trials, suspects: list[Suspect]) -> None:
        self.trials, self.suspects = trials, suspects

    def run(self) -> list[Change]:
        """The edits that move the score, strongest first. No two touch the same attribute."""
        trials = self.trials
        trials.ask((suspect.blanked for suspect in self.suspects), at_most=0)
        self._first_round()
        ranked = self._ranked()
        # Blanking may show an effect that the edit tried so far has missed.
        missed = [s for s in ranked[:3] if s.blanked and self.best(s) == s.blanked not in s.first]
        trials.ask(
            [c for s in missed if self._leads(s.blanked) for c in (*s.second, *s.last)]
            + [change for suspect in ranked[:1] for change in suspect.second]
        )
        joint = NO_CHANGE if self._is_explained() else self._joint()
        if not joint and not self._is_explained():
            self._ask_the_rest()
            joint = NO_CHANGE if self._is_explained() else self._joint()
        singles = [self.best(suspect) for suspect in self._ranked()]
        singles = [c for c in singles if not c <= joint and trials.gain(c) > 0]
        return [joint, *singles] if joint else singles

    def best(self, suspect: Suspect) -> Change:
        """Its edit that moves the score most. An unusual one must do clearly better."""
        trials, best = self.trials, suspect.edits[0]
        for change in suspect.edits[1:]:
            is_usual = change in suspect.first or change in suspect.second
            bar = max(trials.gain(best), 0) / (TIE if is_usual else 0.75)
            if trials.gain(change) > bar + 1e-9:
                best = change
        return best

    def _ranked(self) -> list[Suspect]:
        return sorted(self.suspects, key=lambda s: -round(self.trials.gain(self.best(s)), 6))

    def _leads(self, change: Change) -> bool:
        top = max(self.trials.gain(self.best(suspect)) for suspect in self.suspects)
        return self.trials.gain(change) >= top / 2

    def _is_explained(self) -> bool:
        return any(self.trials.flips(self.best(suspect)) for suspect in self._ranked()[:3])

    def _first_round(self) -> None:
        """One edit for each attribute. Where there are many, the unlikely go in one together."""
        trials = self.trials

        def promise(suspect: Suspect) -> tuple[bool, bool, float]:
            """Removal has said nothing about a blank, so that comes early."""
            is_blank = any(not trials.moves.fields[s.field].spans for s in union(suspect.first))
            return trials.crosses(suspect.blanked), is_blank, max(trials.gain(suspect.blanked), 0)

        order = sorted(self.suspects, key=promise, reverse=True)
        wanted = [change for suspect in order for change in suspect.first]
        wanted = [change for change in wanted if change not in trials]
        count = int(min(_FIRST_ROUND, max(1, _FIRST_SHARE * trials.left)))
        if trials.left < len(wanted):
            count = 1
        if len(wanted) <= count + 1:
            return trials.ask(wanted)
        rest = _apart(wanted[count:])
        trials.ask([*wanted[:count], union(rest)])
        if (gain := trials.gain(union(rest))) > 0 and self._leads(union(rest)):
            search = fewest(trials, rest, lambda c: trials.gain(c) > gain / 2, 12, is_ranked=False)
            trials.ask(together(trials, [search])[0])
        return None

    def _ask_the_rest(self) -> None:
        """The less likely edits: few where something has moved the score a long way already."""
        trials, ranked = self.trials, self._ranked()
        is_moved = ranked and trials.gain(self.best(ranked[0])) > trials.gain_to_flip / 4
        ranked = ranked[:3] + [s for s in ranked[3:] if not is_moved or not s.first]
        trials.ask((c for s in ranked for c in s.second), at_most=trials.left // 2)
        if not self._is_explained():
            unusual = [s.last for s in ranked if not is_moved or not s.blanked]
            trials.ask((c for last in unusual for c in last), at_most=trials.left * 2 // 3)

    def _joint(self) -> Change:
        """Edits of several attributes that do more together than apart, or else no change."""
        trials = self.trials
        usable = (s for s in self._ranked() if s.first or trials.gain(self.best(s)) > 0)
        parts = _apart([self._part(suspect) for suspect in usable])
        if len(parts) < 2:
            return NO_CHANGE
        trials.ask([union(parts[:2]), union(parts)])
        whole = union(parts[:2]) if trials.flips(union(parts[:2])) else union(parts)
        parts = [part for part in parts if part <= whole]
        gains = [max(trials.gain(part), 0) for part in parts]
        others = (trials.gain(self.best(suspect)) for suspect in self._ranked()[2:])
        stand_out = min(gains) >= max(TIE * max(gains), 2 * max(others, default=0))
        if len(parts) == 2 and stand_out and trials.flips(whole):
            return whole  # neither is stronger, neither is enough, and nothing else comes near
        if not trials.moves_score(whole) or trials.gain(whole) <= _SYNERGY * sum(gains):
            return NO_CHANGE
        flips, bar = trials.flips(whole), trials.gain(whole) / 2

        def carries(change: Change) -> bool:
            return trials.flips(change) if flips else trials.gain(change) >= bar

        is_ranked = gains[0] > trials.gain(whole) / 8
        parts = together(trials, [fewest(trials, parts, carries, 9, is_ranked=is_ranked)])[0]
        apart = sum(max(trials.gain(part), 0) for part in parts)
        is_joint = len(parts) > 1 and trials.gain(union(parts)) > (_SYNERGY if flips else 2) * apart
        return union(parts) if is_joint else NO_CHANGE

    def _part(self, suspect: Suspect) -> Change:
        best = self.best(suspect)
        return suspect.first[0] if suspect.first and best == suspect.blanked else best


def _apart(changes: list[Change]) -> list[Change]:
    """The changes that leave alone the values that earlier ones edit."""
    kept, touched = [], set[int]()
    for change in changes:
        if touched.isdisjoint(fields := {step.field for step in change}):
            kept.append(change)
            touched |= fields
    return kept
