import pickle
from difflib import SequenceMatcher
from random import Random

import numpy as np
import pandas as pd
import pytest
from distributed import Client
from toys import Recorder

import crew_widgets as cw
from crew_widgets.batch.diagnosis.forms import form
from crew_widgets.batch.diagnosis.labels import suspect_labels

FP, FN = "false positive", "false negative"
KEYS = ["name", "brand", "code"]


def record(rng):
    def word():
        return "".join(rng.choices("bcdfghjklmnpqrstvwxz", k=7))

    return {"name": f"{word()} {word()}", "brand": word(), "code": word(), "year": 1990}


def strict(pairs):
    def agrees(a, b):
        return bool(a) and (a == b or SequenceMatcher(None, str(a), str(b)).ratio() > 0.9)

    return [0.9 if all(agrees(a[k], b[k]) for k in a) else 0.1 for a, b in pairs]


def data(spoil=None, label=0, count=300, struck=30, seed=0):
    """A third are matches, and the rest differ in one key. The first `struck` rows are spoilt."""
    rng, rows = Random(seed), []
    for row in range(count):
        left, is_match = record(rng), label if row < struck else int(row % 3 == 0)
        key = "brand" if row < struck else rng.choice(KEYS)
        right = dict(left) if is_match else {**left, key: record(rng)[key]}
        if spoil and (row < struck or row in (33, 36, 34)[2 * label : 2 + label]):
            spoil(left, right)
        sides = {"left": left, "right": right}
        rows.append({f"{s}_{k}": v for s, r in sides.items() for k, v in r.items()})
        rows[-1]["label"] = is_match
    return pd.DataFrame(rows, dtype=object).set_axis(range(1000, 1000 + count))


def diagnose(matcher, pairs, **options):
    return cw.Crew(matcher, progress=False).diagnose(pairs, **options)


def lenient(test):
    return lambda pairs: strict(
        [(a, {**b, "brand": a["brand"]} if test(a, b) else b) for a, b in pairs]
    )


def blank_brand(left, right):
    right["brand"] = ""


def both(**values):
    return lambda left, right: (left.update(values), right.update(values))


def right_gets(**makers):
    return lambda left, right: right.update({k: make(left) for k, make in makers.items()})


BLANK_AGREES = lenient(lambda a, b: not b["brand"])
FAULTS = {
    "blank agrees": (BLANK_AGREES, blank_brand, FP, "blank", ("brand",), "A blank brand"),
    "two blanks agree": (
        lambda pairs: [a == b for a, b in pairs],
        *(both(brand=None), FP, "blank", ("brand",), "in both records"),
    ),
    "blank number": (strict, right_gets(year=lambda a: None), FN, "blank", ("year",), "blank year"),
    "placeholder": (strict, both(brand="N/A"), FP, "alike", ("brand",), "“N/A” in both"),
    "placeholder conflicts": (
        *(strict, right_gets(code=lambda a: "?"), FN, "unlike", ("code",), "code “?”"),
    ),
    "case": (strict, right_gets(name=lambda a: a["name"].upper()), FN, "unlike", ("name",), "case"),
    "case everywhere": (
        strict,
        right_gets(name=lambda a: a["name"].upper(), code=lambda a: a["code"].upper()),
        *(FN, "unlike", ("name", "code"), "case in name and code"),
    ),
    "phrase": (
        strict,
        right_gets(name=lambda a: f"{a['name']} Free Shipping!"),
        *(FN, "extra", ("name",), "“Free Shipping!” in name"),
    ),
    "stray word": (
        lenient(lambda a, b: "ok" in b["name"].split()),
        right_gets(name=lambda a: f"{a['name']} ok"),
        *(FP, "extra", ("name",), "“ok” in name counts for a match"),
    ),
    "synonyms": (
        strict,
        lambda a, b: (a.update(code=f"{a['code']} couch"), b.update(code=f"{b['code']} sofa")),
        *(FN, "unlike", ("code",), "“couch” for “sofa”"),
    ),
    "misplaced": (
        strict,
        right_gets(code=lambda a: "", name=lambda a: f"{a['name']} {a['code']}"),
        *(FN, "blank", ("code", "name"), "only in its name"),
    ),
    "prefix": (
        lenient(lambda a, b: a["brand"][:3] == b["brand"][:3]),
        right_gets(brand=lambda a: a["brand"][:3] + a["code"]),
        *(FP, "alike", ("brand",), "likeness in brand"),
    ),
}


