"""Have a model write batches, within a cap, saving each as it comes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from skillsurface.errors import ProviderError, SettingsError
from skillsurface.evaluation.loop import run_suite
from skillsurface.exposure import Estimate
from skillsurface.models import (
    ChatModel,
    FatalProviderError,
    Prices,
    Reply,
    Usage,
    ask,
    cost,
    how_to_price,
)
from skillsurface.progress import Progress
from skillsurface.tasks.taught import append_batch
from skillsurface.teaching.orders import Order
from skillsurface.teaching.prompts import SYSTEM, read_messages

DEFAULT_MAX_CALLS = 500
MAX_FAILURES_IN_A_ROW = 10
_TOKENS_A_MESSAGE = 30
_ROOM_TO_THINK = 4096
_SAMPLE = 40


@dataclass(frozen=True)
class Cap:
    calls: int = DEFAULT_MAX_CALLS
    dollars: float | None = None


@dataclass
class Tally:
    """What one run has done."""

    calls: int = 0
    messages: int = 0
    usage: Usage = field(default_factory=Usage)
    failures: list[str] = field(default_factory=list)
    """Why each lost batch was lost."""
    stopped: str | None = None
    """Why it ended with orders untried."""
    fatal: bool = False
    """Whether that was the model's fault, and not the cap's."""


def expected_usage(orders: Sequence[Order]) -> Usage:
    """From a sample of the requests, and with no allowance for thinking."""
    sample = orders[:: math.ceil(len(orders) / _SAMPLE) or 1]
    counter = Estimate()
    read = sum(counter.count(SYSTEM + order.request) for order in sample) * len(orders) // max(1, len(sample))
    return Usage(read, _TOKENS_A_MESSAGE * sum(order.count for order in orders))


class Writer:
    def __init__(self, model: ChatModel, prices: Prices | None, cap: Cap, path: Path) -> None:
        if cap.dollars is not None and cost(Usage(), prices) is None:
            raise SettingsError(f"--max-cost needs the model's prices. {how_to_price(model.name)}")
        self._model, self._prices, self._cap, self._path = model, prices, cap, path
        self.tally = Tally()
        self._failures_in_a_row = 0
        self._dearest = 0.0
        self._thinks = False

    def write(self, orders: Sequence[Order], progress: Progress | None = None, concurrency: int = 1) -> Tally:
        for order, answer in run_suite(orders, self._ask, progress, threads=concurrency, admit=self._admit):
            self._record(order, answer)
        return self.tally

    def _admit(self, order: Order, running: int) -> bool:
        if self.tally.fatal or (running and not self.tally.calls):  # one call is enough to find a wrong key
            return False
        reached = None
        if self.tally.calls + running >= self._cap.calls:
            reached = f"The cap of {self._cap.calls:,} calls (--max-calls) is reached."
        elif self._cap.dollars is not None:
            each = max(self._dearest, self._cost(expected_usage([order])))
            if self._cost(self.tally.usage) + (running + 1) * each > self._cap.dollars:
                reached = f"The next call could pass the cap of ${self._cap.dollars:g} (--max-cost)."
        self.tally.stopped = reached
        return reached is None

    def _ask(self, order: Order) -> tuple[Order, Reply | ProviderError]:
        # A tight limit at first, since a small model can repeat itself for as long as it is let.
        room = 2 * _TOKENS_A_MESSAGE * order.count + 100
        try:
            if self._thinks:
                return order, ask(self._model, SYSTEM, order.request, max_tokens=room + _ROOM_TO_THINK)
            reply = ask(self._model, SYSTEM, order.request, max_tokens=room)
            self._thinks = self._thinks or reply.thought
            if not (reply.thought and reply.stop == "truncated"):
                return order, reply
            again = ask(self._model, SYSTEM, order.request, max_tokens=room + _ROOM_TO_THINK)
            return order, replace(again, usage=reply.usage + again.usage)
        except ProviderError as error:
            return order, error

    def _record(self, order: Order, answer: Reply | ProviderError) -> None:
        tally, messages = self.tally, self._messages(order, answer)
        tally.calls += 1
        if isinstance(answer, FatalProviderError):
            tally.stopped, tally.fatal = str(answer), True
            return
        append_batch(self._path, replace(order.blank, model=self._model.name, prompts=messages))
        tally.messages += len(messages)
        self._failures_in_a_row = 0 if messages else self._failures_in_a_row + 1
        if not messages:
            tally.failures.append(_why_lost(answer))
        if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
            tally.stopped = (
                f"{MAX_FAILURES_IN_A_ROW} batches in a row were lost. The last: {tally.failures[-1]}"
            )
            tally.fatal = True

    def _messages(self, order: Order, answer: Reply | ProviderError) -> tuple[str, ...]:
        if isinstance(answer, ProviderError):
            return ()
        self.tally.usage += answer.usage
        self._dearest = max(self._dearest, self._cost(answer.usage))
        if answer.stop == "refusal":
            return ()
        return read_messages(answer.text, order.request, order.count, cut_off=answer.stop == "truncated")

    def _cost(self, usage: Usage) -> float:
        return cost(usage, self._prices) or 0.0


def _why_lost(answer: Reply | ProviderError) -> str:
    if isinstance(answer, ProviderError):
        return str(answer)
    causes = {"refusal": "The model refused", "truncated": "The reply was cut off"}
    return f"{causes.get(answer.stop, 'The reply was not a list of messages')}: {answer.text[:80]!r}."
