"""Lexical competition: an inlined skill's text draws the requests of a skill that is only listed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from skillsurface.audit.claims import read_claims
from skillsurface.audit.clashes import Clash, is_inline, predicted_clashes
from skillsurface.audit.finding import Finding, about, silencers
from skillsurface.audit.misroutes import task_rows, winning_words
from skillsurface.audit.overlaps import MAX_WORDS, contested_words
from skillsurface.audit.remedy import Remedy, RemedyEffect, override
from skillsurface.audit.rivals import Survey
from skillsurface.audit.trials import TrialRunner
from skillsurface.audit.words import quoted
from skillsurface.evaluation import TaskResult
from skillsurface.library import Skill
from skillsurface.request import COMMAND
from skillsurface.router import Router
from skillsurface.settings import FILE_NAME, Settings
from skillsurface.tasks import Task
from skillsurface.wording import counted

MAX_TRIED = 10
"""Findings whose remedies are put to a planner."""
WHOLE_LIBRARY = 30
"""Up to this many skills all take part in a trial. Beyond it, only the pair and their neighbours do."""
_USE_AUTO = 'mode = "auto"  # above the first [table]'
_HOPELESS_PULL = 0.7
_VICTIM_REQUESTS, _RIVAL_REQUESTS, _MAX_LABELLED = 8, 4, 20


def autoload_matters(settings: Settings) -> bool:
    """With no mode chosen, the library may well be run by something that obeys `autoload`."""
    return settings.mode == "default" or (settings.mode == "auto" and "mode" not in settings.given)


@dataclass(frozen=True)
class Competition:
    router: Router
    survey: Survey
    runner: TrialRunner
    routed: Sequence[TaskResult]
    """What the router did with the labelled tasks, if there are any."""

    def findings(self) -> Iterator[Finding]:
        clashes = {
            (clash.victim, clash.rival): clash for clash in predicted_clashes(self.router, self.survey)
        }
        clashes |= {(clash.victim, clash.rival): clash for clash in self._observed()}
        tried = 0
        for clash in sorted(clashes.values(), key=lambda clash: (-len(clash.tasks), -clash.pull)):
            found = self._finding(clash)
            if tried < MAX_TRIED and not silencers(found.keys, self.router.settings.silence):
                tried += 1
                found = self._tried(clash, found)
            yield found

    def _observed(self) -> Iterator[Clash]:
        neighbours = self.survey.neighbours
        taken: dict[tuple[int, int], list[Task]] = {}
        for result in self._lost_by_exposure():
            victim, rival = (neighbours.numbers.get(id_ or "") for id_ in (result.owner, result.pick))
            if victim is not None and rival is not None and is_inline(self.survey.skill(rival)):
                taken.setdefault((victim, rival), []).append(result.task)
        for (victim, rival), tasks in taken.items():
            yield Clash(
                victim, rival, neighbours.pull(victim, rival, victim_inline=False), tasks=tuple(tasks)
            )

    def _lost_by_exposure(self) -> Iterator[TaskResult]:
        """The planner's choices on the labelled tasks of listed skills."""
        library = self.router.library
        routed = {
            result.task: result.pick
            for result in self.routed
            if result.task.gold and not any(is_inline(library.get(id_)) for id_ in result.task.gold)
        }
        groups: dict[tuple[Skill, ...], list[Task]] = {}
        for task in routed:
            if (owner := self.survey.neighbours.numbers.get(task.gold[0])) is not None:
                groups.setdefault(self._participants(owner), []).append(task)
        for participants, tasks in groups.items():
            for result in self.runner.run(participants, "default", tasks).results:
                # What the router gets wrong with every body in view is a misroute, whatever is inline.
                if not (self.runner.predicts and result.pick == routed[result.task]):
                    yield result

    def _finding(self, clash: Clash) -> Finding:
        victim, rival = self.survey.skill(clash.victim), self.survey.skill(clash.rival)
        message = f"Wherever autoload is obeyed, {rival.id} is inline and {victim.id} is one line. "
        if clash.tasks:
            words = winning_words(self.router, clash.tasks, rival)
            takes = "is predicted to take" if self.runner.predicts else f"took, with {self.runner.planner},"
            message += f"{rival.id} {takes} {counted(len(clash.tasks), 'labelled task')}"
        else:
            words = contested_words(self.router.library, self.survey, clash.victim, clash.rival)[:MAX_WORDS]
            message += f"{rival.id} pulls {clash.pull:.0%} on the words of {victim.id}"
        for field, _ in Counter(field for word in words for field in word.fields).most_common(1):
            message += f", by {quoted(word.word for word in words)}, mostly in its {field}"
        remedies = self._remedies(clash)
        if min(remedy.pull for remedy in remedies) >= _HOPELESS_PULL:
            message += ". Their descriptions alone collide, so reword one: no setting will part them"
        evidence = {
            "pull": round(clash.pull, 3),
            "words": [word.to_json() for word in words],
            "passage": clash.passage,
            "rival_path": rival.path,
            "tasks": task_rows(clash.tasks),
        }
        weight = len(clash.tasks) + clash.pull
        found = about(victim, "warning", "competition", f"{message}.", "", rival=rival.id, weight=weight)
        return _advising(replace(found, evidence=evidence), remedies)

    def _remedies(self, clash: Clash) -> list[Remedy]:
        victim, rival = self.survey.skill(clash.victim), self.survey.skill(clash.rival)
        neighbours = self.survey.neighbours
        both_inline = neighbours.pull(clash.victim, clash.rival)
        both_listed = neighbours.pull(clash.victim, clash.rival, victim_inline=False, rival_inline=False)
        inlining = override(victim, "autoload = true")
        listing = override(rival, "autoload = false", *["pin = false"] * rival.pinned)
        return [
            Remedy("inline-victim", f"Inline {victim.id}", inlining, both_inline, self._body_tokens(victim)),
            Remedy("list-rival", f"List {rival.id}", listing, both_listed, -self._body_tokens(rival)),
            Remedy("use-auto", "Use auto", _USE_AUTO, both_inline, None),
        ]

    def _tried(self, clash: Clash, found: Finding) -> Finding:
        """The rival's requests are tried too, since a remedy may only turn the tables."""
        victim, rival = self.survey.skill(clash.victim), self.survey.skill(clash.rival)
        participants = self._participants(clash.victim, clash.rival)
        labelled = [*clash.tasks[:_MAX_LABELLED], *self._labelled(victim)]
        tasks = labelled or self._synthetic(victim, _VICTIM_REQUESTS)
        tasks = list(
            dict.fromkeys(tasks + (self._labelled(rival) or self._synthetic(rival, _RIVAL_REQUESTS)))
        )
        inlined = [replace(s, autoload=True) if s is victim else s for s in participants]
        listed = [replace(s, autoload=False, pinned=False) if s is rival else s for s in participants]
        before = self.runner.run(participants, "default", tasks)
        trials = {
            "inline-victim": self.runner.run(inlined, "default", tasks),
            "list-rival": self.runner.run(listed, "default", tasks),
            "use-auto": self.runner.run(participants, "auto", tasks),
        }
        remedies = []
        for remedy in found.remedies:
            after = trials[remedy.name]
            tallies = before.tally(victim, rival), after.tally(victim, rival)
            effect = (
                RemedyEffect(*tallies, self.runner.planner, self.runner.predicts) if after.results else None
            )
            remedies.append(replace(remedy, effect=effect, tokens=after.tokens - before.tokens))
        trial = {"requests": "labelled" if labelled else "its own sentences", "skills": len(participants)}
        evidence = {**found.evidence, "tasks": task_rows(clash.tasks or before.taken(victim, rival))}
        return _advising(replace(found, evidence=evidence | {"trial": trial}), remedies)

    def _participants(self, victim: int, *others: int) -> tuple[Skill, ...]:
        skills = self.router.library.skills
        if len(skills) <= WHOLE_LIBRARY:
            return skills
        numbers = {victim, *others, *self.survey.closest[victim]}
        return tuple(map(self.survey.skill, sorted(numbers)))

    def _labelled(self, skill: Skill) -> list[Task]:
        return [result.task for result in self.routed if skill.id in result.task.gold][:_MAX_LABELLED]

    def _synthetic(self, skill: Skill, count: int) -> list[Task]:
        texts = [request.text for request in read_claims(self.router.library, skill).requests(count)]
        texts = [text for text in texts if text.strip() and COMMAND not in text]
        return [Task("", text, (skill.id,)) for text in texts or [f"I need: {skill.description}"]]

    def _body_tokens(self, skill: Skill) -> int:
        """What inlining it costs over listing it."""
        router = self.router
        line = router.surfaces.line(skill)
        return router.counter.count(router.show(skill.id)) - router.counter.count(line)


def _advising(found: Finding, remedies: Sequence[Remedy]) -> Finding:
    """The best remedy gets most requests right. Ties go by fewest taken, least pull, then least cost."""

    def merit(remedy: Remedy) -> tuple[float, ...]:
        after = remedy.effect and remedy.effect.after
        tokens = float("inf") if remedy.tokens is None else remedy.tokens
        tried = (-after.right / after.answered, after.taken) if after else (0, 0)
        return *tried, round(remedy.pull, 2), tokens

    ordered = tuple(sorted(remedies, key=merit))
    return replace(
        found, remedies=ordered, fix=f"{ordered[0].action}. In {FILE_NAME}:\n{ordered[0].settings}"
    )