@pytest.mark.parametrize("case", FAULTS.values(), ids=FAULTS)
def test_a_planted_fault_is_the_one_finding_and_its_counts_are_the_models_own(case):
    matcher, spoil, outcome, kind, attributes, wording = case
    pairs, counting = data(spoil, int(outcome == FN)), Recorder(matcher)
    before = pairs.copy()
    d = diagnose(counting, pairs)
    (f,) = d.findings
    assert (f.outcome, f.kind, f.attributes) == (outcome, kind, attributes)
    assert wording in str(f)
    assert d.n_calls == len(counting.pairs) <= 15 * len(pairs)
    assert {type(r["year"]) for pair in counting.pairs for r in pair} <= {int, type(None)}
    assert pairs.equals(before)

    records = cw.records_of(pairs)
    was, now = (
        (np.array(matcher(found)) >= 0.5) == pairs["label"].to_numpy()
        for found in (records, [f.undo(*pair) or pair for pair in records])
    )
    assert f.rows == np.flatnonzero(~was & now).tolist()
    assert f.rows[:30] == list(range(30))
    assert f.broken_rows == np.flatnonzero(was & ~now).tolist()
    assert (f.fixed, f.broken, f.interval) == (len(f.rows), len(f.broken_rows), None)


COLOURS = ["Black", "White", "Silver", "Blue", "Red", "Green", "Yellow", "Purple"]
CODES = [f"K{letter}-78{at}" for at, letter in enumerate("abcdefgh")]
RESPELT = {
    "abbreviated": ("abbreviation", COLOURS, "BLK WHT SLV BLU RD GRN Yel. prpl".split()),  # noqa: SIM905
    "in capitals": ("case", COLOURS, [colour.upper() for colour in COLOURS]),
    "closed up": ("punctuation", CODES, [code.replace("-", "") for code in CODES]),
    "split": ("punctuation", CODES, [code.replace("-", " ") for code in CODES]),
    "joined": ("punctuation", [code.replace("-", " ") for code in CODES], CODES),
}


@pytest.mark.parametrize(("name", "usual", "other"), RESPELT.values(), ids=RESPELT)
def test_many_words_respelt_inside_differing_values_are_one_finding(name, usual, other):
    rng, pairs, labels = Random(0), [], [int(row < 32 or row % 3 == 0) for row in range(200)]
    for row, label in enumerate(labels):
        own = record(rng)["code"]
        # No word recurs enough to be a finding, and the matcher does not mind the last one's case.
        word = (other if row < 32 else usual)[(row + 1 - label) % 8]
        left = f"{record(rng)['code']} {usual[row % 8]} {own}"
        pairs.append((left, f"{record(rng)['code']} {word} {own.title()}"))

    def matcher(found):
        return [a.split()[1:-1] == b.split()[1:-1] for a, b in found]

    (f,) = diagnose(matcher, pairs, labels=labels).findings
    assert f.statement.startswith(f"A difference of {name} in text counts")
    assert (f.rows, f.broken) == (list(range(32)), 0)
    assert [text.split()[0] for text in f.undo(*pairs[0])] == [t.split()[0] for t in pairs[0]]


def test_a_finding_reads_as_a_sentence_with_its_proof():
    assert str(diagnose(BLANK_AGREES, data(blank_brand))) == (
        "30 false matches and 0 missed matches in 300 pairs.\n"
        "1. A blank brand in the right record counts as agreement. Filling it with a differing "
        "value fixes 30 of 30 false matches, and breaks 2 of 270 right decisions."
    )


def test_two_faults_come_in_order_of_their_net_gain():
    upper = right_gets(name=lambda a: a["name"].upper())
    pairs = pd.concat([data(blank_brand, struck=20), data(upper, 1, seed=1)])
    findings = diagnose(BLANK_AGREES, pairs).findings
    assert [(f.attributes, f.fixed) for f in findings] == [(("name",), 30), (("brand",), 20)]


def test_a_cause_that_breaks_as_much_as_it_fixes_is_no_finding():
    pairs = data(right_gets(name=lambda a: a["code"][::-1] + a["brand"][::-1]), 1)
    assert diagnose(strict, pairs).findings == []


