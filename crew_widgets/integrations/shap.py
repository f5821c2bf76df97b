"""CREW as a SHAP explainer."""

import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import IO, Any

import numpy as np
import shap
from tqdm.auto import tqdm

from crew_widgets._utils.validation import check_choice, check_count
from crew_widgets.core.budget import BudgetError
from crew_widgets.core.explanation import Explanation
from crew_widgets.data.frames import PairList
from crew_widgets.explainers.crew import Crew
from crew_widgets.integrations import shap_values, texts
from crew_widgets.integrations.text_model import TextModel, is_pipeline, text_masker
from crew_widgets.integrations.text_outputs import Weighed, weigh_text
from crew_widgets.method.settings import Settings, spending

_LEVELS = ["clusters", "words", "attributes"]


class CrewExplainer(shap.Explainer):
    """Stands in for `shap.Explainer`: the words of a cluster share its weight.

        >>> explainer = CrewExplainer(pipeline, tokenizer)
        >>> values = explainer(["sony tv [SEP] sony bravia"])
        >>> shap.plots.text(values[0, :, "LABEL_1"])
        >>> explainer.explain(values[0]).widget()

    Args:
        model: a pipeline or a function of texts; or, with no masker, any matcher of records.
        masker: a tokenizer or a `shap.maskers.Text`, which decides the tokens of the result.
        link, output_names: as in SHAP, for a model of texts.
        algorithm, linearize_link: they tune SHAP's own algorithms, and have no effect.
        match_label: the output that means a match, where the names do not say.
        options: those of `Crew`. With `weighter="lime"` the weights are not rescaled: the base
            value is the score minus their sum.
    """

    def __init__(
        self,
        model: Any,
        masker: Any = None,
        link: Callable[[Any], Any] = shap.links.identity,
        algorithm: str = "auto",
        output_names: Sequence[str] | None = None,
        *,
        linearize_link: bool = True,
        seed: int | None = None,
        weighter: Any = "shap",
        match_label: int | str | None = None,
        **options: Any,
    ) -> None:
        if not callable(link):
            raise TypeError("link must be a function, such as shap.links.logit.")
        self.model, self.link, self.match_label = model, link, match_label
        self._options = {
            "weighter": weighter,
            "seed": Settings.seed if seed is None else seed,
            **options,
        }
        self._settings = Settings.of(**self._options)
        self._has_masker = masker is not None
        self._crew: Crew | None = None
        self.masker: Any = None
        self.output_names = output_names
        if self._has_masker or is_pipeline(model):
            self.masker = text_masker(masker, model)
            self._text_model = TextModel(model, output_names)
            self.output_names = self._text_model.output_names
        else:
            self._crew = self._record_crew()

    def __call__(
        self,
        pairs: Any,
        *,
        max_evals: int | str = "auto",
        batch_size: int | str = "auto",
        silent: bool = False,
        level: str | None = None,
        outputs: Sequence[int] | None = None,
        fixed_context: Any = None,
        main_effects: bool = False,
        error_bounds: bool = False,
    ) -> shap.Explanation:
        """One row for each text, or for each pair of a joined DataFrame or a list.

        Args:
            max_evals: the most model calls for one row; more gives surer values.
            batch_size: the most rows in one call of the model.
            silent: no progress bar.
            level: the features. "tokens" is the default for texts, and "clusters" for pairs of
                records; "words" are in record order; "attributes" are the same in every row.
            outputs: the positions of the outputs to keep.
            fixed_context, main_effects, error_bounds: SHAP's own; they have no effect.
        """
        changes: dict[str, Any] = {"progress": self._settings.progress and not silent}
        if batch_size not in ("auto", None):
            changes["batch_size"] = batch_size
        if max_evals not in ("auto", None):
            check_count("max_evals", max_evals)
        total = None if max_evals in ("auto", None) else int(max_evals)
        if iter(pairs) is pairs if isinstance(pairs, Iterable) else False:
            pairs = list(pairs)
        try:
            if self._has_masker or (self.masker is not None and _are_texts(pairs)):
                return self._of_texts(pairs, changes, total, level or "tokens", outputs)
            if outputs is not None:
                raise ValueError("A matcher of records has one output. Leave outputs= out.")
            return self._of_records(pairs, changes, total, level or "clusters")
        except BudgetError as error:
            if total is None:
                raise
            raise BudgetError(
                f"max_evals={total} is too few to weigh one of the rows. Raise it to 100 or "
                "more, or leave it out."
            ) from error

    def explain(self, values: Any, **options: Any) -> Explanation | list[Explanation]:
        """The full explanation behind a row of a result; for several rows, a list of them.

        Given inputs in place of a result, it explains them first, with the options of a call.
        """
        if not isinstance(values, shap.Explanation):
            values = self(values, **options)
        found = shap_values.explanations_in(values)
        return found[0] if len(found) == 1 else found

    @staticmethod
    def convert(explanations: Sequence[Explanation], level: str = "clusters") -> shap.Explanation:
        """Explanations that you have already, in SHAP's form, with no model calls."""
        check_choice("level", level, _LEVELS)
        rows = [
            Weighed(e, np.array(e.score), np.array([cluster.weight for cluster in e.clusters]))
            for e in explanations
        ]
        return _at_level(rows, level, None)

    def save(self, out_file: IO[bytes]) -> None:
        """Pickle the explainer. SHAP's own format would lose CREW's settings."""
        pickle.dump(self, out_file)

    @classmethod
    def load(cls, in_file: IO[bytes]) -> CrewExplainer:
        """Unpickle an explainer. As with SHAP's own, open only files that you trust."""
        return pickle.load(in_file)

    def _record_crew(self) -> Crew:
        if self.link is not shap.links.identity or self.match_label is not None:
            raise ValueError(
                "link= and match_label= are for a model of texts, called on texts. A matcher of "
                "records gives the match probability alone."
            )
        return Crew(self.model, **self._options)

    def _of_records(
        self, pairs: Any, changes: dict[str, Any], total: int | None, level: str
    ) -> shap.Explanation:
        check_choice("level", level, _LEVELS)
        self._crew = self._crew or self._record_crew()
        crew = self._crew.with_options(**changes, **(spending(total) if total else {}))
        listed = PairList(pairs)
        with listed.advising():
            found = [crew.explain(*pair) for pair in _counted(listed, changes["progress"])]
        return self.convert(found, level)

    def _of_texts(
        self, inputs: Any, changes: dict[str, Any], total: int | None, level: str, outputs: Any
    ) -> shap.Explanation:
        check_choice("level", level, ["tokens", *_LEVELS])
        if outputs is not None and not isinstance(outputs, list | tuple | range | np.ndarray):
            raise TypeError("outputs must list the positions of the outputs to keep, as in [1].")
        parsed = [texts.parse(item, self.masker.tokenizer) for item in texts.listed(inputs)]
        settings = self._settings.changed(**changes)
        options = {"link": self.link, "match_label": self.match_label, "max_evals": total}
        rows = [
            weigh_text(self._text_model, text, settings, **options)  # type: ignore[arg-type]
            for text in _counted(parsed, settings.progress)
        ]
        names = self._text_model.output_names
        if outputs is not None and rows and rows[0].outputs.ndim:
            kept = list(outputs)
            rows = [replace(r, outputs=r.outputs[kept], weights=r.weights[:, kept]) for r in rows]
            names = names and [names[at] for at in kept]
        if level != "tokens" or not rows:
            return _at_level(rows, level, names)
        features = [
            shap_values.tokens(row.explanation, text, self.masker)
            for row, text in zip(rows, parsed, strict=True)
        ]
        return shap_values.shap_explanation(rows, features, names, is_table=False)


def _are_texts(inputs: Any) -> bool:
    """Whether a pipeline that came with no masker is called on texts, rather than on records."""
    if isinstance(inputs, Mapping) or hasattr(inputs, "columns"):
        return "text" in getattr(inputs, "columns", inputs)
    first = next(iter(inputs), None) if isinstance(inputs, Iterable) else None
    is_text = isinstance(first, str) or (isinstance(first, Mapping) and "text" in first)
    return is_text and not isinstance(inputs, str)  # a string by itself is a table's path


def _counted(rows: Any, show: bool) -> Any:
    return tqdm(rows, desc="Explaining", delay=1, disable=not show)


def _at_level(rows: list[Weighed], level: str, names: list[str] | None) -> shap.Explanation:
    if not rows:
        raise ValueError("There is nothing to explain: the list is empty.")
    found = [row.explanation for row in rows]
    if level == "attributes":
        columns = list(dict.fromkeys(value.column for e in found for value in e.values))
        features = [shap_values.attributes(e, columns) for e in found]
    else:
        features = list(map(shap_values.words if level == "words" else shap_values.clusters, found))
    return shap_values.shap_explanation(rows, features, names, is_table=level == "attributes")
