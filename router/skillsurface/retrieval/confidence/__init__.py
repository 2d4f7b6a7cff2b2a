"""Candidates -> the chance that each is right for the message, "no skill" included."""
