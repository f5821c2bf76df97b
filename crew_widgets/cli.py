"""The `crew-widgets` command."""

import argparse
import re
import sys
import warnings
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, NoReturn

_DEFAULT_ROWS = 20
_READING = ("left", "right", "id_column", "label", "keep", "sep", "encoding")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="crew-widgets", description="Explain an entity matcher's decisions.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    demo = commands.add_parser("demo", help="explain a match and a non-match from the demo data")
    demo.set_defaults(run=_demo)
    demo.add_argument("--out", type=Path, default="demo.html", help="the page to write (demo.html)")

    explain = commands.add_parser("explain", help="explain pairs from a file, as an HTML report")
    explain.set_defaults(run=_explain)
    add = _add_inputs(explain, "report.html")
    add(
        "--rows", help=f"rows counted from 0, as in 0,5,10-19, or 'all' (the first {_DEFAULT_ROWS})"
    )
    add("--save", type=Path, metavar="RUN.jsonl", help="keep results here; a rerun resumes from it")
    add("--counterfactual", action="store_true", help="also seek the edit that flips each pair")
    add("--weighter", choices=["lime", "shap", "mean"], default="lime", help="(lime)")
    add(
        "--effort", type=float, default=1.0, help="2 takes twice the samples, for surer weights (1)"
    )

    diagnose = commands.add_parser("diagnose", help="find what causes the errors on labelled pairs")
    diagnose.set_defaults(run=_diagnose)
    add = _add_inputs(diagnose, "diagnosis.html")
    add("--max-calls", type=int, help="the most pairs to score in all (15 for each pair)")
    return parser


def _add_inputs(command: argparse.ArgumentParser, out: str) -> Callable[..., object]:
    """Add the options for the pairs and the model, and return a way to add more."""
    add = command.add_argument
    add("pairs", metavar="PAIRS", type=Path, help="CSV, TSV, JSON Lines, Parquet, Excel or Ditto")
    add("--model", required=True, help="a classifier's folder or hub name, or a Ditto model.pt")
    add("--out", type=Path, default=out, help=f"the report to write ({out})")
    add("--threshold", type=float, default=0.5, help="the least score that is a match (0.5)")
    add("--seed", type=int, default=0, help="(0)")
    add = command.add_argument_group("the model").add_argument
    add("--serialize", choices=["values", "ditto"], default="values", help="its text form (values)")
    add("--match-label", help="the label that means a match, where the names leave it unclear")
    add("--activation", choices=["sigmoid", "softmax", "none"], help="from its output to a score")
    add("--base", help="for a Ditto model.pt, the model that it was trained from")
    add = command.add_argument_group("the file").add_argument
    add("--left", type=Path, help="the left table, where PAIRS holds ids")
    add("--right", type=Path, help="the right table")
    add("--id-column", help="the tables' id column, where it is not called id")
    add("--label", help="the label column, where its name is unusual")
    add("--no-label", dest="label", action="store_const", const=False, help="no column is a label")
    add("--keep", action="append", default=[], help="a column, such as id, that the model reads")
    add("--sep", type=_separator, help=r"the character between columns, such as ';' or '\t'")
    add("--encoding", help="the text's encoding, where it is misread")
    return command.add_argument


