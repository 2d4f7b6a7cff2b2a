"""Labelled tasks with no hand labelling: written by a model, or gathered from what a library ships."""
