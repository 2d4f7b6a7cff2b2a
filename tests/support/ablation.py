"""A three-skill library, a four-task suite and the `ablate` command, in a temporary folder."""

import json
import logging
from typing import NamedTuple

from skillsurface.cli.app import run
from support.provider import call

TASKS = [
    {"id": "coach", "prompt": "Coach the rep on this sales call", "gold": ["coach"]},
    {"id": "captions", "prompt": "Add subtitles to the clip", "gold": ["captions"]},
    {"id": "video", "prompt": "What happens in this video?", "gold": ["video"]},
    {"id": "chat", "prompt": "Thanks, that worked", "gold": []},
]
LISTED = ("--mode", "all-off")


class Result(NamedTuple):
    status: int
    out: str
    err: str


def choose(skill):
    return call("choose_skill", skill=skill)


def outcomes(arm):
    return {outcome: count for outcome, count in arm["outcomes"].items() if count}


def request_of(request):
    return request.user_texts[0].partition("\n")[0]


def wise(request):
    """A model that is always right."""
    [task] = [task for task in TASKS if task["prompt"] in request_of(request)]
    return choose([*task["gold"], "none"][0])


class Bench:
    def __init__(self, folder, monkeypatch, capsys):
        self.skills, self.suite, self.out = folder / "skills", folder / "suite.jsonl", folder / "out"
        self._folder, self._capsys = folder, capsys
        monkeypatch.chdir(folder)
        monkeypatch.setattr(logging.getLogger("skillsurface"), "handlers", [])
        monkeypatch.setenv("SKILLSURFACE_COUNTER", "estimate")
        self.add_skill("coach", "Coach a sales rep from a recorded call.", template=True)
        self.add_skill("captions", "Make subtitles for a clip.")
        self.add_skill("video", "Describe what happens in a video.")
        self.suite.write_text("".join(json.dumps(task) + "\n" for task in TASKS), encoding="utf-8")

    def add_skill(self, name, description, template=False):
        folder = self.skills / name
        (folder / "templates" if template else folder).mkdir(parents=True)
        body = f"{description} Follow each step in order.\n" * 20
        text = f"---\nname: {name}\ndescription: {description}\n---\n{body}"
        (folder / "SKILL.md").write_text(text, encoding="utf-8")
        if template:
            (folder / "templates/report.md").write_text("# Report", encoding="utf-8")

    def edit_suite(self, old, new):
        self.suite.write_text(self.suite.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")

    def set_prices(self, **prices):
        lines = ["[prices.test]", *(f"{kind} = {price}" for kind, price in prices.items())]
        (self._folder / "skillsurface.toml").write_text("\n".join(lines), encoding="utf-8")

    def arguments(self, *flags, provider=None, api="anthropic"):
        model = ["--model", f"{api}:test", "--base-url", provider.url] if provider else []
        return ["ablate", "suite.jsonl", "--skills", "skills", "--out", "out", *model, *flags]

    def ablate(self, *flags, **model):
        return self.command(*self.arguments(*flags, **model))

    def command(self, *arguments):
        return Result(run(arguments), *self._capsys.readouterr())

    def records(self, folder="out"):
        return [
            json.loads(line) for line in (self._folder / folder / "results.jsonl").read_bytes().splitlines()
        ]

    def summary(self):
        return json.loads((self.out / "summary.json").read_bytes())

    def arms(self):
        return {arm["arm"]: arm for arm in self.summary()["arms"]}
