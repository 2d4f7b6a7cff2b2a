"""Which skills say that they are out of use."""

import sys

import pytest

from skillsurface.library import load_library
from skillsurface.library.set_aside import why_set_aside
from support.folders import write_skill

OTHER_SYSTEM = "linux" if sys.platform == "win32" else "windows"


@pytest.mark.parametrize(
    ("name", "written", "reason"),
    [
        ("timer", {"folder": "legacy/timer"}, "archived"),
        ("cobol", {"folder": "legacy/cobol"}, None),
        ("clock", {"description": "DEPRECATED: use timer."}, "archived"),
        ("clock", {"description": "Deprecated calls are found and replaced."}, None),
        ("clock", {"keys": "deprecated: true"}, "archived"),
        ("clock", {"keys": "deprecated: false"}, None),
        ("clock", {"keys": f"platform: {OTHER_SYSTEM}"}, "for another operating system"),
    ],
)
def test_reasons(tmp_path, name, written, reason):
    write_skill(tmp_path, "timer")
    folder = write_skill(tmp_path, name, **written)
    library = load_library([tmp_path])
    [skill] = [skill for skill in library.skills if skill.directory == str(folder)]
    assert why_set_aside(library, skill) == reason
