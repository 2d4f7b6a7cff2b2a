"""The gate for CI: which tasks went to the right skill when the baseline was saved, and no longer do."""

import hashlib
import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from skillsurface.audit.finding import Finding, about
from skillsurface.audit.misroutes import task_rows
from skillsurface.errors import InputError
from skillsurface.evaluation import FIRST_ROUTING, ROUTING, TaskResult, route_suite
from skillsurface.library import Library, Skill
from skillsurface.retrieval.index import NO_ENCODER
from skillsurface.router import Router
from skillsurface.settings import DEFAULT_ROOTS, Settings
from skillsurface.tasks import Task
from skillsurface.textfiles import read_text, write_text
from skillsurface.wording import counted

log = logging.getLogger(__name__)

VERSION = 1
MAX_BYTES = 64 * 2**20
ACCEPT_ADVICE = "If the change is meant, correct the tasks' gold and save a new baseline."


@dataclass(frozen=True)
class Baseline:
    encoder: str
    """The embedding model that ranked, or `none`."""
    skills: Mapping[str, str]
    """The digest of each skill that could be picked, by qualified id."""
    picks: Mapping[str, str | None]
    """By a digest of the prompt, so that tasks may be reordered and renumbered."""
    routing: int = ROUTING

    @classmethod
    def of(cls, router: Router, results: Sequence[TaskResult]) -> "Baseline":
        skills = {skill.qualified: skill.digest for skill in router.library.skills if skill.routable}
        picks = {_key(o.task): o.pick and router.library.get(o.pick).qualified for o in results}
        return cls(_encoder(router), skills, picks)

    @classmethod
    def read(cls, path: Path) -> "Baseline":
        if not path.exists():
            raise InputError(f"The baseline {path} does not exist. Make it with --save-baseline {path}.")
        try:
            return cls._from_json(json.loads(read_text(path, MAX_BYTES).text), path)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            where = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
            raise InputError(
                f"{path}{where}: it is not a baseline, or is damaged. Restore it, or save one to a new file."
            ) from error

    @classmethod
    def _from_json(cls, data: Any, path: Path) -> "Baseline":
        if data["version"] > VERSION:
            raise InputError(f"{path} has version {data['version']}; upgrade skillsurface to read it.")
        texts = [data["encoder"], *data["skills"].values(), *filter(None, data["picks"].values())]
        if not all(isinstance(text, str) for text in texts):
            raise TypeError("expected text")
        return cls(data["encoder"], data["skills"], data["picks"], int(data.get("routing", FIRST_ROUTING)))

    def write(self, path: Path) -> None:
        """Replaces only another baseline, so that a slip of the hand costs nobody their suite."""
        if path.is_dir() or (path.is_file() and path.stat().st_size):
            Baseline.read(path)
        data = {"version": VERSION, **vars(self)}
        write_text(path, json.dumps(data, indent=1, sort_keys=True, ensure_ascii=False) + "\n")

    def knows(self, task: Task) -> bool:
        return _key(task) in self.picks

    def folder_of(self, reference: str) -> str | None:
        """Where the skill with this name or qualified id lay, relative to its root."""
        found = (qualified for qualified in self.skills if f"{qualified}@".startswith(f"{reference}@"))
        return next((qualified.rpartition("@")[2] for qualified in found), None)

    def change(self, skill: Skill) -> str | None:
        """`new` or `edited`, if it is."""
        before = self.skills.get(skill.qualified)
        if not skill.routable:
            return "withdrawn" if before else None
        return None if before == skill.digest else "edited" if before else "new"


def without_personal_roots(settings: Settings) -> Settings:
    """A gate must answer alike on every machine, so it leaves out the skills in the user's home folder."""
    if Path.cwd().resolve() == Path.home().resolve():
        return settings
    personal = {Path(root).expanduser().resolve() for root in DEFAULT_ROOTS if root.startswith("~")}
    kept = tuple(root for root in settings.skills if root.resolve() not in personal)
    if not kept:
        return settings
    for root in settings.skills:
        if root not in kept:
            log.warning("%s is left out, as it is not the project's. To check it, give --skills.", root)
    return replace(settings, skills=kept)


