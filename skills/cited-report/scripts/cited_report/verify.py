"""Pass 4. Check each clause against the whole of its source, then keep, re-source, weaken or flag it."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from cited_report.checkers import Checker, Entailment
from cited_report.clauses import standalone
from cited_report.passages import Passages, coverage
from cited_report.prose import Clause, Sentence, paragraphs
from cited_report.sources import Document, Unreadable
from cited_report.weaken import Change, apply, weakenings

log = logging.getLogger(__name__)

Action = Literal["kept", "re-sourced", "weakened", "flagged"]

FLAGS = {"unsupported": "[unsupported]", "unreadable": "[source unreadable]"}
WRITTEN_FLAG = re.compile("|".join(f" {re.escape(flag)}" for flag in FLAGS.values()))
OTHER_SOURCES_TRIED = 2


@dataclass(frozen=True)
class Finding:
    clause: str
    action: Action
    verdict: Entailment
    """On the clause as it was written and cited."""
    cited: tuple[str, ...]
    sources: tuple[str, ...]
    """What it cites now."""
    passage: str = ""
    """What the checker was shown."""
    rewritten: str | None = None


@dataclass(frozen=True)
class Verification:
    checker: str
    findings: tuple[Finding, ...] = ()
    uncited: int = 0
    """Clauses that cite nothing and were left alone."""
    failure: str | None = None
    """Why the pass did not finish. The draft then stands as it was."""

    @property
    def counts(self) -> Counter[Action]:
        return Counter(finding.action for finding in self.findings)

    @property
    def passed(self) -> bool:
        return bool(self.findings) and self.failure is None and not self.counts["flagged"]

    @property
    def summary(self) -> str:
        if self.failure is not None:
            return f"Unverified: {self.failure}. The draft stands as written."
        if not self.findings:
            return "Unverified: there is no clause to check."
        actions: tuple[Action, ...] = ("kept", "re-sourced", "weakened", "flagged")
        tally = ", ".join(f"{self.counts[action]} {action}" for action in actions if self.counts[action])
        clauses = "1 clause" if len(self.findings) == 1 else f"{len(self.findings)} clauses"
        left = f" Not checked, for citing nothing: {self.uncited}." if self.uncited else ""
        return f"Checked {clauses} against the sources: {tally}.{left}"


@dataclass(frozen=True)
class Citable:
    source: Document | Unreadable
    marker: str
    """How this report's Markdown cites it: "[2]", "[^note]" or a link."""


