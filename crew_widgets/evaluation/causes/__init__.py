"""Matchers whose cause is known by construction, to test whether an explanation finds it."""

from crew_widgets.evaluation.causes.scoring import HELD_OUT, KINDS, known_causes

__all__ = ["HELD_OUT", "KINDS", "known_causes"]
