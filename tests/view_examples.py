"""Explanations whose every figure is set here, so that a test of a view pins no method."""

from dataclasses import replace
from functools import cache
from itertools import groupby

from toys import LEFT, RIGHT, jaccard

import crew_widgets as cw
from crew_widgets.core.edits import Reason
from crew_widgets.core.explanation import Attribute, Cluster, Interaction
from crew_widgets.core.pair import Pair
from crew_widgets.core.values import values_of


def clustered(e, groups):
    """`groups` maps some words' texts to a weight. Each other word is a cluster that weighs 0."""

    def rank(index):
        holds = [e.words[index].text in texts.split() for texts in groups]
        return holds.index(True) if any(holds) else len(groups) + index

    clusters = []
    for at, members in groupby(sorted(range(len(e.words)), key=rank), key=rank):
        indices, weight = tuple(members), [*groups.values(), 0][min(at, len(groups))]
        words = tuple(e.words[index] for index in indices)
        without = e.live.what_if(e, indices, {}) if weight else None
        clusters.append(Cluster(words, indices, weight, (weight - 0.02, weight + 0.02), without))
    bare = {"reasons": (), "attributes": (), "interactions": (), "saturated": False}
    return replace(e, clusters=tuple(clusters), **bare)


def explained(matcher, left, right, groups, **options):
    crew = cw.Crew(matcher, progress=False, **options)
    return clustered(crew.explain(left, right), groups)


def short(matcher=jaccard):
    """Five of eleven words are shared: 0.455. With the titles alike it is a match."""
    groups = {"Mason Francis": -0.3, "Stars Come Out": 0.24, "5:49 4:08": -0.17, "Dance": 0.08}
    e = explained(matcher, LEFT, RIGHT, groups)
    undone = (LEFT, {**RIGHT, "title": LEFT["title"]})
    reason = Reason(
        values=values_of(Pair(*undone)),
        kind="unlike",
        attributes=("title",),
        words=e.clusters[0].words,
        score=float(matcher([undone])[0]),
        is_match=True,
        statement="The title differs: Mason / Francis.",
        undoing="If they agreed",
    )
    bits = {"title": 1.32, "genre": -0.19, "time": -0.49}
    return replace(
        e,
        reasons=(reason,),
        attributes=tuple(Attribute(name, value, 0.3) for name, value in bits.items()),
        interactions=(Interaction((0, 2), ("Mason / Francis", "5:49 / 4:08"), 0.1, "either"),),
    )


@cache
def long():
    """Two hundred words, of which a few matter."""
    filler = [" ".join(f"{letter}{n * 7919:x}" for n in range(49)) for letter in "abcd"]
    left = {"name": "Halden KM-780", "text": f"{filler[0]} zoom {filler[1]}", "price": "762.99"}
    right = {"name": "Halden KM-790", "text": f"{filler[2]} zoom {filler[3]}", "price": "690.41"}
    groups = {"KM-780 KM-790": -0.3, "Halden": 0.2, "zoom": 0.1, "762.99 690.41": -0.05}
    return explained(jaccard, left, right, groups, weighter="mean", word_samples=300)


def saturated():
    e = short()
    bits = [-9.5, 6.25, -3.0, 0.1] + [0.0] * len(e.clusters)
    clusters = [
        replace(c, weight=1e-7, interval=(0, 2e-7), bits=b)
        for c, b in zip(e.clusters, bits, strict=False)
    ]
    return replace(e, score=2e-5, clusters=tuple(clusters), saturated=True)
