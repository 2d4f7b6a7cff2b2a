"""Findings about the labelled tasks that the router gets wrong."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from skillsurface.audit.finding import Finding, about
from skillsurface.audit.words import SharedWord, body_of, quoted, shared_words
from skillsurface.evaluation import TaskResult
from skillsurface.library import Skill
from skillsurface.router import Router
from skillsurface.tasks import Task
from skillsurface.wording import counted

_MAX_PROMPT = 200
_TASKS_EXPLAINED = 3
_MAX_WORDS = 5


def confusions(results: Iterable[TaskResult]) -> dict[tuple[str | None, str | None], list[Task]]:
    """The misrouted tasks, by their owner and the pick."""
    grouped: dict[tuple[str | None, str | None], list[Task]] = {}
    for result in results:
        if not result.right:
            grouped.setdefault((result.owner, result.pick), []).append(result.task)
    return grouped


def misroute_findings(router: Router, results: Iterable[TaskResult]) -> Iterator[Finding]:
    library = router.library
    for (owner, pick), tasks in confusions(results).items():
        count = counted(len(tasks), "task")
        words = winning_words(router, tasks, library.get(pick)) if pick else []
        on = f", on {quoted(word.word for word in words)}" if words else ""
        if owner is None:
            message = f"{pick} takes {count} not meant for it{on}."
            fix = 'Add "Not for ..." to its description.'
        else:
            message = f"{owner} loses {count}" + (f" to {pick}{on}." if pick else ": nothing is selected.")
            fix = f"Describe {owner} in its users' words. `skillsurface explain` shows which it lacks."
        skill, rival = library.get(owner or pick or ""), pick if owner else None
        evidence = {"tasks": task_rows(tasks), "words": [word.to_json() for word in words]}
        yield about(
            skill, "warning", "misroute", message, fix, rival=rival, evidence=evidence, weight=len(tasks)
        )


def winning_words(router: Router, tasks: Sequence[Task], winner: Skill) -> list[SharedWord]:
    """The words of these tasks on which a skill scores most."""
    prompts = [task.prompt for task in tasks[:_TASKS_EXPLAINED]] if winner.routable else []
    weights: dict[str, float] = defaultdict(float)
    for prompt in prompts:
        for stem, weight in router.retriever.search(prompt, include=[winner]).evidence(winner).terms.items():
            weights[stem] += weight
    return shared_words(weights, " ".join(prompts), winner, body_of(router.library, winner))[:_MAX_WORDS]


def task_rows(tasks: Iterable[Task]) -> list[dict[str, str]]:
    return [
        {"id": task.id, "prompt": task.prompt[:_MAX_PROMPT] + "..." * (len(task.prompt) > _MAX_PROMPT)}
        for task in tasks
    ]
