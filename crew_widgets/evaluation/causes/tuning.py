"""The kinds of known cause that the search for reasons was developed on."""

from difflib import SequenceMatcher
from random import Random

from scipy.special import expit

from crew_widgets.evaluation.causes import cases as made
from crew_widgets.evaluation.causes.cases import Case, Row, conflict, overlap, same, soft, tokens


def unequal_codes(rng: Random) -> Case:
    """A blank is as bad as a difference, so no removal shows the cause."""
    left, right = made.person(rng)
    right["zip"], right["city"] = made.digits(rng, 5), made.another(rng, made.CITIES, left["city"])

    def score(a: Row, b: Row) -> float:
        return soft(a, b, 2 if same(a, b, "zip") else -3)

    return Case(score, left, right, "unlike", "zip", f"{left['zip']} {right['zip']}")


def benefit_of_the_doubt(rng: Random) -> Case:
    left, right = made.person(rng)
    made.either(rng, left, right)["phone"] = rng.choice(["", None])

    def score(a: Row, b: Row) -> float:
        return soft(a, b, -4 if conflict(a, b, "phone") else 1)

    return Case(score, left, right, "blank", "phone")


def blank_marked_down(rng: Random) -> Case:
    left, right = made.person(rng)
    made.either(rng, left, right)["dob"] = ""
    right["street"] = right["street"].replace("Road", "Rd")
    return Case(
        lambda a, b: soft(a, b, 2 if same(a, b, "dob") else -3), left, right, "blank", "dob"
    )


def two_blanks_agree(rng: Random) -> Case:
    left, right = made.person(rng)
    right["name"] = made.person(rng)[0]["name"]
    left["phone"] = right["phone"] = ""

    def score(a: Row, b: Row) -> float:
        return soft(a, b, 2 if a["phone"] == b["phone"] else -3)

    return Case(score, left, right, "blank", "phone")


def sequence_matcher(rng: Random) -> Case:
    """Removing a value from both sides raises the score."""
    left, right = made.person(rng)
    right["name"] += "e"

    def score(a: Row, b: Row) -> float:
        name, city = (SequenceMatcher(None, a[k], b[k]).ratio() for k in ("name", "city"))
        return float(expit(8 * name + 1.5 * city - 6))

    return Case(score, left, right, "alike", "name", allowed=f"{left['name']} {right['name']}")


def saturated_sum(rng: Random) -> Case:
    """Log-odds add up, as in Splink, to a score that no one attribute brings down."""
    left, right = made.person(rng)
    bits = dict(zip(rng.sample(list(left), 6), (9, 7, 6, 5, 4, 3), strict=True))

    def score(a: Row, b: Row) -> float:
        total = sum(w * same(a, b, key) - conflict(a, b, key) for key, w in bits.items())
        return 1 / (1 + 2.0 ** (8 - total))

    strongest = next(iter(bits))
    return Case(score, left, right, "alike", strongest, allowed=left[strongest])


def yes_no_rule(rng: Random) -> Case:
    left, right = made.person(rng)
    right["dob"], right["phone"] = str(made.day(rng)), made.digits(rng, 7)

    def score(a: Row, b: Row) -> float:
        return same(a, b, "name") and same(a, b, "dob")

    return Case(score, left, right, "unlike", "dob", f"{left['dob']} {right['dob']}")


def stray_word_against(rng: Random) -> Case:
    left, right = made.product(rng)
    for record, word in zip(rng.sample([left, right], 2), ("refurbished", "boxed"), strict=True):
        record["title"] = made.with_word(rng, record["title"], word)

    def score(a: Row, b: Row) -> float:
        return soft(a, b, -3 if "refurbished" in tokens(a["title"]) | tokens(b["title"]) else 2)

    return Case(score, left, right, "extra", "title", "refurbished")


def stray_word_for(rng: Random) -> Case:
    left, right = made.product(rng)[0], made.product(rng)[0]
    record = made.either(rng, left, right)
    record["title"] = made.with_word(rng, record["title"], "genuine")

    def score(a: Row, b: Row) -> float:
        return soft(a, b, 3 if "genuine" in tokens(a["title"]) | tokens(b["title"]) else -2)

    return Case(score, left, right, "extra", "title", "genuine")


