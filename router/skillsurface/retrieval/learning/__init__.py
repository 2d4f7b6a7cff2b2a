"""Labelled tasks -> other chances for a task's candidates.

Each example is embedded once, and each task gets a small regression on its nearest examples alone.
"""

from skillsurface.retrieval.learning.fit import Fit, learn
