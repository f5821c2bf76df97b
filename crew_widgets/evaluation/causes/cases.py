"""A pair whose cause is known, and the made-up records and comparisons that such pairs share."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

from scipy.special import expit

from crew_widgets.core.words import text_of

Row = dict[str, Any]

FIRST = ["Anna", "Boris", "Chloe", "Dmitri", "Elif", "Farid", "Greta", "Hugo", "Ines", "Jonas"]
LAST = ["Abbott", "Brandt", "Castillo", "Dufour", "Eriksen", "Fontana", "Gallagher", "Hoshino"]
CITIES = ["Leeds", "Porto", "Graz", "Turku", "Ghent", "Lyon", "Bergen", "Split"]
STREETS = ["Mill", "Station", "Church", "Harbour", "Orchard", "Castle"]
BRANDS = ["Norvik", "Altura", "Brixel", "Quanta", "Zephyr", "Lumio"]
TRAITS = ["wireless", "compact", "portable", "digital", "steel", "smart", "foldable", "quiet"]
GOODS = ["speaker", "kettle", "camera", "router", "monitor", "blender"]
COLOURS = ["black", "white", "red", "green", "silver"]


@dataclass(frozen=True)
class Case:
    """A matcher, a pair, and the cause of the decision.

    A right answer names all of the `needed` words, and no word outside `needed` and `allowed`.
    """

    score: Callable[[Any, Any], float]
    left: Any
    right: Any
    kind: str
    attributes: str  # these three are separated by spaces
    needed: str = ""
    allowed: str = ""

    def matcher(self, pairs: list[Any]) -> list[float]:
        return [self.score(left, right) for left, right in pairs]


def person(rng: Random) -> tuple[Row, Row]:
    """Two equal records of one person."""
    record = {
        "name": f"{rng.choice(FIRST)} {rng.choice(LAST)}",
        "street": f"{rng.randint(2, 99)} {rng.choice(STREETS)} Road",
        "city": rng.choice(CITIES),
        "zip": digits(rng, 5),
        "phone": f"{digits(rng, 3)}-{digits(rng, 4)}",
        "dob": str(day(rng)),
    }
    return record, dict(record)


def product(rng: Random) -> tuple[Row, Row]:
    """Two equal records of one product."""
    brand = rng.choice(BRANDS)
    record = {
        "title": " ".join([brand, *rng.sample(TRAITS, 3), rng.choice(GOODS)]),
        "brand": brand,
        "colour": rng.choice(COLOURS),
        "price": f"{rng.randint(20, 400)}.99",
    }
    return record, dict(record)


def digits(rng: Random, count: int) -> str:
    return str(rng.randrange(10 ** (count - 1), 10**count))


def code(rng: Random) -> str:
    return "".join(rng.sample("BDGKMRTVX", 2)) + digits(rng, 4)


def day(rng: Random) -> dt.date:
    return dt.date(1950, 1, 1) + dt.timedelta(rng.randrange(18_000))


def another(rng: Random, options: list[str], than: str) -> str:
    return rng.choice([option for option in options if option != than])


def either(rng: Random, left: Row, right: Row) -> Row:
    return rng.choice([left, right])


def with_word(rng: Random, text: str, word: str) -> str:
    parts = text.split()
    parts.insert(rng.randint(0, len(parts)), word)
    return " ".join(parts)


def tokens(value: Any) -> set[str]:
    return set(text_of(value).lower().split())


def overlap(a: Any, b: Any) -> float:
    return len(tokens(a) & tokens(b)) / max(len(tokens(a) | tokens(b)), 1)


def same(a: Row, b: Row, key: str) -> bool:
    return bool(text_of(a[key])) and a[key] == b[key]


def conflict(a: Row, b: Row, key: str) -> bool:
    return bool(text_of(a[key]) and text_of(b[key])) and a[key] != b[key]


def soft(a: Row, b: Row, log_odds: float) -> float:
    """A probability in which every shared attribute also counts a little."""
    return float(expit(log_odds + sum(0.6 * overlap(a[key], b[key]) - 0.4 for key in a.keys() & b)))
