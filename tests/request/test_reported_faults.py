"""Small tasks, each showing a fault that users have reported against other routers and hooks.

Those whose ids start with "control" are what a crude fix would break.
"""

import json
import sys
import tarfile
from functools import cache
from pathlib import Path

import pytest

from skillsurface import Router

ARCHIVE = Path(__file__).parents[1] / "fixtures" / "request-cases.tar.gz"
with tarfile.open(ARCHIVE) as archive:
    CASES = {
        f"{Path(name).parent.name}/{task['id']}": task
        for name in sorted(archive.getnames())
        if name.endswith("tasks.jsonl")
        for task in map(json.loads, archive.extractfile(name))
    }
MISSES = {
    **{f"other-language/{code}": "needs the multilingual encoder" for code in ("es", "de", "zh", "ja")},
    "everyday-word/in-code-task": "a skill's word has an everyday meaning",
}


@pytest.fixture(scope="module")
def router_for(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    load = cache(Router.load)
    return lambda kind: load(
        folder / (kind if (folder / kind / "skills").is_dir() else "_library") / "skills"
    )


@pytest.mark.parametrize("case", CASES)
def test_case(router_for, request, case):
    kind, task = case.partition("/")[0], CASES[case]
    if kind == "os-gated" and sys.platform != "linux":
        pytest.skip("these cases are written for Linux")
    if case in MISSES:
        request.applymarker(pytest.mark.xfail(reason=MISSES[case], strict=False))
    router = router_for(kind)
    selected = router.route(task["prompt"], history=task.get("history", ())).selected
    picks = [{pick, router.library.get(pick).qualified} for pick in selected]
    chosen = set().union(*picks)
    assert not (task.get("none") and picks)
    assert "first" not in task or (picks and task["first"] in picks[0])
    assert chosen >= set(task.get("include", ()))
    assert chosen.isdisjoint(task.get("exclude", ()))
