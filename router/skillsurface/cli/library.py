"""`list`, `show` and `index`."""

from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument

from skillsurface.cli import options
from skillsurface.cli.hooked import open_beside_hook
from skillsurface.cli.output import print_json, print_table, print_text, progress, tell, tell_skipped
from skillsurface.errors import StoreError
from skillsurface.library import Skill
from skillsurface.router import Router
from skillsurface.settings import Settings, load_settings
from skillsurface.wording import RETRIEVAL_NOTES, counted

if TYPE_CHECKING:
    from skillsurface.retrieval.index import Index

_MAX_DIAGNOSTICS = 30
_WORST_FIRST = ("error", "warning", "info")


def list_skills(
    skills: options.Skills = None,
    demo: options.Demo = False,
    skills_of: options.SkillsOf = None,
    as_json: options.Json = False,
) -> None:
    """List the skills, and whatever is wrong with their files."""
    library = open_beside_hook(load_settings(skills=skills, demo=demo, skills_of=skills_of))
    if as_json:
        print_json(
            {
                "skills": [skill.to_json() for skill in library.skills],
                "diagnostics": [diagnostic.to_json() for diagnostic in library.diagnostics],
                "library_version": library.version,
            }
        )
        return
    if library.skills:
        rows = ((skill.id, skill.kind, _standing(skill), skill.description) for skill in library.skills)
        print_table(("Skill", "Kind", "Autoload", "Description"), rows, clip_last=True)
    else:
        tell("warning: No skill loaded. Each needs a folder with a SKILL.md; check --skills.")
    diagnostics = sorted(library.diagnostics, key=lambda found: _WORST_FIRST.index(found.level))
    tell(*(f"{found.level}: {found.location}: {found.message}" for found in diagnostics[:_MAX_DIAGNOSTICS]))
    if len(diagnostics) > _MAX_DIAGNOSTICS:
        tell(f"And {len(diagnostics) - _MAX_DIAGNOSTICS:,} more; --json has them all.")


def show(
    skill: Annotated[str, Argument(metavar="ID", help="A skill's id, as `list` prints it.")],
    skills: options.Skills = None,
    demo: options.Demo = False,
    skills_of: options.SkillsOf = None,
) -> None:
    """Print the text that /skills:ID injects."""
    settings = load_settings(skills=skills, demo=demo, skills_of=skills_of)
    library = open_beside_hook(settings)
    tell_skipped(library)
    print_text(Router(library, settings, examples=()).show(skill))


def index(
    skills: options.Skills = None,
    demo: options.Demo = False,
    skills_of: options.SkillsOf = None,
    encoder: options.Encoder = None,
    as_json: options.Json = False,
) -> None:
    """Build or refresh the whole index. If it is stopped, the next run carries on."""
    from skillsurface.retrieval.index.encoders import retry_download

    settings = load_settings(skills=skills, demo=demo, skills_of=skills_of, encoder=encoder)
    library = open_beside_hook(settings)
    tell_skipped(library)
    retry_download(settings.cache)
    with progress("Reading skills") as report:
        retriever = Router(library, settings, examples=(), progress=report).retriever
    _require_saved(retriever.index, settings, "words")  # before the slow part
    with progress("Embedding skills") as report:
        retriever.complete(report)
    if retriever.index.vectors:
        _require_saved(retriever.index, settings, "vectors")
    count, retrieval = sum(skill.routable for skill in library.skills), retriever.index.retrieval
    if as_json:
        print_json({"skills": count, "library_version": library.version, "retrieval": retrieval})
    else:
        print(f"Indexed {counted(count, 'skill')}{RETRIEVAL_NOTES[retrieval]}.")


def _require_saved(index: "Index", settings: Settings, part: Literal["words", "vectors"]) -> None:
    """An index that cannot be written stays in memory, which serves every command but this one."""
    from skillsurface.retrieval.index import IndexCache

    on_disk = getattr(IndexCache.at(settings.library_cache, index.encoder), part).all()
    if unsaved := set(index.corpus.numbers).difference(*(segment.digests for segment in on_disk)):
        raise StoreError(
            f"The {part} of {len(unsaved):,} skills were not saved in {settings.library_cache}. "
            "Free some space, or set SKILLSURFACE_CACHE to a folder that can be written, and run it again."
        )


def _standing(skill: Skill) -> str:
    special = {"hidden": skill.hidden, "pinned": skill.pinned, "manual only": skill.manual_only}
    return next((word for word, applies in special.items() if applies), "yes" if skill.autoload else "no")
