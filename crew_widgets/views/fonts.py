"""Find fonts for text in any script, since matplotlib looks only in those that it is given."""

from collections.abc import Iterator
from contextlib import suppress

from matplotlib import font_manager, rcParams
from matplotlib.ft2font import FT2Font


def families_for(text: str) -> tuple[list[str], set[str]]:
    """The user's font families and more that `text` needs; and the characters that none has."""
    families = list(rcParams["font.family"])
    missing = {char for char in text if not char.isspace()}
    for family in families:
        own = font_manager.findfont(font_manager.FontProperties(family=[family]))
        missing -= _covered(FT2Font(own), missing)
    for path, font in _installed():
        if not missing:
            break
        if covered := _covered(font, missing):
            missing -= covered
            families.append(font.family_name)
            if font.family_name not in font_manager.get_font_names():
                font_manager.fontManager.addfont(path)  # installed since matplotlib last looked
    return families, missing


def _covered(font: FT2Font, chars: set[str]) -> set[str]:
    return {char for char in chars if font.get_char_index(ord(char))}


def _installed() -> Iterator[tuple[str, FT2Font]]:
    known = [entry.fname for entry in font_manager.fontManager.ttflist]
    paths = dict.fromkeys([*known, *font_manager.findSystemFonts()])
    for path in sorted(paths, key=lambda path: ("sans" not in path.lower(), path)):
        with suppress(OSError, RuntimeError):  # a file that is gone, or that FreeType cannot read
            font = FT2Font(path)
            if font.scalable and not font.family_name.replace(" ", "").startswith("LastResort"):
                yield path, font
