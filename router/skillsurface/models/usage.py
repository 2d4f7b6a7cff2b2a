"""Tokens used, and what they cost."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

from skillsurface.settings import user_file

Prices = Mapping[str, float]
"""Dollars per million tokens, under the names of Usage's fields."""


@dataclass(frozen=True)
class Usage:
    """Four counts that do not overlap, whichever way the provider reports them."""

    input: int = 0
    """Input that was neither read from the cache nor written to it."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def total_input(self) -> int:
        return self.input + self.cache_read + self.cache_write

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
        )


def prices_for(model: str, prices: Mapping[str, Prices]) -> Prices | None:
    """The prices of `provider:NAME`, listed under that or under NAME alone."""
    return prices.get(model, prices.get(model.partition(":")[2]))


def how_to_price(model: str) -> str:
    """Names the user's file, since `--demo` reads no project's."""
    return f'In {user_file()}, under [prices."{model}"], set input and output in dollars per million tokens.'


def cost(usage: Usage, prices: Prices | None) -> float | None:
    """Dollars, or None without both an input and an output price. Cache prices default to the input's."""
    if prices is None or "input" not in prices or "output" not in prices:
        return None
    counts: dict[str, int] = asdict(usage)
    return sum(tokens * prices.get(kind, prices["input"]) for kind, tokens in counts.items()) / 1e6
