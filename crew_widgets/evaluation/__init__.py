"""How far to trust an explanation: the paper's metrics and ours, its baselines, and its judge."""

from crew_widgets.evaluation.baselines import LimeOptics, Mojito, WordLime, WordShap
from crew_widgets.evaluation.causes import known_causes
from crew_widgets.evaluation.compare import compare, curves, measure, summarise
from crew_widgets.evaluation.degradation import Degradation, degradation, plot_curves
from crew_widgets.evaluation.gmask import GMask
from crew_widgets.evaluation.judge import Judgement, judge
from crew_widgets.evaluation.properties import comprehensibility, stability

__all__ = [
    "Degradation",
    "GMask",
    "Judgement",
    "LimeOptics",
    "Mojito",
    "WordLime",
    "WordShap",
    "compare",
    "comprehensibility",
    "curves",
    "degradation",
    "judge",
    "known_causes",
    "measure",
    "plot_curves",
    "stability",
    "summarise",
]
