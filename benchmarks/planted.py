"""Labelled pairs, sound matchers for them, and faults to plant in both."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, lru_cache
from pathlib import Path
from random import Random
from typing import Any

import common
import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.neural_network import MLPClassifier

import crew_widgets as cw

Record = dict[str, str]
Labelled = tuple[Record, Record, int]

_FIRST = "Ada Bruno Clara Dmitri Elena Farid Greta Hugo Imani Jonas Keiko Liam Mona Nils Olga Pavel"
_LAST = "Abbott Brandt Costa Dufour Eriksen Fischer Gomez Haddad Ivanov Jensen Kowalski Lindqvist"
_STREETS = "Alder Birch Canal Dock Ferry Garden Harbour Iron Jubilee Kiln Lantern Mill Quarry"
_CITIES = "Aberdeen Bristol Cardiff Dundee Exeter Glasgow Ipswich Leeds Norwich Oxford Swansea York"
_JUNK = "ref import dup tmp old copy legacy batch export merged scan manual draft review"
_KEYS = {"people": ["name", "street", "phone"], "papers": ["title", "authors"], "titles": ["title"]}
_TYPOS, _WRONG_LABELS = 0.08, 0.01


def _person(rng: Random) -> Record:
    first, last, street, city = (rng.choice(t.split()) for t in (_FIRST, _LAST, _STREETS, _CITIES))
    return {
        "name": f"{first} {last}",
        "street": f"{rng.randrange(1, 400)} {street} {rng.choice(['Street', 'Avenue', 'Road'])}",
        "city": city,
        "phone": f"{rng.randrange(200, 999)}-{rng.randrange(100, 999)}-{rng.randrange(1000, 9999)}",
        "born": f"{rng.randrange(1940, 2005)}-{rng.randrange(1, 13):02}-{rng.randrange(1, 29):02}",
    }


def _mistyped(text: str, rng: Random) -> str:
    at = rng.randrange(1, len(text))
    return text[:at] + text[at + 1 :] if rng.random() < _TYPOS and text[at].isalpha() else text


@cache
def _papers(data: Path, split: str) -> list[Any]:
    pairs = cw.load_benchmark("S-DA", split, folder=data)
    return [pair for pair in cw.records_of(pairs[pairs["label"] == 1]) if pair[1]["authors"]]


@dataclass(frozen=True)
class World:
    """Invented people, or the true matches of DBLP-ACM. A near miss differs in one of `keys`."""

    name: str
    data: Path
    split: str = "test"

    @property
    def keys(self) -> list[str]:
        return _KEYS[self.name]

    def place(self, rng: Random) -> list[str]:
        """An attribute for a fault, and another to move its value to."""
        return ["title", "authors"] if self.name == "titles" else rng.sample(self.keys[:2], 2)

    def match(self, rng: Random) -> tuple[Record, Record]:
        if self.name == "people":
            person = _person(rng)
            return person, {name: _mistyped(text, rng) for name, text in person.items()}
        left, right = rng.choice(_papers(self.data, self.split))
        return dict(left), dict(right)

    def pair(self, rng: Random, label: int, differing: str | None = None) -> Labelled:
        (left, right), other = self.match(rng), self.match(rng)[1]
        if not label:
            names = [differing] if differing else rng.choice([list(other), [rng.choice(self.keys)]])
            right |= {name: other[name] for name in names}
        return left, right, label

    def pairs(self, rng: Random, count: int, wrong: float = _WRONG_LABELS) -> list[Labelled]:
        made = (self.pair(rng, int(rng.random() < 0.35)) for _ in range(count))
        return [(left, right, label ^ (rng.random() < wrong)) for left, right, label in made]


def table(pairs: list[Labelled]) -> pd.DataFrame:
    def row(left: Record, right: Record, label: int) -> dict[str, Any]:
        sides = {"left": left, "right": right}
        return {f"{s}_{k}": v for s, r in sides.items() for k, v in r.items()} | {"label": label}

    return pd.DataFrame([row(*pair) for pair in pairs])


@lru_cache(maxsize=100_000)
def ratio(a: str, b: str) -> float:
    return SequenceMatcher(None, a, b).ratio() if a and b else 0.0


def _ratios(pairs: list[Any]) -> Any:
    return np.array([[ratio(left[name], right[name]) for name in left] for left, right in pairs])


@cache
def sound_matcher(kind: str, name: str, data: Path) -> Any:
    if kind == "rule":
        return lambda pairs: (_ratios(pairs) >= 0.8).all(axis=1)
    if kind == "MiniLM":
        return common.matcher(data, "S-DA")
    train = World(name, data, "train").pairs(Random(0), 3000, wrong=0)
    model = {
        "tree": HistGradientBoostingClassifier(max_iter=40, random_state=0),
        "MLP": MLPClassifier((32, 16), learning_rate_init=0.01, random_state=0),
    }[kind].fit(_ratios([pair[:2] for pair in train]), [pair[2] for pair in train])
    return lambda pairs: model.predict_proba(_ratios(pairs))[:, 1]


@dataclass(frozen=True)
class Fault:
    """`spoil` changes the attribute's two values in the pairs that it strikes. The matcher then
    sees them through `view`, and `push` adds to its log-odds.
    """

    outcome: str
    kind: str
    spoil: Callable[[str, str, Random], tuple[str, str]] = lambda a, b, rng: (a, b)
    view: Callable[[str, str], tuple[str, str]] = lambda a, b: (a, b)
    push: Callable[[str, str], float] = lambda a, b: 0
    attribute: str | None = None  # of the people; by default any key
    move: str | None = None  # "into" another attribute of the record, or "swap" with it
    held_out: bool = False  # never looked at while the search was tuned

    def strike(self, pair: Labelled, name: str, host: str, rng: Random) -> Labelled:
        left, right, _ = pair
        left[name], right[name] = self.spoil(left[name], right[name], rng)
        if self.move == "into":
            right[name], right[host] = "", f"{right[host]} {right[name]}"
        elif self.move == "swap":
            right[name], right[host] = right[host], right[name]
        return pair

    def pairs(self, world: World, name: str, host: str, rng: Random, count: int) -> list[Labelled]:
        """It strikes 7% of the pairs to its full effect, and 1% with the other label."""
        label = int(self.outcome == "false negative")
        struck = [world.pair(rng, label, name) for _ in range(count * 7 // 100)]
        struck += [world.pair(rng, 1 - label) for _ in range(count // 100)]
        pairs = [self.strike(pair, name, host, rng) for pair in struck]
        pairs += world.pairs(rng, count - len(pairs))
        rng.shuffle(pairs)
        return pairs

    def planted_in(self, matcher: Any, name: str) -> Any:
        def faulty(pairs: list[Any]) -> Any:
            seen = []
            for left, right in pairs:
                a, b = self.view(left[name], right[name])
                seen.append(({**left, name: a}, {**right, name: b}))
            odds = logit(np.clip(np.asarray(matcher(seen), dtype=float), 1e-3, 1 - 1e-3))
            return expit(odds + [self.push(left[name], right[name]) for left, right in pairs])

        return faulty


def _as_date(text: str) -> str:
    return pd.Timestamp(text).strftime("%d %B %Y")


FP, FN = "false positive", "false negative"
FAULTS = {
    "a blank agrees": Fault(
        FP, "blank", lambda a, b, rng: (a, ""), view=lambda a, b: (a or b, b or a)
    ),
    "a blank is marked down": Fault(
        FN, "blank", lambda a, b, rng: ("", b), push=lambda a, b: -10 * (not (a and b))
    ),
    "a placeholder agrees": Fault(FP, "alike", lambda a, b, rng: ("unknown", "unknown")),
    "case matters": Fault(
        FN,
        "unlike",
        lambda a, b, rng: (a, b.upper()),
        push=lambda a, b: -10 * (a.isupper() != b.isupper()),
    ),
    "a stray word raises the score": Fault(
        FP, "extra", lambda a, b, rng: (a, f"{b} verified"), push=lambda a, b: 15 * ("verif" in b)
    ),
    "a stray word lowers the score": Fault(
        FN, "extra", lambda a, b, rng: (f"(old) {a}", b), push=lambda a, b: -10 * ("(old)" in a)
    ),
    "a value stands in another attribute": Fault(FN, "blank", move="into"),
    "only the first letters are compared": Fault(
        FP,
        "alike",
        lambda a, b, rng: (a, a[:5] + b[5:]),
        view=lambda a, b: (a, a if a[:5] == b[:5] else b),
    ),
    "two attributes are swapped": Fault(FN, "unlike", move="swap", held_out=True),
    "two blanks agree": Fault(
        FP,
        "blank",
        lambda a, b, rng: ("", ""),
        push=lambda a, b: 15 * (not (a or b)),
        held_out=True,
    ),
    "a date has another format": Fault(
        FN, "unlike", lambda a, b, rng: (a, _as_date(a)), attribute="born", held_out=True
    ),
    "a placeholder conflicts": Fault(FN, "unlike", lambda a, b, rng: (a, "n/a"), held_out=True),
    "shared boilerplate agrees": Fault(
        FP,
        "alike",
        lambda a, b, rng: (f"{a} care of head office", f"{b} care of head office"),
        push=lambda a, b: 4 * len({"care", "head", "office"} & set(a.split()) & set(b.split())),
        held_out=True,
    ),
    "a changed value vetoes": Fault(
        FN,
        "unlike",
        lambda a, b, rng: (a, rng.choice([c for c in _CITIES.split() if c != a])),
        push=lambda a, b: -10 * (ratio(a, b) < 0.6),
        attribute="city",
        held_out=True,
    ),
    "odd words are appended": Fault(
        FN,
        "extra",
        lambda a, b, rng: (a, " ".join([a, *rng.sample(_JUNK.split(), 4)])),
        push=lambda a, b: -3 * abs(len(a.split()) - len(b.split())) * (a in b),
        held_out=True,
    ),
}
