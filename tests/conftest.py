import os
import shutil
from functools import cache

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

FAMILIES = {
    "bert": "google-bert/bert-base-uncased",
    "roberta": "FacebookAI/roberta-base",
    "distilbert": "distilbert/distilbert-base-uncased",
    "xlm-roberta": "FacebookAI/xlm-roberta-base",
}


@pytest.fixture(scope="session")
def tiny():
    """Builds a small random classifier of a real architecture, with its real tokenizer."""
    import torch
    from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = cache(lambda family: AutoTokenizer.from_pretrained(FAMILIES[family]))

    def build(family="bert", **options):
        size = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
        size |= {"hidden_dim" if family == "distilbert" else "intermediate_size": 64}
        config = AutoConfig.from_pretrained(FAMILIES[family], initializer_range=0.3, **options)
        config.update(size)
        torch.manual_seed(0)
        return AutoModelForSequenceClassification.from_config(config).eval(), tokenizer(family)

    return build


@pytest.fixture(scope="module")
def browser():
    """Chromium from the PATH, or else Playwright's own. These tests never skip."""
    from playwright.sync_api import sync_playwright

    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1300, "height": 1000})
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.errors = errors
    yield page
    page.close()
    assert not errors, [error.stack or error.message for error in errors]