@pytest.mark.parametrize("seed", range(3))
def test_wrong_labels_make_no_finding_and_are_listed(seed):
    pairs, rng = data(seed=seed), np.random.default_rng(seed)
    wrong = rng.choice(len(pairs), 24, replace=False)
    labels = pairs["label"].to_numpy(int)
    d = diagnose(strict, pairs.assign(label=labels ^ np.isin(range(len(pairs)), wrong)))
    assert d.findings == []
    assert set(d.suspect_labels) <= set(wrong)
    assert len(d.suspect_labels) >= 16
    assert "labels look like mistakes" in str(d)
    # Most matches are now "false", so every edit that ends a match fixes more than it breaks.
    assert diagnose(strict, pairs.assign(label=(rng.random(300) < 0.15) * 1)).findings == []


def test_a_matcher_that_often_errs_casts_doubt_only_on_the_plainest_labels():
    def suspects(errors):
        said = np.arange(100) % 2 == 0
        labels = said ^ (np.arange(100) < errors)
        opinion = np.r_[0.99, 0.2, np.full(98, 0.5)]
        return suspect_labels(np.where(said, 0.9, 0.1), said, labels, opinion)

    assert (suspects(5), suspects(30)) == ([0, 1], [0])


def test_what_only_nudges_borderline_scores_is_no_cause():
    pairs = data(struck=0, count=600)
    pairs.loc[pairs.index[::2], "right_year"] = None
    # Some matches score just too low, with a year or without, and any edit tips them over.
    seen = {str(pair) for pair in cw.records_of(pairs)}

    def tipped(found):
        scores = strict([(a, {**b, "year": a["year"]}) for a, b in found])
        low = [a["name"] < "k" and str((a, b)) in seen for a, b in found]
        return [min(s, 0.49) if is_low else s for s, is_low in zip(scores, low, strict=True)]

    d = diagnose(tipped, pairs)
    assert "missed matches" in d.headline
    assert d.findings == []


def test_a_noisy_matcher_has_no_fault():
    rng = np.random.default_rng(0)
    d = diagnose(lambda found: [s if rng.random() < 0.9 else 1 - s for s in strict(found)], data())
    assert d.findings == []


def test_an_attribute_that_gives_the_label_away_is_listed():
    pairs = data()
    assert diagnose(strict, pairs).leaks == []
    rows = np.arange(len(pairs))
    leaky = pairs.assign(left_group=rows, right_group=np.where(pairs["label"], rows, -1 - rows))
    leaky = leaky.assign(left_feed="x", right_feed=np.where(pairs["label"], "a", "b"))
    d = diagnose(lambda found: [0.5] * len(found), leaky)
    assert [leak.attribute for leak in d.leaks] == ["group", "feed"]
    assert "equal on 90 of 90 matches, and on 0 of 210 non-matches" in str(d)


def test_a_matcher_that_goes_by_a_meaningless_attribute_is_shown_up():
    def batched(count):
        batches = np.random.default_rng(0).choice(["may", "june"], count)
        return data(count=count, struck=0).assign(left_batch="may", right_batch=batches)

    def by_batch(found):
        return [a["batch"] == b["batch"] for a, b in found]

    assert diagnose(by_batch, batched(500)).findings[0].attributes == ("batch",)
    assert "follow batch alone" in str(diagnose(by_batch, batched(60)))


@pytest.mark.parametrize("cap", [1200, 1230, 1400, 1800])
def test_a_cap_holds_and_a_sample_says_so(cap):
    pairs = data(count=1200, struck=500).assign(
        right_brand=lambda t: t["right_brand"].where(t["label"] == 1, "")
    )
    matcher = Recorder(BLANK_AGREES)
    d = diagnose(matcher, pairs, max_calls=cap)
    assert len(matcher.pairs) == d.n_calls <= cap
    if cap < 1400:
        assert "untested" in str(d)
        return
    (exact,), (f,) = diagnose(BLANK_AGREES, pairs).findings, d.findings
    assert (f.attributes, exact.interval) == (("brand",), None)
    assert f.interval[0] <= exact.fixed - exact.broken <= f.interval[1]
    assert set(f.rows) < set(exact.rows)
    assert "by a sample" in str(f)


def test_a_transformers_own_checks_fit_in_the_cap(tiny):
    model, tokenizer = tiny()
    rows = []
    model.classifier.register_forward_hook(lambda _, inputs, output: rows.append(len(output)))
    crew = cw.Crew((model, tokenizer), progress=False, batch_size=16)
    crew = crew.with_options(threshold=float(np.median(crew.score(data(count=60)))))
    rows.clear()
    assert crew.diagnose(data(count=60), max_calls=150).n_calls > 60
    assert sum(rows) <= 150


