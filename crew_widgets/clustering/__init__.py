"""Correlation clustering of a signed graph, on HiGHS."""

from crew_widgets.clustering.solve import Clustering, correlation_clustering

__all__ = ["Clustering", "correlation_clustering"]
