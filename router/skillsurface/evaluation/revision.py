"""Which routing a stored result was measured under."""

FIRST_ROUTING = 1
"""That of a result which names none."""
ROUTING = 2
"""Raise it when ranking, selection or prompts change, so that no stored result is compared across that."""
