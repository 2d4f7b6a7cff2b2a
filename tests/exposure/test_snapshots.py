"""Every surface in full, so that a review shows each change of wording. UPDATE_SNAPSHOTS=1 rewrites them."""

from pathlib import Path

import pytest

from skillsurface import Router
from support.folders import write_skill
from support.snapshots import assert_matches

VIEWS = {
    "default, with a named skill": {"task": "/skills:minutes please", "mode": "default"},
    "names": {"task": "thanks", "mode": "names"},
    "retrieval": {"task": "trim this video clip", "mode": "retrieval"},
    "already loaded": {"task": "/skills:trim", "mode": "all-off", "loaded": ["trim"]},
}


@pytest.mark.parametrize(
    ("format", "load_with"), [("markdown", "command"), ("markdown", "path"), ("xml", "tool")]
)
def test_surfaces(tmp_path, format, load_with):
    write_skill(
        tmp_path,
        "trim",
        "Trims a video clip to <n> seconds.",
        "Run `trim.py` & wait.",
        files=["scripts/trim.py"],
    )
    write_skill(
        tmp_path,
        "minutes",
        "Writes a video call's minutes.",
        "# Minutes\n\n## Actions",
        files=["templates/a.md"],
    )
    router = Router.load(tmp_path, format=format, load_with=load_with, counter="estimate")
    sections = {}
    for title, arguments in VIEWS.items():
        prompt = router.prompt(**arguments)
        sections |= {f"{title}: system": prompt.system, f"{title}: turn": prompt.turn}
    minutes = router.library.get("minutes")
    sections["outline"] = router.surfaces.outline(minutes, ["Minutes", "Actions", "Notes"], 2)
    sections["pointer"] = router.surfaces.pointer(minutes)

    text = "\n".join(f"======== {title}\n{part}" for title, part in sections.items()) + "\n"
    portable = text.replace(str(tmp_path), "ROOT").replace("\\", "/")
    assert_matches(portable, Path(__file__).parent / "snapshots" / f"{format}-{load_with}.txt")
