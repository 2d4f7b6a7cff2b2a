"""The bodies that the API takes."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from skillsurface.router import DEFAULT_TOP, MAX_TOP
from skillsurface.settings import Mode

MAX_BATCH = 256
MAX_HISTORY = 200
MAX_IDS = 1000
MAX_ALLOWED = 100_000
MAX_ID_CHARACTERS = 2000
MAX_BUDGET = 2**31 - 1
MAX_COMPARED_BUDGET = 1_000_000

TaskText = Annotated[
    str,
    Field(
        min_length=1, description="The user's request, up to 1 MB.", examples=["coach the rep on this call"]
    ),
]
SkillId = Annotated[str, Field(min_length=1, max_length=MAX_ID_CHARACTERS)]
Top = Annotated[int, Field(ge=1, le=MAX_TOP, description="How many skills to rank.")]
History = Annotated[
    list[str],
    Field(
        max_length=MAX_HISTORY,
        description='The user\'s earlier messages, oldest first, for follow-ups such as "do that again".',
    ),
]
Loaded = Annotated[
    list[SkillId],
    Field(
        max_length=MAX_IDS, description="Skills whose bodies the conversation has. They are not sent again."
    ),
]
ForModel = Annotated[
    str | None, Field(max_length=200, description="Withhold the skills known to hurt this model.")
]
Allow = Annotated[
    list[SkillId] | None,
    Field(max_length=MAX_ALLOWED, description="The only skills that exist for this caller. By default, all."),
]
SessionState = Annotated[
    dict[str, Any] | None,
    Field(description="`{}` starts a conversation. To go on, send the `session` of the last answer."),
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class RouteRequest(Body):
    task: TaskText
    top: Top = DEFAULT_TOP
    history: History = Field(default_factory=list)
    for_model: ForModel = None
    allow: Allow = None


class BatchTask(Body):
    """A row of a task file. Its other keys, such as `gold`, are ignored."""

    model_config = ConfigDict(extra="ignore")

    id: str | int | None = Field(None, description="Echoed in the result. By default its position, from 1.")
    prompt: TaskText


def _as_row(task: object) -> object:
    return task if isinstance(task, dict) else {"prompt": task}


Row = Annotated[BatchTask, BeforeValidator(_as_row, json_schema_input_type=TaskText | BatchTask)]


class BatchRequest(Body):
    tasks: list[Row] = Field(
        min_length=1, max_length=MAX_BATCH, description="Texts, or the rows of a `route --batch` file."
    )
    top: Top = DEFAULT_TOP
    for_model: ForModel = None
    allow: Allow = None


class PromptRequest(Body):
    task: TaskText | None = Field(None, description="Without one, only `system` is built.")
    mode: Mode | None = Field(None, description="By default the server's, which is `auto` unless set.")
    budget: int | None = Field(None, ge=1, le=MAX_BUDGET, description="A hard cap on `system` plus `turn`.")
    loaded: Loaded = Field(default_factory=list)
    history: History = Field(default_factory=list)
    for_model: ForModel = None
    allow: Allow = None
    session: SessionState = None


class ToolRequest(Body):
    name: str = Field(max_length=200, description="`search_skills`, `load_skill` or `read_skill_file`.")
    arguments: dict[str, Any] | str = Field(description="As the model gave them: an object, or its JSON.")
    for_model: ForModel = None
    allow: Allow = None
    session: SessionState = None


class CompareRequest(Body):
    task: TaskText | None = None
    budget: int | None = Field(
        None, ge=1, le=MAX_COMPARED_BUDGET, description="For every mode. By default the server's, or 24,000."
    )
    loaded: Loaded = Field(default_factory=list)
    history: History = Field(default_factory=list)
    for_model: ForModel = None
    allow: Allow = None


class ExplainRequest(Body):
    task: TaskText
    skill: SkillId | None = Field(
        None, description="An id, or the folder of a skill that did not load. Without one, the picks."
    )
    mode: Mode | None = None
    budget: int | None = Field(None, ge=1, le=MAX_BUDGET)
    loaded: Loaded = Field(default_factory=list)
    history: History = Field(default_factory=list)
    for_model: ForModel = None
    allow: Allow = None


class FeedbackRequest(Body):
    task: TaskText
    gold: list[SkillId] = Field(
        max_length=32, description="Any one of these is a right first pick. Empty means that no skill fits."
    )
    history: History = Field(default_factory=list)
