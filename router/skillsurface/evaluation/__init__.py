"""Scoring a suite of labelled tasks: the one loop, and its statistics."""
