"""The weighters and their designs, against brute force and the real SHAP."""

import numpy as np
import pytest
from scipy.special import comb

from crew_widgets.weighters.kernel_shap import KernelShap
from crew_widgets.weighters.lime import EvenLime, Lime
from crew_widgets.weighters.sampling import all_masks, stratified


def game(masks):
    masks = np.asarray(masks, dtype=bool)
    return np.tanh(masks @ np.linspace(-1, 2, masks.shape[1]) - 2 * (masks[:, 0] & masks[:, 1]))


def test_kernel_shap_is_the_shap_packages():
    import shap

    explainer = shap.KernelExplainer(game, np.zeros((1, 7)))
    theirs = explainer.shap_values(np.ones(7), nsamples=200, l1_reg=False, silent=True)
    ours = KernelShap().weigh(game, 7, 200, np.random.default_rng(0))
    assert ours.values == pytest.approx(theirs, abs=1e-9)


@pytest.mark.parametrize("d", [1, 2, 5, 6])
@pytest.mark.parametrize("weighter", [EvenLime(), Lime()])
def test_lime_is_its_weighted_regression(weighter, d):
    def function(masks):
        return np.sin(masks @ np.arange(1, d + 1))

    masks = all_masks(d)
    weights = 1 / comb(d, masks.sum(1))
    if isinstance(weighter, Lime):
        weights *= np.exp(-((100 * (1 - np.sqrt(masks.mean(1)))) ** 2) / (2 * 25**2))
    rows = np.column_stack([masks, np.ones(len(masks))]) * np.sqrt(weights)[:, None]
    true = np.linalg.lstsq(rows, function(masks) * np.sqrt(weights), rcond=None)[0][:-1]
    found = weighter.weigh(function, d, 64, np.random.default_rng(0))
    assert found.values == pytest.approx(true, abs=1e-5)


@pytest.mark.parametrize("weighter", [EvenLime(), KernelShap()])
@pytest.mark.parametrize(("count", "tolerance"), [(4096, 1e-5), (1024, 0.04)])
def test_a_design_stands_for_all_coalitions(weighter, count, tolerance):
    rng = np.random.default_rng(0)
    design = stratified(weighter.size_weights(12), count, rng)
    assert len(np.unique(design.masks, axis=0)) == len(design.masks) <= count
    true = weighter.weigh(game, 12, 4096, rng).values
    assert design.to_weights @ game(design.masks) == pytest.approx(true, abs=tolerance)