def _separator(text: str) -> str:
    return "\t" if text in (r"\t", "tab") else text


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        _check_out(args)
        return args.run(args)
    except (ValueError, TypeError, OSError) as error:
        print(f"crew-widgets: {_for_shell(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("crew-widgets: stopped", file=sys.stderr)
        return 130


def _for_shell(message: str) -> str:
    """One line, with the library's keyword arguments named as this command's options."""
    message = re.sub(
        r"(?:TransformerMatcher\(model|read_pairs\(table), (\w+=.*?)\)", r"\1", message
    )
    message = message.replace("label=False", "--no-label")
    keywords = rf"\b({'|'.join(_READING)}|match_label|activation|base|max_calls)="
    return " ".join(re.sub(keywords, lambda m: f"--{m[1].replace('_', '-')} ", message).split())


def _check_out(args: argparse.Namespace) -> None:
    """Fail before the work, and never write over an input."""
    from crew_widgets._utils.files import replaceable, writable

    taken = [getattr(args, name, None) for name in ("pairs", "left", "right")]
    for option in ("save", "out"):
        if path := getattr(args, option, None):
            # A Parquet table may be a folder, and a stray file in it spoils the table.
            if any(writable(path).is_relative_to(p.expanduser().resolve()) for p in taken if p):
                raise ValueError(
                    f"--{option} {path} would overwrite other data. Name another file."
                )
            taken.append(path)
    replaceable(args.out)


def _demo(args: argparse.Namespace) -> int:
    from crew_widgets import Crew, demo, records_of
    from crew_widgets._utils.files import write_whole
    from crew_widgets.views.pages import explanation_markup, page

    crew, pairs = Crew(demo.matcher()), demo.pairs(40)
    right = (crew.score(pairs) >= crew.settings.threshold) == pairs["label"]
    parts = []
    for label in (1, 0):
        candidates = records_of(pairs[right & (pairs["label"] == label)])
        # A near miss shows more than two unrelated products do.
        closest = max(
            candidates, key=lambda pair: SequenceMatcher(a=str(pair[0]), b=str(pair[1])).ratio()
        )
        e = crew.explain(*closest, counterfactual=True)
        parts.append(explanation_markup(e, interactive=True))
        print(e, end="\n\n")
    write_whole(args.out, page(parts, interactive=True))
    print(f"Wrote {args.out}")
    return 0


def _explain(args: argparse.Namespace) -> int:
    pairs = _pairs(args)
    rows = _rows(args.rows, len(pairs))
    crew = _crew(args, weighter=args.weighter, effort=args.effort)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\d+ of \d+ pairs failed")
        explained = crew.explain_many(
            pairs.iloc[rows], path=args.save, counterfactual=args.counterfactual
        )
    explained.to_html(args.out)
    hint = "; --rows chooses others" if len(rows) < len(pairs) else ""
    print(f"Wrote {args.out} with {len(explained)} of {len(pairs)} pairs{hint}")
    if explained.dropped:
        print(f"The model did not get {', '.join(explained.dropped)}; --keep gives it a column")
    if len(failures := explained.failures):
        raise ValueError(
            f"{len(failures)} failed. Row {rows[failures.row[0]]}: {failures.error[0]}"
        )
    return 0


def _diagnose(args: argparse.Namespace) -> int:
    pairs = _pairs(args)
    if "label" not in pairs:
        raise ValueError(
            f"A diagnosis needs labels, and {args.pairs} has none. Name them as label=."
        )
    diagnosis = _crew(args).diagnose(pairs, max_calls=args.max_calls)
    print(diagnosis)
    diagnosis.to_html(args.out)
    print(f"Wrote {args.out}")
    return 0


def _pairs(args: argparse.Namespace) -> Any:
    from crew_widgets import read_pairs

    return read_pairs(args.pairs, **{name: getattr(args, name) for name in _READING})


def _crew(args: argparse.Namespace, **options: Any) -> Any:
    from crew_widgets import Crew

    options |= {"threshold": args.threshold, "seed": args.seed, "progress": sys.stderr.isatty()}
    return Crew(_matcher(args), **options)


def _rows(selection: str | None, count: int) -> list[int]:
    if not count:
        raise ValueError("The file holds no pairs.")
    if selection in (None, "all"):
        return list(range(count if selection else min(count, _DEFAULT_ROWS)))
    rows: list[int] = []
    for part in str(selection).split(","):
        span = re.fullmatch(r"(\d+)(?:-(\d+))?", part.strip())
        if not span or not int(span[1]) <= int(span[2] or span[1]) < count:
            raise ValueError(
                f"--rows {part!r} is no row or range, such as 3 or 0-9, in 0-{count - 1}."
            )
        rows += range(int(span[1]), int(span[2] or span[1]) + 1)
    return list(dict.fromkeys(rows))


def _matcher(args: argparse.Namespace) -> Any:
    from crew_widgets import TransformerMatcher, load_ditto

    if args.model.endswith(".pt"):
        if not args.base:
            raise ValueError("A Ditto checkpoint needs --base, such as --base roberta.")
        return load_ditto(args.model, args.base)
    label = args.match_label
    label = int(label) if label and label.isdigit() else label
    return TransformerMatcher(
        args.model, serialize=args.serialize, match_label=label, activation=args.activation
    )
