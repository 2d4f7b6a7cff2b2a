"""Coding agents: their settings, and the prompt hook that runs inside them."""
