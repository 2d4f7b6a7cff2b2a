"""Phrases that reports and messages share."""

RETRIEVAL_NOTES = {
    "full": "",
    "partial": " (some are not embedded yet)",
    "lexical": " (by words alone, with no embedding model)",
}
"""What follows a count of skills."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
