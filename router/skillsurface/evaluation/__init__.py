"""Scoring a suite of labelled tasks: the one loop, what counts as right, and the statistics."""

from skillsurface.evaluation.lock import lock_folder
from skillsurface.evaluation.loop import run_suite
from skillsurface.evaluation.revision import FIRST_ROUTING, ROUTING
from skillsurface.evaluation.scoring import Outcome, TaskResult, outcome_of, route_suite
from skillsurface.evaluation.statistics import Difference, Interval, cluster_interval, paired_difference
