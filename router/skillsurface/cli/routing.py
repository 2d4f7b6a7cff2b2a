"""What `route` does, apart from its Typer declaration, so that a plain call can start without Typer."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

from skillsurface.cli.hooked import open_beside_hook
from skillsurface.cli.output import print_json, print_table, progress, tell, tell_skipped
from skillsurface.request import checked_task
from skillsurface.retrieval.ranking import Ranking
from skillsurface.router import DEFAULT_TOP, Router, open_chooser
from skillsurface.settings import Settings, load_settings
from skillsurface.tasks import located, read_tasks


def plain_route(arguments: Sequence[str]) -> Callable[[], None] | None:
    """The commonest call, ready to run; None for anything else. Typer would add half again to its time."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("task", nargs="?", default="-")
    parser.add_argument("--skills", action="append")
    parser.add_argument("--top", type=int, default=DEFAULT_TOP)
    parser.add_argument("--demo", action="store_true")
    parser.add_argument("--json", action="store_true")
    try:
        given, unknown = parser.parse_known_args(arguments)
    except argparse.ArgumentError:
        return None
    if unknown or given.task.startswith("-"):
        return None
    return lambda: route_one(
        load_settings(skills=given.skills, demo=given.demo), given.task, given.top, None, given.json
    )


def route_one(settings: Settings, task: str, top: int, for_model: str | None, as_json: bool) -> None:
    checked_task(task)  # before the library loads, so that a refusal is quick
    router = _open(settings)
    ranking = router.route(task, top=top, for_model=for_model)
    tell(*(f"note: {note}" for note in ranking.notes))
    if as_json:
        print_json(ranking.to_json())
        return
    _print_ranking(router, ranking)
    if ranking.retrieval == "partial":
        tell("note: Not every skill is embedded yet. `skillsurface index` finishes that, for better answers.")


def route_batch(settings: Settings, batch: Path, top: int, for_model: str | None) -> None:
    tasks = read_tasks(batch, labelled=False)
    router = _open(settings)
    requests = []
    for task in tasks:
        with located(task):
            requests.append(router.read(task.prompt, for_model=for_model))
    with progress("Routing") as report:
        for done, (task, request) in enumerate(zip(tasks, requests, strict=True), 1):
            _, ranking = router.decide(request, top=top)
            print_json({"id": task.given_id} | ranking.to_json())
            report(done, len(tasks))


def _open(settings: Settings) -> Router:
    with progress("Reading skills") as report:
        router = Router(
            open_beside_hook(settings),
            settings,
            feedback=True,
            chooser=open_chooser(settings),
            progress=report,
        )
        tell_skipped(router.library)
        router.retriever  # noqa: B018 - opened here, while its progress can show
    return router


def _print_ranking(router: Router, ranking: Ranking) -> None:
    chooser = f" (chosen by {ranking.chosen_by})" if ranking.chosen_by not in ("ranking", "task") else ""
    print(
        f"Selected: {', '.join(ranking.selected)}{chooser}"
        if ranking.selected
        else f"No skill fits{chooser}."
    )
    if ranking.ranked:
        print()
        rows = (
            (
                match.id,
                f"{match.confidence:.2f}",
                f"{match.score:.2f}",
                router.library.get(match.id).description,
            )
            for match in ranking.ranked
        )
        print_table(("Skill", "Confidence", "Score", "Description"), rows, clip_last=True)