@dataclass
class Verifier:
    checker: Checker
    sources: Mapping[str, Citable]
    """By citation key: see `prose.Citation`."""
    _indexes: dict[str, Passages] = field(default_factory=dict, init=False)

    def verify(
        self, markdown: str, is_due: Callable[[Sentence], bool] = lambda _: True, skip: Collection[int] = ()
    ) -> tuple[str, Verification]:
        """The corrected Markdown, or the draft as it was if anything at all goes wrong."""
        findings: list[Finding] = []
        changes: list[Change] = []
        uncited = 0
        try:
            for paragraph in paragraphs(markdown, self.sources, skip):
                due = list(filter(is_due, paragraph))
                uncited += sum(len(each.clauses) for each in paragraph if each not in due)
                resolved = [[self._resolve(clause) for clause in each.clauses] for each in due]
                findings += [finding for sentence in resolved for finding, _ in sentence]
                changes += self._corrections(due, resolved)
        except Exception as error:  # noqa: BLE001 - a draft that was paid for must outlive any fault here
            log.warning("Verification failed: %s", error)
            cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
            return markdown, Verification(self.checker.name, failure=f"the check failed ({cause})")
        return apply(markdown, changes), Verification(self.checker.name, tuple(findings), uncited)

    def check(self, statement: str, sentence: str, cited: Sequence[str]) -> tuple[Entailment, str]:
        """The label on a statement as cited, and the passages behind it. Sources may support it jointly."""
        evidence = [self._evidence(key, statement, sentence) for key in cited]
        readable = list(filter(None, evidence))
        labels: set[Entailment] = set() if len(readable) == len(evidence) else {"unreadable"}
        readable.sort(key=lambda passage: -coverage(statement, passage))
        attempts = [*readable, "\n".join(readable[:2])] if len(readable) > 1 else readable
        for passage in attempts:
            label = self.checker.check(statement, sentence, passage)
            if label == "supported":
                return label, passage
            labels.add(label)
        # While one cited source is unread, nobody knows that the clause is unsupported.
        return "unreadable" if "unreadable" in labels else "unsupported", next(iter(readable), "")

    def _evidence(self, key: str, statement: str, sentence: str) -> str:
        source = self.sources[key].source if key in self.sources else None
        if not isinstance(source, Document):
            return ""
        if source.location not in self._indexes:
            self._indexes[source.location] = Passages(source.text)
        return self._indexes[source.location].best_for(statement, sentence)

    def _resolve(self, clause: Clause) -> tuple[Finding, list[Change]]:
        log.info("Checking: %.80s", clause.text)
        label, passage = self.check(clause.statement, clause.sentence, clause.cited)
        finding = Finding(clause.text, "kept", label, clause.cited, clause.cited, passage)
        if label == "supported":
            return finding, []
        for key in self._other_sources(clause):
            second, passage = self.check(clause.statement, clause.sentence, [key])
            if second == "supported":
                return replace(finding, action="re-sourced", sources=(key,), passage=passage), []
        for changes in weakenings(clause.text) if label == "unsupported" else []:
            weaker = apply(clause.text, changes)
            sentence = clause.sentence.replace(clause.text, weaker)
            edits = [_in_markdown(clause, change) for change in changes]
            if None not in edits:
                second, passage = self.check(standalone(weaker, sentence), sentence, clause.cited)
                if second == "supported":
                    weakened = replace(finding, action="weakened", passage=passage, rewritten=weaker)
                    return weakened, [edit for edit in edits if edit]
        return replace(finding, action="flagged"), []

    def _other_sources(self, clause: Clause) -> list[str]:
        """The likeliest few: every further try is another chance for the checker to be wrong."""
        shares = {
            key: coverage(clause.statement, self._evidence(key, clause.statement, clause.sentence))
            for key in self.sources
            if key not in clause.cited
        }
        likeliest = sorted(shares, key=lambda key: -shares[key])[:OTHER_SOURCES_TRIED]
        return [key for key in likeliest if shares[key] >= 0.5]

    def _corrections(
        self, sentences: list[Sentence], resolved: list[list[tuple[Finding, list[Change]]]]
    ) -> Iterator[Change]:
        moved = any(finding.action == "re-sourced" for sentence in resolved for finding, _ in sentence)
        for sentence, outcomes in zip(sentences, resolved, strict=True):
            findings = [finding for finding, _ in outcomes]
            # A sentence that leaned on a later one's citation needs its own once that one may have moved.
            if any(each.action == "re-sourced" for each in findings) or (moved and not sentence.citations):
                yield from self._cite_afresh(sentence, findings)
            for clause, (finding, rewording) in zip(sentence.clauses, outcomes, strict=True):
                yield from rewording
                if finding.action == "flagged":
                    yield Change(clause.end, clause.end, f" {FLAGS[finding.verdict]}")

    def _cite_afresh(self, sentence: Sentence, findings: list[Finding]) -> Iterator[Change]:
        yield from (Change(*citation.span, "") for citation in sentence.citations if not citation.in_words)
        for clause, finding, following in zip(sentence.clauses, findings, [*findings[1:], None], strict=True):
            if finding.sources and (following is None or following.sources != finding.sources):
                markers = (self.sources[k].marker if k in self.sources else f"[{k}]" for k in finding.sources)
                space = "" if re.search(r"[\u3400-\u9fff]$", clause.text) else " "
                yield Change(clause.end, clause.end, space + "".join(markers))


def _in_markdown(clause: Clause, change: Change) -> Change | None:
    """The same change in the Markdown, unless markup or a citation lies inside it."""
    start, stop = clause.offsets[change.start], clause.offsets[change.stop - 1] + 1
    return Change(start, stop, change.text) if stop - start == change.stop - change.start else None
