"""The shapes of the answers, for the OpenAPI document. Tests hold the real answers to them."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from skillsurface.audit.explain import Cause, Stage
from skillsurface.exposure.plan import Form
from skillsurface.exposure.prompt import Surface
from skillsurface.library.skill import Level
from skillsurface.retrieval.ranking import Retrieval
from skillsurface.settings import Kind, Mode


class Problem(BaseModel):
    code: str = Field(description="One word for the status, such as `invalid_input`.")
    message: str = Field(description="The cause, and what to do.")


class Error(BaseModel):
    error: Problem


class Answer(BaseModel):
    library_version: str = Field(description="The one version that the whole answer is about.")
    notes: list[str] = Field(description="Whatever was not as asked, or is wrong with the server just now.")


class Page(Answer):
    total: int
    next_offset: int | None = Field(description="Null on the last page.")


class Match(BaseModel):
    id: str
    path: str
    score: float
    confidence: float = Field(description="The chance that this skill is right for the message.")


class Ranking(Answer):
    selected: list[str] = Field(description="Best first. Empty when nothing fits.")
    ranked: list[Match]
    retrieval: Retrieval = Field(description="`partial` while embedding; `lexical` without a model.")
    chosen_by: str = Field(description="`ranking`, `task` if it names the skill, or the model that chose.")


class BatchResult(Ranking):
    id: str | int


class Batch(Answer):
    results: list[BatchResult]


class Tokens(BaseModel):
    system: int
    turn: int
    counter: str
    overhead: int = Field(description="Headings and instructions, which no skill accounts for.")
    claude: int = Field(description="What to allow for in Claude's tokens.")


class Shown(BaseModel):
    id: str
    surface: Surface
    reason: str
    form: Form
    tokens: int = Field(description="Its marginal cost.")


class Prompt(Answer):
    mode: Mode = Field(description="The mode used: `retrieval` if the one asked for did not fit.")
    system_mode: Mode = Field(description="The mode whose `system` this is. It differs only in `auto`.")
    budget: int | None
    system: str = Field(description="The same for every task, so that providers cache it.")
    turn: str = Field(description="To append to the user's message.")
    tokens: Tokens
    skills: list[Shown]
    selected: list[str]
    retrieval: Retrieval


class SessionPrompt(Prompt):
    session: dict[str, Any] = Field(description="To send with the next request, as it is.")


class ToolOutput(Answer):
    text: str = Field(description="For the model to read.")
    is_error: bool = Field(description="Whether the model's call was at fault.")
    session: dict[str, Any] | None = Field(description="Null unless the request had one.")


class Compared(BaseModel):
    id: str
    path: str
    kind: Kind
    description: str
    rank: int | None
    score: float | None
    confidence: float | None
    why_hidden: str = Field(description="The reason, in the modes that do not show it.")


class Cost(BaseModel):
    tokens: int
    estimated: bool = Field(description="Whether it is scaled up from a sample of a large library.")


class Comparison(Answer):
    modes: dict[Mode, Prompt]
    server_mode: Mode = Field(description="The mode of a request that names none.")
    ranking: Ranking | None
    skills: list[Compared] = Field(description="Those that rank or show, and a few more.")
    total: int = Field(description="How many skills the library has.")
    would_cost: dict[Mode, Cost] = Field(description="For each mode over the budget, its whole `system`.")


class Word(BaseModel):
    word: str
    weight: float
    fields: list[str]


class Standing(BaseModel):
    id: str
    rank: int | None
    score: float
    confidence: float
    signals: dict[str, float] = Field(description="The parts that add up to the score.")
    words: list[Word] = Field(description="Those that it shares with the task.")


class Explained(Answer):
    message: str
    chance_of_any: float | None = Field(description="That some skill is right for the task.")
    threshold: float | None = Field(description="`list_confidence`: what `chance_of_any` must reach.")
    inline_threshold: float | None = Field(
        description="`inline_confidence`: what a pick needs to be inlined."
    )
    mode: Mode | None
    budget: int | None


class Explanation(Explained):
    skill: str
    path: str
    stage: Stage = Field(description="Where it was stopped. `selected` means that nothing stopped it.")
    cause: Cause = Field(description="What stopped it there.")
    fix: str | None
    standing: Standing | None
    rivals: list[Standing]
    surface: Surface | None


class Overview(Explained):
    picks: list[Explanation]
    closest: list[Standing] = Field(description="The best candidates, if there is no pick.")


class Skill(BaseModel):
    id: str
    qualified: str = Field(description="The form of the id that always resolves.")
    name: str
    description: str
    kind: Kind
    autoload: bool
    path: str
    when_to_use: str
    manual_only: bool
    pinned: bool
    hidden: bool
    scripts: list[str]
    templates: list[str]
    references: list[str]
    assets: list[str]
    extra: dict[str, Any] = Field(description="The frontmatter's other keys.")


class Skills(Page):
    skills: list[Skill]


class SkillText(Skill, Answer):
    text: str = Field(description="What `/skills:ID` injects.")


class Diagnostic(BaseModel):
    level: Level
    code: str
    path: str
    line: int | None
    message: str


class Diagnostics(Page):
    diagnostics: list[Diagnostic]


class Fired(BaseModel):
    id: str
    selected: int
    first: int
    last_time: str


class Decisions(Answer):
    decisions: int
    abstained: int
    since: str | None
    fired: list[Fired]
    never_fired: list[str]


class Health(BaseModel):
    status: Literal["ok"]


class Readiness(BaseModel):
    status: Literal["ready", "degraded"]
    library_version: str
    skills: int
    retrieval: Retrieval
    notes: list[str] = Field(description="Why it is degraded. Empty for a caller without the token.")


_MEANINGS = {
    401: "The token is missing or wrong.",
    403: "The Host or Origin is not this server's.",
    404: "There is no such thing.",
    408: "The body did not arrive in time.",
    413: "Something is over a size limit.",
    422: "The input cannot be used as given.",
    503: "Busy, starting, or a store or provider is out of reach.",
}


def errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`."""
    retry = {"headers": {"Retry-After": {"description": "Seconds.", "schema": {"type": "integer"}}}}
    return {
        status: {"model": Error, "description": _MEANINGS[status], **(retry if status == 503 else {})}
        for status in statuses
    }


POST_ERRORS = errors(401, 403, 408, 413, 422, 503)
GET_ERRORS = errors(401, 403, 422, 503)
