"""The rounds: run the training tasks, update the wiki, propose one change, and gate it."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from skillsurface.evolve.evaluator import Evaluator
from skillsurface.evolve.executors import RouterExecutor
from skillsurface.evolve.ledger import Ledger, Round, impact_page, log_page, purpose_page
from skillsurface.evolve.privacy import check_not_copied
from skillsurface.evolve.proposal import Change, Proposal, prepare, text_of
from skillsurface.evolve.raw import IMPORTED, Raw, RawTrace, sample
from skillsurface.evolve.roles import Maintainer, Proposer, ProposerContext
from skillsurface.evolve.splits import Splits
from skillsurface.evolve.wiki import Pattern, Rejected, Wiki
from skillsurface.evolve.workspace import PURPOSE, Workspace
from skillsurface.models import ContextLimitError
from skillsurface.textfiles import write_text

DEFAULT_ROUNDS = 8


class Repeated(Rejected):
    """A change that the gate has turned down before."""


class Evolution:
    """A run in a workspace that the caller holds. Every step is saved, and a new instance resumes."""

    def __init__(
        self,
        workspace: Workspace,
        splits: Splits,
        evaluator: Evaluator,
        maintainer: Maintainer,
        proposer: Proposer,
    ) -> None:
        self.workspace, self.splits, self.evaluator = workspace, splits, evaluator
        self.maintainer, self.proposer = maintainer, proposer
        self.manifest = workspace.manifest
        self.ledger = Ledger(workspace)
        self.raw = Raw(workspace.path / "raw", splits.held_out)
        self.wiki = Wiki(workspace.path / "wiki") if self.manifest.wiki else None
        self.ledger.roll_back_unjudged()
        self.original = evaluator.load(workspace.original)
        self.library = evaluator.load(workspace.skills)
        (workspace.path / "raw").mkdir(exist_ok=True)
        if self.wiki:
            self.wiki.draw()
        self._draw(self.ledger.accepted)

    @property
    def is_perfect(self) -> bool:
        return self.evaluator.score(self.library, self.splits.validation).right == 1

    def rounds(self, total: int) -> Iterator[Round]:
        """Play until the workspace has `total` rounds, or every validation task is right."""
        while (number := len(self.ledger.done) + 1) <= total and not self.is_perfect:
            entry = self.ledger.unfinished
            if not entry or entry.step == "read":
                traces = self._train(number)
                entry = self._propose(entry or self._maintain(number, traces), traces)
            if entry.step == "proposed":
                entry = self._gate(entry)
            entry = self.ledger.save(replace(entry, step="done"))
            self.workspace.drop_stash()
            self._draw([entry] if entry.verdict == "accepted" else [])
            yield entry

    def _train(self, number: int) -> list[RawTrace]:
        evaluator, batch = self.evaluator, f"round-{number:03}"
        # A free executor would only repeat itself on a library that has not changed.
        earlier = (
            self.raw.of_library(self.library.version) if evaluator.executor.is_free else self.raw.batch(batch)
        )
        traces = {trace.task: trace for trace in earlier}
        missing = [task for task in self.splits.train if task.id not in traces]
        fresh = evaluator.run(self.library, missing)
        # A trace that was paid for is saved at once.
        for group in [list(fresh)] if evaluator.executor.is_free else ([trace] for trace in fresh):
            traces |= {trace.task: trace for trace in self.raw.add(batch, group)}
        return list(traces.values())

    def _maintain(self, number: int, traces: Sequence[RawTrace]) -> Round:
        read_before = Counter(task for entry in self.ledger.done for task in entry.read)
        chosen = sample([*traces, *self.raw.batch(IMPORTED)], read_before)
        notes = []
        if self.wiki:
            try:
                updates = self.maintainer.update(chosen, self.wiki)
            except ContextLimitError as error:
                updates = [Rejected(str(error))]
            notes = [self._file(update, self.wiki, number) for update in updates]
        right = sum(bool(trace.passed) for trace in traces) / len(traces)
        read = tuple(trace.task for trace in chosen)
        return self.ledger.save(Round(number, training=right, read=read, notes=tuple(notes)))

    def _file(self, update: Pattern | Rejected, wiki: Wiki, number: int) -> str:
        """Put a pattern in the wiki if it is sound, and say what happened."""
        try:
            if isinstance(update, Rejected):
                raise update
            wiki.check(update, self.raw)
        except Rejected as error:
            return f"Rejected the maintainer's update: {error}"
        models = dict.fromkeys(trace.model for trace in map(self.raw.get, update.traces) if trace)
        verb = "Revised" if wiki.get(update.id) else "Added"
        wiki.revise(replace(update, models=tuple(models), round=number))
        superseded = f", superseding {', '.join(update.supersedes)}" if update.supersedes else ""
        return f"{verb} {update.id}{superseded}"

    def _propose(self, entry: Round, traces: Sequence[RawTrace]) -> Round:
        known = [*traces, *self.raw.batch(IMPORTED)]
        chosen = [trace for trace in known if trace.task in entry.read]
        history = self.ledger.done if self.wiki else []
        objective, router_picks = self.manifest.objective, self.manifest.executor == RouterExecutor.name
        context = ProposerContext(
            objective, router_picks, self.library, known, chosen, self.raw, self.wiki, history, self._prepare
        )
        try:
            if (proposal := self.proposer.propose(context)) is None:
                return replace(entry, verdict="nothing", reason="No change was proposed.")
            entry = replace(entry, skill=proposal.skill[:200], summary=proposal.summary)
            change = self._prepare(proposal)
        except (Rejected, ContextLimitError) as error:
            return replace(
                entry, verdict="repeated" if isinstance(error, Repeated) else "invalid", reason=str(error)
            )
        self.workspace.stash(entry.number, change.file, change.data)
        entry = replace(entry, skill=change.skill, file=change.file, patterns=proposal.patterns)
        return self.ledger.save(
            replace(entry, step="proposed", diff=change.diff, fingerprint=change.fingerprint)
        )

    def _prepare(self, proposal: Proposal) -> Change:
        if unknown := [name for name in proposal.patterns if not (self.wiki and self.wiki.get(name))]:
            raise Rejected(f"It cites {unknown[0][:80]!r}, which is not a pattern in the wiki.")
        if self.wiki and self.wiki.current and not proposal.patterns:
            raise Rejected("It cites no pattern. Name those in the index that it acts on.")
        change = prepare(proposal, self.library, self.workspace.skills)
        known = text_of(self.library.get(change.skill)).text if proposal.action == "patch" else ""
        names = " ".join(skill.id for skill in self.library.skills)
        check_not_copied("\n".join(edit.text for edit in proposal.edits), f"{known}\n{names}", self.raw)
        for earlier in self.ledger.done:
            if earlier.verdict == "rejected" and earlier.fingerprint == change.fingerprint:
                raise Repeated(f"The same change was rejected in round {earlier.number}.")
        return change

    def _gate(self, entry: Round) -> Round:
        evaluator, validation = self.evaluator, self.splits.validation
        best = evaluator.score(self.library, validation)
        guarded = [t for t in self.splits.guards if evaluator.score(self.library, [t]).right]
        entry = replace(entry, best=best.score, model=evaluator.executor.name, verdict="rejected")
        try:
            self.workspace.make_change(entry.number, entry.file)
            candidate = evaluator.load(self.workspace.skills)
            scored = evaluator.score(candidate, validation)
            entry = replace(entry, score=scored.score)
            if scored.score <= best.score:
                return replace(entry, reason="Validation did not improve.")
            if scored.right < evaluator.score(self.original, validation).right:
                return replace(entry, reason="Fewer validation tasks are right than at the start.")
            # Only a count: the proposer reads this, and must not learn what the tasks are.
            if broken := sum(not trace.passed for trace in evaluator.score(candidate, guarded).traces):
                return replace(entry, reason=f"{broken} of {len(guarded)} guard tasks went wrong.")
            entry, self.library = replace(entry, verdict="accepted"), candidate
            return entry
        finally:
            if entry.verdict != "accepted":
                self.workspace.roll_back(entry.number, entry.file)

    def _draw(self, accepted: Sequence[Round]) -> None:
        """The wiki's pages about rounds, and the PURPOSE.md of the skills that these rounds changed."""
        if self.wiki:
            write_text(self.wiki.folder / "log.md", log_page(self.ledger.done))
            write_text(self.wiki.folder / "skill-impact.md", impact_page(self.ledger.done))
        for file in {entry.file for entry in accepted}:
            folder = (self.workspace.skills / file).parent
            to_wiki = Path(os.path.relpath(self.workspace.path / "wiki", folder)).as_posix()
            own = [entry for entry in self.ledger.accepted if entry.file == file]
            write_text(folder / PURPOSE, purpose_page(own, to_wiki))
