"""Run the judge's protocol with a small local model, to see whether it can judge at all."""

from __future__ import annotations

import common
from transformers import pipeline

import crew_widgets as cw
from crew_widgets import evaluation as ev

if __name__ == "__main__":
    parser = common.parser(__doc__)
    parser.add_argument("--judge", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    args = parser.parse_args()
    chat = pipeline("text-generation", args.judge, dtype="float32")
    matcher = common.matcher(args.data, "S-BR")
    pairs = cw.records_of(common.balanced(args.data, "S-BR", 6))
    first, second = (
        [kind(matcher).explain(*pair) for pair in pairs] for kind in (cw.Crew, ev.Mojito)
    )

    def ask(prompt: str) -> str:
        reply = chat([{"role": "user", "content": prompt}], max_new_tokens=6, do_sample=False)
        return reply[0]["generated_text"][-1]["content"]

    result = ev.judge(ask, first, second)
    print(result.answers, f"{result.unreadable} unreadable, {result.conflicts} conflicts", sep="\n")
