"""A cell's text under its Excel number format, as an English Excel shows it."""

import datetime as dt
import operator
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

from crew_widgets._utils.prose import MONTHS

_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|e[+-]|(?<=s)\.0+|y+|m+|d+|h+|s+|.',
    re.IGNORECASE | re.DOTALL,
)
_CONDITION = re.compile(r"\[([<>=]+)(-?[\d.]+)\]")
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARE |= {"=": operator.eq, "<>": operator.ne}
_DIGITS = ("0", "#", "?")
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
# These two follow the computer's region, which the file does not record.
_REGIONAL = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)


def shown(value: object, code: str | None) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    sections = _sections(_REGIONAL.get(code or "", code or "General"))
    if isinstance(value, dt.date | dt.time | dt.timedelta):
        return _moment(value, sections[0])
    if isinstance(value, int | float):
        exact = Decimal(value if isinstance(value, int) else f"{value:.15g}")
        return _signed(exact, sections[:3]).strip()
    return str(value)


@lru_cache(maxsize=256)
def _sections(code: str) -> list[list[str]]:
    """The tokens for positive numbers, negative ones, zero and text."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency and its region
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in '"\\_*[':
        return {'"': token[1:-1], "\\": token[1], "_": " "}.get(token[0], "")
    return token


def _signed(value: Decimal, sections: list[list[str]]) -> str:
    sections = [s for s in sections if "@" not in s] or [["General"]]
    conditions = [_CONDITION.search("".join(section)) for section in sections]
    if any(conditions):
        met = (not c or _COMPARE[c[1]](value, Decimal(c[2])) for c in conditions)
        section = next((s for s, holds in zip(sections, met, strict=True) if holds), ["General"])
    elif value < 0 and len(sections) > 1:
        return _number(-value, sections[1])
    else:
        section = sections[2 if value == 0 and len(sections) > 2 else 0]
    text = _number(abs(value), section)
    return f"-{text.lstrip()}" if value < 0 and re.search("[1-9]", text) else text


def _number(value: Decimal, tokens: list[str]) -> str:
    places = [at for at, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        general = f"{value.normalize(_ROUNDING):f}"  # every digit, where Excel would show 4.7E+12
        return "".join(general if t.lower() == "general" else _literal(t) for t in tokens)
    value *= 100 ** tokens.count("%")
    if fraction := re.search(r"(#|0)? ?[?#0]+/([?#]+|[1-9]\d*)", "".join(tokens).replace("\\", "")):
        return _fraction(value, fraction[2], mixed=" " in fraction[0])
    if mark := next((at for at, t in enumerate(tokens) if t.lower() in ("e+", "e-")), None):
        width = sum(at < mark and "." not in tokens[:at] for at in places) or 1
        if width == 1:  # 9.999 must become 1.00E+01
            value = Context(sum(at < mark for at in places), ROUND_HALF_UP).plus(value)
        power = value.adjusted() // width * width if value else 0
        sign = "-" if power < 0 else tokens[mark][1].strip("-")
        digits = _whole(str(abs(power)), tokens[mark + 1 :])
        return _number(value.scaleb(-power), tokens[:mark]) + tokens[mark][0] + sign + digits

    point = tokens.index(".") if "." in tokens else len(tokens)
    commas = [at for at, token in enumerate(tokens) if token == "," and at > places[0]]
    value /= 1000 ** sum(at > places[-1] for at in commas)
    decimals = [token for token in tokens[point:] if token in _DIGITS]
    rounded = value.quantize(Decimal(1).scaleb(-len(decimals)), context=_ROUNDING)
    whole, _, part = f"{rounded:f}".partition(".")
    before = [token for at, token in enumerate(tokens[:point]) if at not in commas]
    text = _whole(whole.lstrip("0"), before, grouped=any(at < places[-1] for at in commas))
    remaining = list(part.rstrip("0"))
    for at, token in enumerate(tokens[point:], point):
        if token in _DIGITS:
            text += remaining.pop(0) if remaining else "0" * (token == "0")
        elif at not in commas:
            text += _literal(token)
    return text


def _whole(digits: str, tokens: list[str], *, grouped: bool = False) -> str:
    """Digits fill their places from the right, and the first place takes all that are left."""
    places = [at for at, token in enumerate(tokens) if token in _DIGITS]
    parts = [_literal(token) for token in tokens]
    if not places:
        return "".join(parts) + digits
    forced = [at for at in places if tokens[at] == "0"]
    digits = digits.zfill(len(places) - places.index(forced[0]) if forced else 0)
    if grouped:
        digits = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", digits)
    for at in reversed(places[1:]):
        parts[at], digits = digits[-1:], digits[:-1]
    parts[places[0]] = digits
    return "".join(parts)


def _fraction(value: Decimal, below: str, *, mixed: bool) -> str:
    if below.isdecimal():
        under = int(below)
    else:
        under = Fraction(value).limit_denominator(10 ** len(below) - 1).denominator
    over = int((value * under).to_integral_value(ROUND_HALF_UP))
    whole, over = divmod(over, under) if mixed else (0, over)
    return f"{whole or ''} {over}/{under}" if over else str(whole)


def _moment(value: dt.date | dt.time | dt.timedelta, tokens: list[str]) -> str:
    start = dt.datetime(1899, 12, 30)
    if isinstance(value, dt.timedelta):
        when = start + value
    elif isinstance(value, dt.time):
        when = dt.datetime.combine(start, value)
    else:
        when = value if isinstance(value, dt.datetime) else dt.datetime.combine(value, dt.time())
    codes = [token.lower() for token in tokens]
    if "general" in codes:
        return str(value)
    if not any(code.startswith(".0") for code in codes):
        when += dt.timedelta(microseconds=500_000)
    hour = (when.hour % 12 or 12) if "am/pm" in codes else when.hour
    month, day = MONTHS[when.month - 1], _DAYS.split()[when.weekday()]
    words = {"mmm": month[:3], "mmmm": month, "mmmmm": month[0], "ddd": day[:3], "dddd": day}
    words |= {"am/pm": "AM" if when.hour < 12 else "PM", "yyyy": str(when.year)}
    words |= {"y": f"{when:%y}", "yy": f"{when:%y}", "yyy": str(when.year)}
    fields = [at for at, code in enumerate(codes) if re.fullmatch(r"\[?([ymdhs])\1*\]?", code)]
    units = [codes[at].strip("[")[0] for at in fields]
    parts = [_literal(token) for token in tokens]
    for at, code in enumerate(codes):
        if code in words:
            parts[at] = words[code]
        elif code.startswith(".0"):
            parts[at] = f".{when.microsecond:06}"[: len(code)]
        elif at in fields:
            place = fields.index(at)
            if code.startswith("["):
                seconds = {"h": 3600, "m": 60}.get(units[place], 1)
                number = int((when - start).total_seconds() // seconds)
            elif units[place] == "m":  # minutes after hours or before seconds, and else the month
                timed = units[place - 1 : place] == ["h"] or units[place + 1 : place + 2] == ["s"]
                number = when.minute if timed else when.month
            else:
                number = {"d": when.day, "h": hour, "s": when.second}.get(units[place], when.year)
            parts[at] = str(number).zfill(min(len(code.strip("[]")), 2))
    return "".join(parts).strip()
