"""Scoring a suite of labelled tasks: the one loop, and its statistics."""

from skillsurface.evaluation.statistics import cluster_interval, paired_difference

__all__ = ["cluster_interval", "paired_difference"]
