"""Answer a question from documents, with citations that the program issues and checks."""

import argparse
import contextlib
import json
import logging
import os
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from cited_report.checkers import LOCAL, ChatChecker, Checker, open_checker
from cited_report.evaluate import Panel, evaluate, table
from cited_report.pipeline import answer, clean_question
from cited_report.research import DEFAULT_MAX_SOURCES
from cited_report.sources import REPORT_FILES, gather, holds_a_report
from cited_report.standalone import verify_file
from cited_report.writer import Capped

from cited_report import render
from skillsurface import models
from skillsurface.errors import InputError, SettingsError, SkillSurfaceError, import_extra
from skillsurface.settings import load_settings
from skillsurface.tasks import read_tasks

log = logging.getLogger("cited_report")


def write_command(args: argparse.Namespace) -> int:
    question = clean_question(args.question)
    if args.max_sources < 1:
        raise InputError("--max-sources must be 1 or more.")
    taken = [name for name in REPORT_FILES if os.path.exists(args.out / name)]
    if taken and not holds_a_report(args.out):
        raise InputError(f"{args.out / taken[0]} is not from this skill. Choose another --out, or move it.")
    model = _writer(args)
    corpus, checker = gather(args.sources), _checker(args, writer=model.name)
    _make_folder(args.out)
    report = answer(question, corpus, model, checker, args.max_sources)
    render.save(report, args.out)
    log.info("%s", report.verification.summary)
    _show(f"{args.out / 'report.html'}\n{args.out / 'report.md'}\n")
    return 0 if report.verification.passed else 1


def verify_command(args: argparse.Namespace) -> int:
    if args.out and os.path.isdir(args.out):
        raise InputError(f"--out {args.out} is a folder. Name a file, such as checked.md.")
    for folder in args.sources:
        if not os.path.isdir(folder):
            raise InputError(f"--sources {folder} is not a folder.")
    if args.out:
        _make_folder(args.out.parent)
    checked = verify_file(args.report, lambda: _checker(args), args.sources)
    if args.out:
        render.write(args.out, checked.markdown)
    if args.json:
        skipped = [asdict(each) for each in checked.skipped]
        details = {"verification": render.verification_json(checked.verification), "skipped": skipped}
        print(json.dumps({"version": render.JSON_VERSION, "markdown": checked.markdown, **details}, indent=2))
    elif not args.out:
        _show(checked.markdown)
    log.info("%s", checked.verification.summary)
    return 0 if checked.verification.passed else 1


def evaluate_command(args: argparse.Namespace) -> int:
    questions = read_tasks(args.questions, labelled=False)
    if not questions or len({question.id for question in questions}) < len(questions):
        raise InputError(f"{args.questions} needs at least one question, and a different id for each.")
    writer = _writer(args)
    with _setting_up("--judge"):
        judge = models.connect(args.judge, args.judge_base_url)
    if judge.name in (writer.name, args.checker):
        log.warning("%s is judging its own work, which flatters it.", judge.name)
    corpus = gather(args.sources)
    panel = Panel(writer, _checker(args, writer=writer.name), judge, ChatChecker(judge))
    _make_folder(args.out)
    summary = evaluate(questions, corpus, panel, args.out)
    print(table(summary))
    return 1 if summary["errors"] else 0


def _writer(args: argparse.Namespace) -> models.ChatModel:
    settings = load_settings(project=None, model=args.model, base_url=args.base_url)
    if not settings.model:
        raise SettingsError("Name the writer: --model anthropic:NAME or --model openai:NAME.")
    if args.max_tokens < 1:
        raise InputError("--max-tokens must be 1 or more.")
    return Capped(models.connect(settings.model, settings.base_url), args.max_tokens)


def _checker(args: argparse.Namespace, writer: str | None = None) -> Checker:
    if writer and args.checker.casefold() == writer.casefold():
        raise SettingsError(
            f"{writer} cannot check its own report. Give --checker another model, or 'local'."
        )
    with _setting_up("--checker"):
        return open_checker(args.checker, args.checker_base_url)


@contextlib.contextmanager
def _setting_up(flag: str) -> Iterator[None]:
    """The model clients' errors speak of the writer's flags."""
    try:
        yield
    except SkillSurfaceError as error:
        raise SettingsError(f"{flag}: {error}".replace("--base-url", f"{flag}-base-url")) from error


def _show(text: str) -> None:
    """As UTF-8, since a pipe on Windows may have no spelling for Chinese."""
    sys.stdout.buffer.write(text.encode("utf-8", "replace"))


def _make_folder(folder: Path) -> None:
    """Before any model is paid."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"--out {folder} cannot be used as a folder ({error.strerror}).") from error


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(description=__doc__)
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    write = commands.add_parser("write", help="answer a question from sources")
    write.set_defaults(run=write_command)
    write.add_argument("question")
    write.add_argument(
        "--max-sources",
        type=int,
        default=DEFAULT_MAX_SOURCES,
        metavar="N",
        help="read the best N (%(default)s)",
    )

    verify = commands.add_parser("verify", help="check the citations of any Markdown report")
    verify.set_defaults(run=verify_command)
    verify.add_argument("report", type=Path)
    verify.add_argument(
        "--out", type=Path, metavar="FILE", help="for the corrected report; else it is printed"
    )
    verify.add_argument("--json", action="store_true", help="print each finding as JSON")
    verify.add_argument(
        "--sources", type=Path, action="append", default=[], metavar="DIR", help="a folder of cited files"
    )

    compare = commands.add_parser("evaluate", help="compare a single pass with the pipeline")
    compare.set_defaults(run=evaluate_command)
    compare.add_argument("questions", type=Path, help='{"id", "prompt"} rows, in JSON Lines, YAML or CSV')
    compare.add_argument("--judge", required=True, help="the chat model that scores both sides")
    compare.add_argument("--judge-base-url", metavar="URL", help="the judge's server")

    for command in (write, compare):
        command.add_argument("sources", nargs="+", metavar="SOURCE", help="a file, folder or URL")
        command.add_argument("--out", type=Path, required=True, metavar="DIR", help="where the results go")
        command.add_argument("--model", help="the writer: anthropic:NAME or openai:NAME")
        command.add_argument("--base-url", metavar="URL", help="the writer's server")
        command.add_argument(
            "--max-tokens",
            type=int,
            default=models.DEFAULT_MAX_TOKENS,
            metavar="N",
            help="for each of its replies",
        )
    for command in (write, verify, compare):
        command.add_argument(
            "--checker",
            default=LOCAL,
            help="'local' (the default), local:MODEL, anthropic:NAME or openai:NAME",
        )
        command.add_argument("--checker-base-url", metavar="URL", help="a chat checker's server")
    return top


def main(arguments: list[str] | None = None) -> int:
    args = parser().parse_args(arguments)
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    try:
        import_extra("markdown_it", "report")
        return int(args.run(args))
    except SkillSurfaceError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