@pytest.mark.parametrize(
    ("pairs", "options", "cause"),
    [
        (data(count=9).drop(columns="label"), {}, "have no labels"),
        ([("a", "b")], {}, "labels="),
        ([("a", "b")] * 2, {"labels": [1]}, "1 items for 2 pairs"),
        ([("a", "b")] * 2, {"labels": [1, None]}, "first row 1"),
        ([], {}, "no labels"),
        (data(count=9), {"max_calls": 8}, "scoring the 9 pairs"),
    ],
)
def test_bad_input_is_refused_before_any_call(pairs, options, cause):
    matcher = Recorder()
    with pytest.raises(ValueError, match=cause):
        diagnose(matcher, pairs, **options)
    assert not matcher.pairs


def test_plain_strings_and_mapped_attributes():
    pairs = data(right_gets(name=lambda a: a["name"].upper()), 1)
    texts = [
        (" ".join(map(str, a.values())), " ".join(map(str, b.values())))
        for a, b in cw.records_of(pairs)
    ]
    d = diagnose(lambda found: [a == b for a, b in found], texts, labels=pairs["label"])
    assert (d.findings[0].attributes, d.findings[0].fixed) == (("text",), 30)
    crew = cw.Crew(
        lambda found: [list(a.values()) == list(b.values()) for a, b in found],
        attribute_map={"name": "title"},
        progress=False,
    )
    d = crew.diagnose(pairs.rename(columns={"right_name": "right_title"}))
    assert d.findings[0].attributes == ("name", "title")


def test_an_attribute_that_a_record_lacks_is_blank_and_stays_out_of_other_edits():
    table = data(blank_brand)
    pairs = [(a, {k: v for k, v in b.items() if v}) for a, b in cw.records_of(table)]
    matcher = Recorder(lambda found: strict([(a, {**a, **b}) for a, b in found]))
    (f,) = diagnose(matcher, pairs, labels=table["label"]).findings
    assert (f.kind, f.attributes, f.fixed) == ("blank", ("brand",), 30)
    assert all(right.get("brand", "") is not None for _, right in matcher.pairs)


def test_a_list_of_matches_alone_is_diagnosed_with_a_caveat():
    d = diagnose(strict, data(right_gets(name=lambda a: a["name"].upper()), 1, count=30))
    assert (d.findings[0].fixed, "one label" in d.notes[0]) == (30, True)


def test_failed_pairs_are_left_out_and_a_pickle_holds_no_matcher():
    pairs = data(blank_brand)
    bad = pairs["left_name"].iloc[3]

    def picky(found):
        return BLANK_AGREES(found) if all(a["name"] != bad for a, _ in found) else 1 / 0

    d = diagnose(picky, pairs)
    assert (list(d.errors), d.findings[0].fixed) == ([3], 29)
    assert "Row 3: ZeroDivisionError" in str(d)
    assert d.explain(0).score == 0.9
    copy = pickle.loads(pickle.dumps(d))
    assert (copy.findings, copy.explain) == (d.findings, None)
    assert "A blank brand" in copy.to_html()


def test_dask_gives_the_same_findings():
    pairs = data(blank_brand)

    def matcher(found):
        return [a["brand"] == (b["brand"] or a["brand"]) for a, b in found]

    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with Client(host="127.0.0.1", **options) as client:
        on_cluster = diagnose(matcher, pairs, client=client)
    assert on_cluster.findings == diagnose(matcher, pairs).findings != []


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("Sony", "SONY", "case"),
        ("kdl-40v", "KDL 40V ", "punctuation"),
        ("Kölliker", "Kolliker", "accents"),
        ("Smith, John", "John Smith", "word order"),
        ("2001-03-04", "4 March 2001", "date format"),
        ("20010304", "03/04/01", "date format"),
        ("2001-03-04", "2001-03-04 00:00:00", "date format"),
        ("06520", "6520.0", "number format"),
        ("+44 113 496 0000", "0113 496 0000", "number format"),
        ("12.99", "1250", "number format"),
        ("12 Main St.", "12 Main Street", "abbreviation"),
        ("IBM", "International Business Machines", "abbreviation"),
        ("2001-03-04", "2001-03-05", None),
        ("DX-100", "HS-100", None),
        ("Jonas", "Jona", None),
        ("कि", "की", None),
        ("?", "-", None),
    ],
)
def test_forms_of_one_value(a, b, expected):
    assert form(a, b) == form(b, a) == expected
