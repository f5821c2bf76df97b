"""What a Captum call keeps or replaces as one, and those units as the words of two records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np

from crew_widgets._utils.arrays import Ints
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.pair import TEXT_ATTRIBUTE, Side
from crew_widgets.core.values import Value, Word
from crew_widgets.core.words import check_word_count
from crew_widgets.data.columns import attribute_columns

_NUMBERS_SHOWN = 4


@dataclass
class Unit:
    """Its text, and its positions in the flattened inputs. A blank value is one with neither."""

    text: str
    positions: list[int] = field(default_factory=list)
    side: Side = "left"
    attribute: str = TEXT_ATTRIBUTE
    spaced: bool = True  # whether a space stands before it
    number: float | None = None  # of a feature that is one attribute of one record
    name: str = ""  # of a feature, whose text is its value
    after: int = -1  # the position that a blank value follows


def regrouped(words: list[Unit], features: Ints, decode: Callable[[list[int]], str]) -> list[Unit]:
    """A user's features as the units, less their special, padding and marker tokens."""
    units: dict[int, Unit] = {}
    for word in words:
        for feature, run in groupby(word.positions, key=lambda position: int(features[position])):
            positions = list(run)
            text = word.text if positions == word.positions else decode(positions)
            if feature in units:
                units[feature].text += f" {text}"
                units[feature].positions += positions
            else:
                units[feature] = replace(word, text=text, positions=positions)
    return list(units.values())


def named_features(features: Ints, names: Sequence[str] | None, numbers: list[Any]) -> list[Unit]:
    """Features of plain inputs. Names such as `left_price` give their side and attribute."""
    present = np.unique(features).tolist()
    check_word_count(len(present))
    if names is not None and len(names) <= max(present):
        raise ValueError(f"feature_names has {len(names)} names for {max(present) + 1} features.")
    sided = (attribute_columns(list(names)) if names is not None else None) or {}
    places = {name: (side, columns[name]) for side, columns in sided.items() for name in columns}
    units = []
    for feature in present:
        name = f"feature {feature}" if names is None else names[feature]
        positions = np.flatnonzero(features == feature).tolist()
        shown = [str(numbers[at]) for at in positions[:_NUMBERS_SHOWN]]
        text = ", ".join(shown + ["…"] * (len(positions) > _NUMBERS_SHOWN))
        if name in places:
            number = numbers[positions[0]] if len(positions) == 1 else None
            units.append(Unit(text, positions, *places[name], number=number, name=name))
        else:
            units.append(Unit(text, positions, attribute=name, name=name))
    return sorted(units, key=lambda unit: unit.side)


def by_value(units: list[Unit]) -> dict[tuple[Side, str], list[Unit]]:
    values: dict[tuple[Side, str], list[Unit]] = {}
    for unit in units:
        values.setdefault((unit.side, unit.attribute), []).append(unit)
    return values


def values_and_words(units: list[Unit]) -> tuple[tuple[Value, ...], tuple[Word, ...]]:
    """A word for each unit that is not blank, in their order."""
    texts: dict[tuple[Side, str], str] = {}
    numbers = {(unit.side, unit.attribute): unit.number for unit in units}
    order = {place: at for at, place in enumerate(numbers)}
    words = []
    for unit in units:
        place = (unit.side, unit.attribute)
        before = texts[place] + " " * unit.spaced if texts.get(place) else ""
        texts[place] = before + unit.text if unit.positions else texts.get(place, "")
        if unit.positions:
            words.append(Word(unit.text, *place, 0.0, True, order[place], len(before)))
    is_plain = all(name == TEXT_ATTRIBUTE for _, name in texts)
    values = [
        Value(side, None if is_plain else name, name, text, text if number is None else number)
        for ((side, name), text), number in zip(texts.items(), numbers.values(), strict=True)
    ]
    return tuple(values), tuple(words)


def under_their_names(e: Explanation, units: list[Unit]) -> Explanation:
    """With each feature's name as its word, and its value shown after that."""
    texts, words, added = [""] * len(e.values), {}, {}
    for word, unit in zip(e.words, units, strict=True):
        texts[word.value] += "; " * bool(texts[word.value])
        words[word] = replace(word, text=unit.name, start=len(texts[word.value]))
        texts[word.value] += f"{unit.name} = {unit.text}"
        added[word.value] = f"{unit.name} = "

    def renamed(part: Any) -> Any:
        return replace(part, words=tuple(words[word] for word in part.words))

    def shown(value: Value, at: int) -> Value:
        return replace(value, text=added[at] + value.text if value.text else "")

    clusters = tuple(map(renamed, e.clusters))
    return replace(
        renamed(e),
        values=tuple(replace(v, text=text) for v, text in zip(e.values, texts, strict=True)),
        clusters=clusters,
        reasons=tuple(
            replace(renamed(r), values=tuple(map(shown, r.values, range(len(texts)), strict=True)))
            for r in e.reasons
        ),
        interactions=tuple(
            replace(i, labels=(clusters[i.clusters[0]].label, clusters[i.clusters[1]].label))
            for i in e.interactions
        ),
    )
