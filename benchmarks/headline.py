"""Time per explanation with BERT-base, tuned on S-BR: the stock recipe, `Crew.paper`, `Crew`."""

import common
import pandas as pd
from stock import StockRecipe

import crew_widgets as cw

OURS = ("paper", "default", "fp32")


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=["S-BR", "S-IA"])
    parser.add_argument("--pairs", type=int, default=4, help="for each set, half of them matches")
    args = parser.parse_args()
    rows = []
    for name in args.sets:
        matcher = common.matcher(args.data, "S-BR", common.BERT)
        recipes = {
            "stock": StockRecipe(matcher.model, matcher.tokenizer, common.BERT),
            "paper": cw.Crew.paper(matcher, progress=False),
            "default": cw.Crew(matcher, progress=False),
            "fp32": cw.Crew(
                cw.TransformerMatcher(matcher.model, matcher.tokenizer, reduce_precision=False),
                progress=False,
            ),
        }
        for recipe in OURS:
            recipes[recipe].explain(*common.WARM_UP)
        for pair in cw.records_of(common.balanced(args.data, name, args.pairs)):
            row = {"set": name}
            for recipe, explainer in recipes.items():
                row[recipe], e = common.timed(explainer.explain, *pair)
                if recipe == "default":
                    row |= {"words": len(e.words), "default calls": e.n_calls}
            rows.append(row)
            print(rows[-1], flush=True)
    means = pd.DataFrame(rows).groupby("set", sort=False).mean()
    for recipe in OURS:
        means[f"stock / {recipe}"] = means["stock"] / means[recipe]
    common.show(f"Mean seconds over {args.pairs} pairs", means.reset_index())


if __name__ == "__main__":
    main()