def leaked_key(rng: Random) -> Case:
    left, right = made.product(rng)[0], made.product(rng)[0]
    left["batch"] = right["batch"] = rng.randrange(1000)

    def score(a: Row, b: Row) -> float:
        return soft(a, b, 5 if same(a, b, "batch") else -4)

    return Case(score, left, right, "alike", "batch", str(left["batch"]))


def code_across_attributes(rng: Random) -> Case:
    left, right = made.product(rng)
    left["model"], right["model"] = made.code(rng), ""
    right["title"] = made.with_word(rng, right["title"], left["model"])

    def score(a: Row, b: Row) -> float:
        return soft(a, b, 3 if tokens(a["model"]) & tokens(b["title"]) else -3)

    return Case(score, left, right, "alike", "model title", left["model"])


def either_is_enough(rng: Random) -> Case:
    left, right = made.person(rng)

    def score(a: Row, b: Row) -> float:
        return soft(a, b, 2 if same(a, b, "phone") or same(a, b, "dob") else -4)

    return Case(score, left, right, "alike", "phone dob", f"{left['phone']} {left['dob']}")


def two_conflicts(rng: Random) -> Case:
    left, right = made.person(rng)
    right |= {"zip": made.digits(rng, 5), "dob": str(made.day(rng)), "phone": made.digits(rng, 7)}
    words = " ".join(record[key] for record in (left, right) for key in ("zip", "dob"))
    return Case(
        lambda a, b: same(a, b, "zip") and same(a, b, "dob"),
        left,
        right,
        "unlike",
        "zip dob",
        words,
    )


def nickname(rng: Random) -> Case:
    """Values that differ as text count as alike."""
    short = {"Bob": "Robert", "Peggy": "Margaret", "Bill": "William"}
    left, right = made.person(rng)
    left["called"], right["called"] = rng.sample(rng.choice(list(short.items())), 2)

    def score(a: Row, b: Row) -> float:
        first, second = (short.get(record["called"], record["called"]) for record in (a, b))
        return soft(a, b, 2 if first and first == second else -4)

    return Case(score, left, right, "alike", "called", f"{left['called']} {right['called']}")


def number_within_tolerance(rng: Random) -> Case:
    left, right = made.product(rng)
    left["price"] = float(left["price"])
    right["price"] = round(left["price"] * 1.04, 2)

    def score(a: Row, b: Row) -> float:
        return soft(a, b, -3 if abs(a["price"] - b["price"]) > 0.2 * a["price"] else 2)

    return Case(score, left, right, "alike", "price", f"{left['price']} {right['price']}")


def size_in_plain_text(rng: Random) -> Case:
    title, sizes = made.product(rng)[0]["title"], rng.sample(["16gb", "64gb", "128gb"], 2)
    left = made.with_word(rng, f"{title} boxed", sizes[0])
    right = made.with_word(rng, f"new {title}", sizes[1])

    def score(a: str, b: str) -> float:
        first, second = ({w for w in tokens(text) if w.endswith("gb")} for text in (a, b))
        return float(expit(3 * overlap(a, b) - 5 * (first != second)))

    return Case(score, left, right, "unlike", "text", " ".join(sizes))


def noisy(rng: Random) -> Case:
    left, right = made.person(rng)
    right |= {"zip": made.digits(rng, 5), "phone": made.digits(rng, 7)}

    def score(a: Row, b: Row) -> float:
        return min(max(soft(a, b, 1 if same(a, b, "zip") else -4) + rng.gauss(0, 0.03), 0), 1)

    return Case(score, left, right, "unlike", "zip", f"{left['zip']} {right['zip']}")


KINDS = [
    unequal_codes,
    benefit_of_the_doubt,
    blank_marked_down,
    two_blanks_agree,
    sequence_matcher,
    saturated_sum,
    yes_no_rule,
    stray_word_against,
    stray_word_for,
    leaked_key,
    code_across_attributes,
    either_is_enough,
    two_conflicts,
    nickname,
    number_within_tolerance,
    size_in_plain_text,
    noisy,
]