def regressions(router: Router, results: Sequence[TaskResult], baseline: Baseline) -> Iterator[Finding]:
    """One finding for each pair of a loser and a taker."""
    if baseline.encoder != (encoder := _encoder(router)):
        raise InputError(
            f"The baseline was ranked with the encoder {baseline.encoder}, and this run with {encoder}, so "
            "they cannot be compared. Make that model available, or save a new baseline."
        )
    if results and not any(baseline.knows(result.task) for result in results):
        raise InputError("The baseline has none of these tasks. Give its suite, or save a new baseline.")
    if baseline.routing != ROUTING:
        log.warning(
            "The baseline is from a version of skillsurface that routed differently. Until you save it "
            "again, it guards only against new and removed skills, and not against edits."
        )
    library = router.library
    lost: dict[tuple[str | None, str | None, bool], list[Task]] = {}
    for result in results:
        if not result.right and baseline.knows(result.task):
            stored = baseline.picks[_key(result.task)]
            before = stored and (found.id if (found := library.find_stored(stored)) else stored)
            if result.task.accepts(before):
                comparable = baseline.routing == ROUTING or _is_users_doing(router, baseline, before, result)
                lost.setdefault((before, result.pick, comparable), []).append(result.task)
    for (loser, taker, comparable), tasks in lost.items():
        yield _regression(library, baseline, loser, taker, tasks, comparable=comparable)


def _is_users_doing(router: Router, baseline: Baseline, loser: str | None, result: TaskResult) -> bool:
    """Whether a loss is sure to be, although routing has changed too. An edited skill's old text is gone."""
    skills = router.library.skills
    if loser and not any(skill.routable for skill in router.library.candidates(loser)):
        return True
    old = [skill.id for skill in skills if baseline.change(skill) != "new"]
    if result.pick is None or result.pick in old:
        return False
    try:
        return route_suite(router.allowing(old), [result.task])[0].right
    except InputError:  # the task names the new skill
        return True


def _regression(
    library: Library,
    baseline: Baseline,
    loser: str | None,
    taker: str | None,
    tasks: Sequence[Task],
    *,
    comparable: bool,
) -> Finding:
    pair = [skill for id_ in (taker, loser) if id_ for skill in library.candidates(id_)]
    changed = [skill for skill in pair if baseline.change(skill)]
    labels = {skill.id: f"{skill.id} ({baseline.change(skill)})" for skill in changed}
    count = counted(len(tasks), "task")
    if taker is None:
        message = f"{labels.get(loser or '', loser)} loses {count}, for which nothing is selected now."
    else:
        source = f"from {labels.get(loser, loser)}" if loser else "that rightly went to no skill"
        message = f"{labels.get(taker, taker)} takes {count} {source}."
    details: dict[str, Any] = {"evidence": {"tasks": task_rows(tasks), "from": loser, "to": taker}}
    details |= {"weight": len(tasks), "rival": next((s.id for s in pair if s != (changed or pair)[0]), None)}
    if not comparable:
        message += " Routing has changed since the baseline, so no edit is blamed."
        return about(pair[0], "warning", "drift", message, "Save a new baseline.", **details)
    if not changed:
        message += " Neither has changed: a close call was tipped by the rest of the library."
        return about(
            pair[0], "warning", "drift", message, "Set the two descriptions further apart.", **details
        )
    advice = 'Narrow its description, or add "Not for ...".' if changed[0].id == taker else "Review the edit."
    return about(changed[0], "error", "regression", message, f"{advice} {ACCEPT_ADVICE}", **details)


def _key(task: Task) -> str:
    return hashlib.sha256(" ".join(task.prompt.split()).encode("utf-8", "replace")).hexdigest()[:16]


def _encoder(router: Router) -> str:
    encoder = router.retriever.index.encoder
    return Path(encoder.name).name if encoder else NO_ENCODER
