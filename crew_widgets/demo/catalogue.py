"""An invented catalogue of electronics, as two shops would list it."""

from dataclasses import dataclass, replace
from random import Random

import pandas as pd

_BRANDS = [
    "Altona",
    "Brightwave",
    "Corvex",
    "Dunmore",
    "Elkhorn",
    "Fenwick",
    "Halden",
    "Kestrel",
    "Lumora",
    "Norvik",
]
_SERIES = [
    "Aero",
    "Atlas",
    "Echo",
    "Flex",
    "Nova",
    "Orbit",
    "Prime",
    "Pulse",
    "Studio",
    "Summit",
    "Terra",
    "Vista",
]
_COLOURS = ["black", "white", "silver", "blue", "red", "green"]
_PUFFERY = ["new", "free shipping", "retail box", "2-year warranty", "best seller"]
# Names for one kind of product, its sizes, its selling points and its usual price.
_KINDS = [
    (["headphones", "headset"], ["20 h", "30 h", "45 h"], ["wireless", "noise cancelling"], 120),
    (["monitor", "display"], ["24 inch", "27 inch", "32 inch"], ["4K", "curved", "IPS"], 280),
    (["laptop", "notebook"], ["256 GB", "512 GB", "1 TB"], ["touchscreen", "ultralight"], 900),
    (["camera", "digital camera"], ["16 MP", "20 MP", "24 MP"], ["mirrorless", "compact"], 540),
    (["speaker", "loudspeaker"], ["10 W", "25 W", "40 W"], ["portable", "waterproof"], 70),
    (["SSD", "solid state drive"], ["500 GB", "1 TB", "2 TB"], ["external", "USB-C"], 110),
]


@dataclass(frozen=True)
class _Product:
    brand: str
    series: str
    kind: int
    size: str
    feature: str
    colour: str
    code: str
    price: float


def generate(n: int, seed: int) -> pd.DataFrame:
    """`n` labelled pairs. Two in five match; most of the rest are near misses."""
    rng = Random(seed)
    rows = []
    for _ in range(n):
        product = _product(rng)
        is_match = rng.random() < 0.4
        other = product if is_match else _near_miss(product, rng)
        left = {f"left_{name}": value for name, value in _tidy_listing(product).items()}
        right = {f"right_{name}": value for name, value in _messy_listing(other, rng).items()}
        rows.append({**left, **right, "label": int(is_match)})
    return pd.DataFrame(rows).rename_axis("id")


def _product(rng: Random, kind: int | None = None) -> _Product:
    kind = rng.randrange(len(_KINDS)) if kind is None else kind
    _, sizes, features, price = _KINDS[kind]
    return _Product(
        brand=rng.choice(_BRANDS),
        series=rng.choice(_SERIES),
        kind=kind,
        size=rng.choice(sizes),
        feature=rng.choice(features),
        colour=rng.choice(_COLOURS),
        code=f"{rng.choice(['DX', 'HS', 'KM', 'LT', 'RS', 'SL'])}-{rng.randrange(10, 100) * 10}",
        price=price * rng.uniform(0.6, 1.5),
    )


def _near_miss(product: _Product, rng: Random) -> _Product:
    other = _product(rng, product.kind if rng.random() < 0.85 else None)
    if other.kind != product.kind:
        return other
    differing = rng.choice([("series", "code"), ("brand", "code"), ("colour",), ("series",)])
    changed = replace(product, **{name: getattr(other, name) for name in differing})
    return changed if changed != product else _near_miss(product, rng)


def _tidy_listing(p: _Product) -> dict[str, str]:
    return {
        "title": f"{p.series} {p.feature} {_KINDS[p.kind][0][0]} {p.size} {p.colour}",
        "brand": p.brand,
        "model": p.code,
        "price": f"${p.price:.0f}.99",
    }


def _messy_listing(p: _Product, rng: Random) -> dict[str, str]:
    def sometimes(text: str, chance: float) -> str:
        return text if rng.random() < chance else ""

    brand = sometimes(rng.choice([p.brand, p.brand.upper(), f"{p.brand} Inc."]), 0.7)
    code = rng.choice([p.code, p.code.lower(), p.code.replace("-", " ")])
    model = sometimes(code, 0.65)
    details = [sometimes(p.feature, 0.7), sometimes(p.size, 0.8), p.colour.title()]
    rng.shuffle(details)
    title = [
        "" if brand else p.brand,
        p.series,
        "" if model else sometimes(code, 0.6),
        rng.choice(_KINDS[p.kind][0]),
        *details,
        sometimes(rng.choice(_PUFFERY), 0.4),
    ]
    return {
        "title": " ".join(filter(None, title)),
        "brand": brand,
        "model": model,
        "price": sometimes(f"{p.price * rng.uniform(0.9, 1.1):.2f}", 0.85),
    }
