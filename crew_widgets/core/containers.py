"""Values that hold other values: lists, tuples, sets, arrays and dicts."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from crew_widgets.core.words import text_of

MAX_DEPTH = 32
LONGEST_FLOAT_LIST = 16  # a longer one is an embedding, whose single numbers mean nothing

Items = list[tuple[Any, Any]]  # each with its key or position


def is_container(value: object) -> bool:
    """Whether a value is cut into its items. A matrix or an embedding stays one word."""
    if isinstance(value, np.ndarray | list | tuple):
        return getattr(value, "ndim", 1) == 1 and not (
            len(value) > LONGEST_FLOAT_LIST and all(map(_is_float, value))
        )
    return isinstance(value, set | frozenset | Mapping)


def has_keys(container: object) -> bool:
    return isinstance(container, Mapping) or hasattr(container, "_fields")


def has_places(container: Any) -> bool:
    """Whether an item means something by its place, as in a dict or in (latitude, longitude)."""
    if not isinstance(container, tuple) or has_keys(container):
        return has_keys(container)
    kinds = {float if _is_float(item) else type(item) for item in container if item is not None}
    return kinds == {float} or len(kinds) > 1


def _is_float(value: object) -> bool:
    return isinstance(value, float | np.floating)


def items_of(container: Any) -> Items:
    if isinstance(container, Mapping):
        return list(container.items())
    if has_keys(container):
        return list(zip(container._fields, container, strict=True))
    if isinstance(container, set | frozenset):  # their own order changes between processes
        container = sorted(container, key=lambda item: (text_of(item), type(item).__name__))
    return list(enumerate(container))


def rebuilt(container: Any, items: Items) -> Any:
    """A container of the same type with other items."""
    if isinstance(container, defaultdict):
        return defaultdict(container.default_factory, items)
    if isinstance(container, Mapping):
        kind: Any = type(container)
        return kind(dict(items))
    values = [value for _, value in items]
    if isinstance(container, set | frozenset):
        try:
            return type(container)(values)
        except TypeError as error:
            raise ValueError(f"A set cannot hold that ({error}).") from error
    if not isinstance(container, np.ndarray):
        return container._make(values) if has_keys(container) else type(container)(values)
    if container.dtype == object or not values:
        return np.fromiter(values, container.dtype, len(values))
    return np.array(values)  # its items carry the dtype, and a longer text must not be cut to fit


def private(value: Any, depth: int = 0) -> Any:
    """A copy that shares nothing changeable with the value."""
    if type(value) is str:
        return value
    if depth > MAX_DEPTH:
        raise ValueError(
            f"A value is nested more than {MAX_DEPTH} deep, or holds itself. Flatten it."
        )
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.copy()
    if is_container(value):
        return rebuilt(value, [(key, private(item, depth + 1)) for key, item in items_of(value)])
    return value if isinstance(value, Hashable) else deepcopy(value)


def identity(value: Any) -> Any:
    """Equal for two values only if a matcher cannot tell them apart. `repr` shortens arrays."""
    if type(value) is str:
        return value
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.dtype.str, value.shape, value.tobytes()
    if is_container(value):
        return type(value), *((key, identity(item)) for key, item in items_of(value))
    return type(value), repr(value)
