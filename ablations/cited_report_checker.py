"""Score cited-report's checker on labelled claims, beside word overlap.

    python ablations/cited_report_checker.py CLAIMS_FOLDER [--split dev]

The folder holds dev.jsonl.gz and test.jsonl.gz, with rows of {"claim", "source_text", "label"}. Claims are
cut into clauses and checked as in a report: a claim is supported only if every clause is.
"""

import argparse
import gzip
import json
import re
import sys
import time
from pathlib import Path
from statistics import fmean

sys.path.insert(0, str(Path(__file__).parents[1] / "skills" / "cited-report" / "scripts"))

from cited_report.checkers import LOCAL, Checker, open_checker
from cited_report.clauses import clause_spans, sentence_spans, standalone
from cited_report.sources import Document
from cited_report.verify import Citable, Verifier

from skillsurface.evaluation.statistics import sign_test, wilson

Claim = dict[str, str]


def read_claims(path: Path) -> list[Claim]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def clause_verdicts(claim: Claim, checker: Checker) -> list[bool]:
    verifier = Verifier(checker, {"1": Citable(Document("source", "", claim["source_text"]), "[1]")})
    sentences = [claim["claim"][start:stop].strip() for start, stop in sentence_spans(claim["claim"])]
    return [
        verifier.check(standalone(sentence[start:stop], sentence), sentence, ["1"])[0] == "supported"
        for sentence in sentences
        for start, stop in clause_spans(sentence)
    ]


def overlap(claim: Claim) -> float:
    words, source = (set(re.findall(r"\w+", claim[key].lower())) for key in ("claim", "source_text"))
    return len(words & source) / len(words)


def overlap_threshold(dev: list[Claim]) -> float:
    scored = [(overlap(claim), claim["label"] == "supported") for claim in dev]
    return max(sorted(dict(scored)), key=lambda cut: sum((share >= cut) == truth for share, truth in scored))


def figures(verdicts: list[bool], truths: list[bool]) -> dict[str, object]:
    pairs = list(zip(verdicts, truths, strict=True))
    accuracy = fmean(verdict == truth for verdict, truth in pairs)
    return {
        "accuracy": round(accuracy, 4),
        "interval": [round(bound, 4) for bound in wilson(accuracy, len(pairs))],
        "false_alarms": round(fmean(not verdict for verdict, truth in pairs if truth), 4),
        "misses": round(fmean(verdict for verdict, truth in pairs if not truth), 4),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--checker", default=LOCAL)
    parser.add_argument("--checker-base-url")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results")
    args = parser.parse_args()

    claims = read_claims(args.folder / f"{args.split}.jsonl.gz")
    truths = [claim["label"] == "supported" for claim in claims]
    cut = overlap_threshold(read_claims(args.folder / "dev.jsonl.gz"))
    by_words = [overlap(claim) >= cut for claim in claims]

    checker = open_checker(args.checker, args.checker_base_url)
    wall, processor = time.perf_counter(), time.process_time()
    clauses = [clause_verdicts(claim, checker) for claim in claims]
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    by_checker, count = [all(each) for each in clauses], sum(map(len, clauses))

    disputed = [
        ours == truth
        for ours, theirs, truth in zip(by_checker, by_words, truths, strict=True)
        if ours != theirs
    ]
    wins, losses = disputed.count(True), disputed.count(False)
    results = {
        "split": args.split,
        "claims": len(claims),
        "clauses": count,
        "checker": {"name": checker.name, **figures(by_checker, truths)},
        "word_overlap": {"threshold": round(cut, 4), **figures(by_words, truths)},
        "paired": {"wins": wins, "losses": losses, "p_value": round(sign_test(wins, losses), 4)},
        "seconds_per_clause": {"wall": round(wall / count, 3), "cpu": round(processor / count, 3)},
    }
    text = json.dumps(results, indent=2)
    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / f"cited-report-checker-{args.split}.json").write_text(text + "\n", "utf-8")
    print(text)


if __name__ == "__main__":
    main()
