"""The prompt hook that runs inside coding agents, and its installation."""
