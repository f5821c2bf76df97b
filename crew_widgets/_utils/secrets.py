"""Error text that is safe to keep and to share. A failed request often quotes its key."""

import inspect
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial

_MASK = "***"
_LONGEST_TEXT = 500
_SHORTEST_KEY = 8
_DEPTH = 4
_SECRET_NAME = re.compile(r"(key|token|secret|password|passwd|auth|authorization)$", re.IGNORECASE)
_QUOTED_KEY = re.compile(
    r"""(?P<before>
        \b(?:Bearer\s+|Basic\s+(?=\S*[\d=]))
      | (?:api[\s_-]?key|[?&]key|[_-]token|[?&]token|secret|password)(?:\sprovided)?['"]?\s*[:=]\s*['"]?
      | ://[^\s/:@]+:(?=[^\s/@]+@)
      | \b(?=(?:sk-|hf_|gsk_|AIza)[\w-]{12})
    )[^\s'"&,@)}]+""",
    re.IGNORECASE | re.VERBOSE,
)


def error_text(error: BaseException, *holders: object) -> str:
    """An error as a short text without keys: those of `holders` or the environment, or any that
    look the part.
    """
    text = f"{type(error).__name__}: {error}"
    known = {key for holder in (os.environ, *holders) for key in _keys_in(holder, _DEPTH)}
    for key in sorted(known, key=len, reverse=True):
        text = text.replace(key, _MASK)
    text = _QUOTED_KEY.sub(rf"\g<before>{_MASK}", text[: 2 * _LONGEST_TEXT])
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"


def _keys_in(holder: object, depth: int) -> Iterator[str]:
    for name, value in _named_parts(holder).items():
        if isinstance(value, str):
            if len(value) >= _SHORTEST_KEY and _SECRET_NAME.search(str(name)):
                yield value
        elif depth and not inspect.ismodule(value):
            yield from _keys_in(value, depth - 1)


def _named_parts(holder: object) -> Mapping[object, object]:
    if isinstance(holder, dict) or holder is os.environ:
        return holder if len(holder) < 1000 else {}
    parts = dict(getattr(holder, "__dict__", {}))
    if inspect.ismethod(holder):
        parts["self"] = holder.__self__
    elif inspect.isfunction(holder):
        with suppress(ValueError):  # a closure's cell may be empty
            found = inspect.getclosurevars(holder)
            parts |= {**found.globals, **found.nonlocals}
    elif isinstance(holder, partial):
        parts |= {"function": holder.func, **holder.keywords}
    return parts
