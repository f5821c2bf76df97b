"""Kinds of known cause that were not run until the search for reasons was finished."""

import datetime as dt
from random import Random

import numpy as np
from scipy.special import expit

from crew_widgets.core.spelling import cosines
from crew_widgets.evaluation.causes import cases as made
from crew_widgets.evaluation.causes.cases import Case, Row, conflict, overlap, same, soft, tokens


def veto_over_a_graded_model(rng: Random) -> Case:
    left, right = made.product(rng)
    right["colour"] = made.another(rng, made.COLOURS, left["colour"])
    right["title"] = made.with_word(rng, right["title"], "sale")

    def score(a: Row, b: Row) -> float:
        alike = cosines([" ".join(record.values()) for record in (a, b)])[0, 1]
        return 0.0 if conflict(a, b, "colour") else float(expit(10 * alike - 5))

    return Case(score, left, right, "unlike", "colour", f"{left['colour']} {right['colour']}")


def placeholders_agree(rng: Random) -> Case:
    left, right = made.person(rng)[0], made.person(rng)[0]
    left["phone"] = right["phone"] = rng.choice(["000-0000", "unknown", "n/a"])

    def score(a: Row, b: Row) -> float:
        return soft(a, b, 4 if same(a, b, "phone") else -1)

    return Case(score, left, right, "alike", "phone", left["phone"])


def date_past_tolerance(rng: Random) -> Case:
    left, right = made.person(rng)
    left["dob"] = made.day(rng)
    right["dob"] = left["dob"] + dt.timedelta(rng.randint(40, 400))
    right["street"] = made.person(rng)[0]["street"]

    def score(a: Row, b: Row) -> float:
        is_near = a["dob"] and b["dob"] and abs((a["dob"] - b["dob"]).days) <= 30
        return soft(a, b, 2 if is_near else -3)

    return Case(score, left, right, "unlike", "dob", f"{left['dob']} {right['dob']}")


def swapped_fields(rng: Random) -> Case:
    left, right = made.person(rng)
    left["first"], left["last"] = right["last"], right["first"] = left.pop("name").split()
    del right["name"]

    def score(a: Row, b: Row) -> float:
        return soft(a, b, 3 * same(a, b, "first") + 3 * same(a, b, "last") - 4.5)

    return Case(score, left, right, "unlike", "first last", f"{left['first']} {left['last']}")


def wrong_code_across_attributes(rng: Random) -> Case:
    left, right = made.product(rng)
    wanted, found = made.code(rng), made.code(rng)
    left["model"], right["title"] = wanted, made.with_word(rng, right["title"], found)

    def score(a: Row, b: Row) -> float:
        return soft(a, b, 3 if tokens(a["model"]) & tokens(b["title"]) else -3)

    return Case(score, left, right, "unlike", "model title", f"{wanted} {found}")


def other_attribute_names(rng: Random) -> Case:
    left = made.person(rng)[0]
    right = {"full_name": left["name"], "town": left["city"], "postcode": made.digits(rng, 5)}

    def score(a: Row, b: Row) -> float:
        agree = bool(a["zip"]) and a["zip"] == b["postcode"]
        return float(expit(2 * overlap(a["name"], b["full_name"]) + 4 * agree - 4))

    return Case(score, left, right, "unlike", "zip postcode", f"{left['zip']} {right['postcode']}")


def key_in_long_text(rng: Random) -> Case:
    key = made.code(rng)
    texts = (" ".join(rng.choices(made.TRAITS + made.GOODS + made.CITIES, k=40)) for _ in "ab")
    left, right = (made.with_word(rng, text, key) for text in texts)

    def score(a: str, b: str) -> float:
        return any(word[-1].isdigit() for word in tokens(a) & tokens(b))

    return Case(score, left, right, "alike", "text", key)


def abbreviation(rng: Random) -> Case:
    left, right = made.product(rng)
    left["maker"] = " ".join([rng.choice(made.LAST), rng.choice(made.STREETS), "Works"])
    right["maker"] = "".join(word[0] for word in left["maker"].split())

    def score(a: Row, b: Row) -> float:
        initials = "".join(word[0] for word in a["maker"].split())
        return soft(a, b, 2 if initials and b["maker"] in (initials, a["maker"]) else -3)

    return Case(score, left, right, "alike", "maker", right["maker"], left["maker"])


def case_sensitive(rng: Random) -> Case:
    left, right = made.person(rng)
    right["city"], right["phone"] = left["city"].upper(), made.digits(rng, 7)

    def score(a: Row, b: Row) -> float:
        return same(a, b, "name") and same(a, b, "city")

    return Case(score, left, right, "unlike", "city", f"{left['city']} {right['city']}")


def missing_middle_name(rng: Random) -> Case:
    left, right = made.person(rng)
    record, middle = made.either(rng, left, right), rng.choice(["Maria", "Lee", "Otto"])
    record["name"] = record["name"].replace(" ", f" {middle} ")

    def score(a: Row, b: Row) -> float:
        return soft(a, b, 2 if same(a, b, "name") else -3)

    return Case(score, left, right, "extra", "name", middle)


def weakest_link(rng: Random) -> Case:
    """The score is the least of the attributes' similarities."""
    left, right = made.person(rng)
    right["city"] = made.another(rng, made.CITIES, left["city"])
    right["street"] += " West"

    def score(a: Row, b: Row) -> float:
        return float(np.min([overlap(a[key], b[key]) for key in ("name", "street", "city")]))

    return Case(score, left, right, "unlike", "city", f"{left['city']} {right['city']}")


KINDS = [
    veto_over_a_graded_model,
    placeholders_agree,
    date_past_tolerance,
    swapped_fields,
    wrong_code_across_attributes,
    other_attribute_names,
    key_in_long_text,
    abbreviation,
    case_sensitive,
    missing_middle_name,
    weakest_link,
]
