"""Compare a single pass with the pipeline on the same questions: faithfulness gained against quality lost."""

import json
import logging
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median
from typing import Any

from cited_report import prompts, render
from cited_report.checkers import Checker
from cited_report.citations import without_citations
from cited_report.pipeline import Report, answer, answer_in_one_pass, clean_question
from cited_report.prose import paragraphs
from cited_report.sources import Corpus
from cited_report.verify import WRITTEN_FLAG, Citable, Verifier
from skillsurface import models
from skillsurface.errors import ProviderError
from skillsurface.evaluation import cluster_interval, paired_difference
from skillsurface.tasks import Task

log = logging.getLogger(__name__)

ARMS = ("single-pass", "pipeline")
JUDGEMENTS = 3
SCALES = {"faithfulness": 1, "quality": 10}


@dataclass(frozen=True)
class Panel:
    writer: models.ChatModel
    checker: Checker
    """The pipeline's own."""
    judge: models.ChatModel
    scorer: Checker
    """Measures faithfulness. The pipeline's own checker would be marking its own work."""


@dataclass(frozen=True)
class Row:
    """A measure that failed is None, and `errors` says why: a failure is never a low score."""

    id: str
    arm: str
    faithfulness: float | None = None
    quality: float | None = None
    clauses: int = 0
    errors: tuple[str, ...] = ()


def evaluate(questions: Sequence[Task], corpus: Corpus, panel: Panel, out: Path) -> dict[str, Any]:
    """Write each report, `results.jsonl` (kept up to date as it goes) and `summary.json` under `out`."""
    for question in questions:  # a bad one is refused before any model is paid
        clean_question(question.prompt)
    (out / "summary.json").unlink(missing_ok=True)  # an earlier run's must not outlast an interruption
    rows: list[Row] = []
    for number, question in enumerate(questions, 1):
        for arm in ARMS:
            log.info("Question %d of %d, %s", number, len(questions), arm)
            rows.append(_trial(question, arm, corpus, panel, out / str(number) / arm))
            records = ({"version": render.JSON_VERSION, **asdict(row)} for row in rows)
            lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
            render.write(out / "results.jsonl", "".join(lines))
    summary = {
        "version": render.JSON_VERSION,
        "model": panel.writer.name,
        "checker": panel.checker.name,
        "judge": panel.judge.name,
        "scorer": panel.scorer.name,
        "questions": len(questions),
        "errors": sum(len(row.errors) for row in rows),
        **{measure: _compare(rows, measure) for measure in SCALES},
    }
    render.write(out / "summary.json", json.dumps(summary, indent=2) + "\n")
    return summary


def _trial(question: Task, arm: str, corpus: Corpus, panel: Panel, folder: Path) -> Row:
    errors = []

    def failed(step: str, error: ProviderError) -> None:
        if isinstance(error, models.FatalProviderError):
            raise error
        log.warning("%s, %s, %s: %s", question.id, arm, step, error)
        errors.append(f"{step}: {error}")

    try:
        if arm == "pipeline":
            report = answer(question.prompt, corpus, panel.writer, panel.checker)
        else:
            report = answer_in_one_pass(question.prompt, corpus, panel.writer)
    except ProviderError as error:
        failed("writing", error)
        return Row(question.id, arm, errors=tuple(errors))
    render.save(report, folder)
    errors += [f"reading {each.location}: {each.reason}" for each in report.skipped[len(corpus.skipped) :]]
    if arm == "pipeline" and report.verification.failure:
        errors.append(f"verifying: {report.verification.failure}")
    if errors:  # what is left of the pipeline is not the pipeline
        return Row(question.id, arm, errors=tuple(errors))
    supported, grade = [], None
    try:
        supported = supported_clauses(report, panel.scorer)
    except ProviderError as error:
        failed("faithfulness", error)
    try:
        grade = quality(report, panel.judge)
    except ProviderError as error:
        failed("quality", error)
    share = sum(supported) / len(supported) if supported else None
    return Row(question.id, arm, share, grade, len(supported), tuple(errors))


def supported_clauses(report: Report, scorer: Checker) -> list[bool]:
    """Whether each clause is supported by what it cites. A flag earns nothing, nor does citing nothing."""
    cited = {str(n): Citable(source.document, f"[{n}]") for n, source in report.references.items()}
    verifier = Verifier(scorer, cited)
    return [
        verifier.check(clause.statement, clause.sentence, clause.cited)[0] == "supported"
        for paragraph in paragraphs(WRITTEN_FLAG.sub("", report.body), cited)
        for sentence in paragraph
        for clause in sentence.clauses
    ]


def quality(report: Report, judge: models.ChatModel) -> float:
    """The median of three grades. The judge sees one report, with no mark that gives its arm away."""
    prose = without_citations(WRITTEN_FLAG.sub("", report.body)) or "(no answer)"
    request = f"Question: {report.question}\n\n{prompts.quoted('report', prose)}\n\nYour grade, from 1 to 10:"
    return median(_grade(models.ask(judge, prompts.JUDGE, request).text) for _ in range(JUDGEMENTS))


def _grade(reply: str) -> float:
    numbers = re.findall(r"-?\d+(?:\.\d+)?", re.sub(r"(?:/|out of) ?10\b|\b1 to 10\b", "", reply))
    if len(set(numbers)) != 1 or not 1 <= float(numbers[0]) <= 10:
        raise ProviderError(f"the judge gave no grade from 1 to 10: {reply[:80]!r}")
    return float(numbers[0])


def _compare(rows: Sequence[Row], measure: str) -> dict[str, Any]:
    """Each arm's mean and their difference, over the questions on which both have a score."""
    scale = SCALES[measure]
    scored = {(row.arm, row.id): score for row in rows if (score := getattr(row, measure)) is not None}
    paired = dict.fromkeys(row.id for row in rows if all((arm, row.id) in scored for arm in ARMS))
    scores = {arm: {id: [scored[arm, id] / scale] for id in paired} for arm in ARMS}
    figures = {
        **{arm: cluster_interval(scores[arm]) for arm in ARMS},
        "difference": paired_difference(scores["pipeline"], scores["single-pass"]),
    }
    return {
        name: each and asdict(each) | {key: getattr(each, key) * scale for key in ("mean", "low", "high")}
        for name, each in figures.items()
    }


def table(summary: dict[str, Any]) -> str:
    lines = [
        "| Measure | Pairs | Single pass | Pipeline | Difference (95% interval) | Verdict |",
        "|---|---|---|---|---|---|",
    ]
    for measure, scale in SCALES.items():
        figures, name = summary[measure], f"{measure.capitalize()}, of {scale}"
        if gap := figures["difference"]:
            means = " | ".join(f"{figures[arm]['mean']:.2f}" for arm in ARMS)
            interval = f"{gap['mean']:+.2f} ({gap['low']:+.2f} to {gap['high']:+.2f})"
            lines.append(f"| {name} | {gap['tasks']} | {means} | {interval} | {gap['verdict']} |")
        else:
            lines.append(f"| {name} | 0 | | | | not measured |")
    return "\n".join(lines)
