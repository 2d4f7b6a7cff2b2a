"""How long work reports to whoever is waiting for it."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Told how many are done, and of how many. An exception that it raises stops the work."""
