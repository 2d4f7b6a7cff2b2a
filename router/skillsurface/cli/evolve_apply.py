"""`apply`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, confirm

from skillsurface.cli import options
from skillsurface.cli.output import print_json, print_text, tell
from skillsurface.evaluation import lock_folder
from skillsurface.evolve.applying import carry_out, in_plugin_caches, plan_apply, plan_undo
from skillsurface.evolve.workspace import Workspace


def apply(
    workspace: Annotated[Path, Argument(metavar="DIR", help="The workspace of `evolve`.")],
    yes: Annotated[bool, Option("--yes", help="Write without asking.")] = False,
    undo: Annotated[bool, Option("--undo", help="Take back the latest apply.")] = False,
    as_json: options.Json = False,
) -> None:
    """Show how evolved skills differ from yours, and write them to your library if you agree."""
    run = Workspace.at(workspace)
    roots = ", ".join(run.manifest.roots)
    with lock_folder(run.path):
        rewrites = plan_undo(run) if undo else plan_apply(run)
        for rewrite in () if as_json else rewrites:
            print_text(rewrite.diff)
        skipped = {} if undo else in_plugin_caches(run)
        for target, copy in skipped.items():
            tell(
                f"warning: {target} is left alone: it is in a plugin's cache, which an update overwrites. "
                f"Send {copy} to the plugin's author, or copy it into a skill of your own."
            )
        files = "1 file" if len(rewrites) == 1 else f"{len(rewrites)} files"
        can_ask = sys.stdin.isatty() and not as_json
        written = False
        if not (rewrites or undo):
            tell(f"There is nothing to apply to {roots}.")
        elif written := yes or (can_ask and confirm(f"Change {files} in {roots}?", err=True)):
            carry_out(run, rewrites, undoing=undo)
            tell(
                f"Restored {files} in {roots}."
                if undo
                else f"Changed {files} in {roots}. --undo takes that back."
            )
        else:
            tell(f"Nothing was written. Add --yes to change {files} in {roots}.")
    if as_json:
        print_json(
            {
                "written": written,
                "diffs": [rewrite.diff for rewrite in rewrites],
                "skipped": list(map(str, skipped)),
            }
        )
