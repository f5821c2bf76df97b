"""Can a judge tell a true explanation from a shuffled one? If not, its preferences mean nothing."""

from dataclasses import replace

import common
import numpy as np

import crew_widgets as cw
from crew_widgets import evaluation as ev


def shuffled(e: cw.Explanation, rng: np.random.Generator) -> cw.Explanation:
    """The same weights and group sizes, with the words dealt out at random."""
    dealt = rng.permutation(len(e.words))
    clusters = []
    for cluster in e.clusters:
        indices = tuple(sorted(dealt[list(cluster.indices)].tolist()))
        words = tuple(e.words[index] for index in indices)
        clusters.append(replace(cluster, words=words, indices=indices))
    return replace(e, clusters=tuple(clusters))


if __name__ == "__main__":
    parser = common.parser(__doc__)
    parser.add_argument("--judge", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--base-url", help="for a served judge")
    parser.add_argument("--pairs", type=int, default=10, help="for each set, half matches")
    parser.add_argument("--sets", nargs="+", default=["S-BR", "S-AG"])
    parser.add_argument("--split", default="test", help="use valid for tuning")
    args = parser.parse_args()

    true = [
        cw.Crew(common.matcher(args.data, name), progress=False).explain(*pair)
        for name in args.sets
        for pair in cw.records_of(common.balanced(args.data, name, args.pairs, args.split))
    ]
    rng = np.random.default_rng(0)
    model = cw.LLMMatcher(args.judge, base_url=args.base_url)
    result = ev.judge(model, true, [shuffled(e, rng) for e in true], max_groups=4)
    print(f"{args.judge}; the first is the true explanation.\n{result}")
    print(f"The paper's points: {result.first:.2f} against {result.second:.2f}. {model.usage}.")
