"""One message, read once for ranking, prompts, feedback, `explain` and the hook."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from skillsurface.errors import InputError, TooLargeError
from skillsurface.library import Library, Skill
from skillsurface.request.followups import earlier_requests
from skillsurface.request.mask import Mask
from skillsurface.request.mentions import find_mentions

MAX_TASK_BYTES = 2**20


@dataclass(frozen=True)
class Request:
    task: str = ""
    """The message as it was sent."""
    text: str = ""
    """The user's own words, without the commands that name skills."""
    named: tuple[Skill, ...] = ()
    earlier: str | None = None
    """The request that this one follows up."""
    may_follow_up: bool = False
    """Whether it may refer to an earlier request, even if it was ranked alone."""
    mask: Mask = field(default_factory=Mask)
    notes: tuple[str, ...] = ()

    @property
    def query(self) -> str:
        """What is ranked."""
        return self.text if self.earlier is None else f"{self.earlier}\n{self.text}"

    @property
    def standalone(self) -> str:
        """What feedback stores. Alone, "do that again" would be learned as a request for a skill."""
        return self.task if self.earlier is None else self.query

    def interpretations(self, library: Library, history: Sequence[str]) -> Iterator["Request"]:
        """Itself, and as a follow-up to each earlier request that it may refer to; the likeliest first."""
        candidates = earlier_requests(self.text, () if self.named else history)
        read = replace(self, may_follow_up=len(candidates) > 1)
        for earlier in candidates:
            if earlier is None:
                yield read
            else:
                # Not at the start, where a name that has gone since would be an error.
                recalled = find_mentions(library, f". {earlier}\n{self.text}").skills
                yield replace(read, earlier=earlier, named=tuple(filter(self.mask.offers, recalled)))


def read_request(library: Library, task: str, mask: Mask) -> Request:
    task = checked_task(task)
    named, problems, text = find_mentions(library, task)
    return Request(task, text, named, mask=mask, notes=(*problems, *mask.notes))


def checked_task(task: str) -> str:
    """The task as valid Unicode. Raises InputError if it is empty or too long."""
    if not isinstance(task, str) or not task.strip():
        raise InputError("The task is empty. Give the user's request as text.")
    encoded = task[: MAX_TASK_BYTES + 1].encode("utf-8", "replace")
    if len(encoded) > MAX_TASK_BYTES:
        raise TooLargeError("The task is over the limit of 1 MB. Send the request without its attachments.")
    return encoded.decode()
