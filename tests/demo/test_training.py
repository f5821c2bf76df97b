import numpy as np
import shap
import transformers

import crew_widgets as cw
from crew_widgets.demo.training import fine_tune


def test_a_trained_matcher_names_its_labels_both_ways(tiny, tmp_path):
    for part in tiny(num_labels=1):  # as the demo's base model has
        part.save_pretrained(tmp_path / "base")
    folder = fine_tune(cw.demo.pairs(16), tmp_path / "trained", base=tmp_path / "base", epochs=1)
    pipeline = transformers.pipeline("text-classification", str(folder), top_k=None)
    assert pipeline.model.config.label2id == {"non-match": 0, "match": 1}
    assert np.isclose(shap.models.TransformersPipeline(pipeline)(["a [SEP] b"]).sum(), 1)
