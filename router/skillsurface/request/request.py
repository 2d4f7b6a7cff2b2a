"""One message, read once for ranking, prompts, feedback, `explain` and the hook."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from skillsurface.errors import InputError, TooLargeError
from skillsurface.library import Library, Skill
from skillsurface.request.briefs import Brief, read_brief
from skillsurface.request.followups import MAX_HISTORY, Follows, follows, is_request
from skillsurface.request.mask import Mask
from skillsurface.request.mentions import COMMAND, MAX_MENTIONS, find_mentions
from skillsurface.request.naming import disarm, find_namings, ruled_out
from skillsurface.request.needs import split_needs
from skillsurface.request.negation import negated_spans, rules_out_every_skill
from skillsurface.request.pastes import split_pastes, split_paths
from skillsurface.request.wrappers import unwrap

MAX_TASK_BYTES = 2**20

_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


@dataclass(frozen=True)
class Request:
    task: str = ""
    """The message as it was sent."""
    text: str = ""
    """The user's own words, without those that name skills or rule something out."""
    named: tuple[Skill, ...] = ()
    earlier: "Request | None" = None
    """The request that this one follows up."""
    may_follow_up: bool = False
    """Whether it may refer to an earlier request, even if it was ranked alone."""
    mask: Mask = field(default_factory=Mask)
    notes: tuple[str, ...] = ()
    pasted: str = ""
    """Code, logs and quotations, and what the editor shows if the words point at it."""
    paths: str = ""
    """Paths and URLs in full. `text` keeps only their sites and file names."""
    forbidden: tuple[Skill, ...] = ()
    invoked: tuple[Skill, ...] = ()
    """Those of `named` that the host loads by itself, as it does for `/name` and `$name`."""

    @property
    def is_notification(self) -> bool:
        """Whether the host sent it, and the user said nothing."""
        return bool(self.task) and not (self.text or self._said)

    @property
    def excluded(self) -> frozenset[str]:
        """The ids that must not be ranked."""
        return self.mask.withheld | {skill.id for skill in self.forbidden}

    @cached_property
    def needs(self) -> tuple[str, ...]:
        """The words of each separate need, if it plainly has several."""
        return split_needs(self.text)

    @cached_property
    def brief(self) -> Brief | None:
        """Its parts, if it is long."""
        return read_brief(self.text)

    @property
    def query(self) -> str:
        """What is ranked, as one text."""
        return "\n".join(filter(None, (self.earlier.query if self.earlier else "", self.text, self.pasted)))

    @property
    def standalone(self) -> str:
        """What feedback stores. Alone, "do that again" would be learned as a request for a skill."""
        said = self._said or self.task
        return said if self.earlier is None else f"{self.earlier.standalone}\n{said}"

    def interpretations(self, library: Library, history: Sequence[str]) -> Iterator["Request"]:
        """Itself, or as a follow-up to the latest request; if in doubt, both in that order."""
        following = follows(self.text) if history and not self.named else Follows.NO
        earlier = None if following is Follows.NO else _latest_request(library, history)
        if earlier is None or following is Follows.MAYBE:
            yield self if following is Follows.NO else replace(self, may_follow_up=True)
        if earlier:
            forbidden = (*self.forbidden, *earlier.forbidden)
            named = tuple(s for s in earlier.named if self.mask.offers(s) and s not in forbidden)
            yield replace(self, earlier=earlier, may_follow_up=True, named=named, forbidden=forbidden)

    @cached_property
    def _said(self) -> str:
        return unwrap(self.task)[0]


def read_request(library: Library, task: str, mask: Mask) -> Request:
    request = read_message(checked_task(task), library)
    return replace(request, mask=mask, notes=(*request.notes, *mask.notes))


def read_message(message: str, library: Library | None = None) -> Request:
    """Without a library, it names and forbids no skill."""
    said, shown = unwrap(message)
    words, pasted = split_pastes(said)
    words = disarm(words)
    negated = negated_spans(words)
    request = Request(message, _without(words, negated), pasted=f"{pasted}\n{shown}".strip())
    clauses = [words[start:end] for start, end in negated[:MAX_MENTIONS]]
    if library is not None:
        request = _with_skills(request, library, clauses, may_open=said.startswith(COMMAND))
    if any(map(rules_out_every_skill, clauses)):
        return replace(request, text="", pasted="")
    text, paths = split_paths(request.text)
    return replace(request, text=text.translate(_STRAIGHT_QUOTES).strip(), paths=paths)


def _with_skills(request: Request, library: Library, negated: Sequence[str], *, may_open: bool) -> Request:
    """A bad name is an error only if the message opens with it."""
    forbidden = [
        skill
        for clause in negated
        for skill in (*find_mentions(library, f". {clause}").skills, *ruled_out(library, clause))
    ]
    lead = "" if may_open else ". "
    commanded, problems, words = find_mentions(library, lead + request.text)
    words = words.removeprefix(lead)
    namings = [naming for naming in find_namings(library, words) if naming.skill not in forbidden]
    named = [*(skill for skill in commanded if skill not in forbidden), *(naming.skill for naming in namings)]
    return replace(
        request,
        text=_without(words, [(naming.start, naming.end) for naming in namings]),
        named=tuple(dict.fromkeys(named)),
        notes=problems,
        forbidden=tuple(dict.fromkeys(forbidden)),
        invoked=tuple(dict.fromkeys(naming.skill for naming in namings if naming.by_host)),
    )


def _without(text: str, spans: Sequence[tuple[int, int]]) -> str:
    starts, ends = [start for start, _ in spans], [end for _, end in spans]
    return " ".join(text[end:start] for end, start in zip([0, *ends], [*starts, len(text)], strict=True))


def _latest_request(library: Library, history: Sequence[str]) -> Request | None:
    """Thanks, notifications and other follow-ups are passed over. `history` is oldest first."""
    for message in reversed(history[-MAX_HISTORY:]):
        try:
            request = read_message(checked_task(message[: MAX_TASK_BYTES // 4]), library)
        except InputError:  # it was empty, or its skill has gone since
            continue
        if request.named or request.pasted or is_request(request.text):
            return request
    return None


def checked_task(task: str) -> str:
    """The task as valid Unicode. Raises InputError if it is empty or too long."""
    if not isinstance(task, str) or not task.strip():
        raise InputError("The task is empty. Give the user's request as text.")
    encoded = task[: MAX_TASK_BYTES + 1].encode("utf-8", "replace")
    if len(encoded) > MAX_TASK_BYTES:
        raise TooLargeError("The task is over the limit of 1 MB. Send the request without its attachments.")
    return encoded.decode()
