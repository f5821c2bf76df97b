"""Invented people, and Splink models of them."""

import datetime
import random

import pandas as pd
import splink.comparison_library as cl
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

FIRST = ["Ann", "Ann Marie", "John", "Jon Paul", "Maya", "Omar", "Priya", "Tom", "Zoe", "Ines"]
LAST = ["Lee", "Smith", "Smith", "Smith", "Okafor", "van der Berg", "Nowak", "Silva", "Khan"]
CITIES = ["London", "London", "London", "Leeds", "Milton Keynes", "York", "St Ives"]
JOBS = ["nurse", "bus driver", "teacher", "web designer", "chef"]


def people(count=150):
    """Two records of each person. The second has slips and gaps."""
    rng, rows = random.Random(0), []

    def person():
        first, last = rng.choice(FIRST), rng.choice(LAST)
        return {
            "first_name": first,
            "surname": last,
            "dob": datetime.date(1950, 1, 1) + datetime.timedelta(rng.randrange(18_000)),
            "city": rng.choice(CITIES),
            "email": f"{first}.{last}{rng.randrange(99)}@example.org".replace(" ", "").lower(),
            "street": f"{rng.randrange(1, 90)} {rng.choice(LAST)} Road",
            "job": rng.choice(JOBS),
            "height": rng.randrange(150, 200) / 100,
            "children": rng.randrange(5),
            "phones": [f"07{rng.randrange(10**6):06}" for _ in range(rng.randrange(1, 3))],
        }

    for _ in range(count):
        first, other = person(), person()
        second = {}
        for name, value in first.items():
            slip = value[:-1] if isinstance(value, str) else other[name]
            second[name] = rng.choices([value, slip, other[name], None], [14, 3, 2, 1])[0]
        rows += [first, second]
    return pd.DataFrame(rows).astype({"children": "Int64"}).rename_axis("unique_id").reset_index()


def ten_comparisons():
    return [
        cl.NameComparison("first_name"),
        cl.NameComparison("surname"),
        cl.DateOfBirthComparison("dob", input_is_string=False),
        cl.ExactMatch("city").configure(term_frequency_adjustments=True),
        cl.EmailComparison("email"),
        cl.LevenshteinAtThresholds("street"),
        cl.JaroWinklerAtThresholds("job"),
        cl.CustomComparison(
            [
                {"sql_condition": "height_l IS NULL OR height_r IS NULL", "is_null_level": True},
                {"sql_condition": "abs(height_l - height_r) < 0.02"},
                {"sql_condition": "ELSE"},
            ],
            "height",
        ),
        cl.ExactMatch("children"),
        cl.ArrayIntersectAtSizes("phones", [1]),
    ]


def linker_of(tables, comparisons, database=None, **settings):
    """An untrained model, with Splink's starting weights."""
    database = database or DuckDBAPI()
    settings = {
        "link_type": "dedupe_only" if len(tables) == 1 else "link_only",
        "probability_two_random_records_match": 0.01,
        "retain_intermediate_calculation_columns": True,
        **settings,
    }
    registered = [database.register(table) for table in tables]
    return Linker(registered, SettingsCreator(comparisons=comparisons, **settings), "ERROR")


def trained(table, database=None):
    rules = [block_on("dob"), block_on("first_name", "surname")]
    linker = linker_of(
        [table], ten_comparisons(), database, blocking_rules_to_generate_predictions=rules
    )
    linker.training.estimate_u_using_random_sampling(max_pairs=1e5, seed=0)
    for rule in rules:
        linker.training.estimate_parameters_using_expectation_maximisation(rule)
    return linker
