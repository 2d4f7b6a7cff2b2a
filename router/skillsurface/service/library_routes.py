"""Routes that read the library."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query
from starlette.responses import Response

from skillsurface.errors import NotFoundError
from skillsurface.library import Diagnostic, Skill
from skillsurface.library.skill import Level
from skillsurface.router import Router
from skillsurface.service import answers
from skillsurface.service.requests import MAX_ID_CHARACTERS
from skillsurface.service.responses import json_response
from skillsurface.service.state import Service
from skillsurface.tasks.decisions import summarise
from skillsurface.tasks.marks import Mark

DEFAULT_PAGE = 100
MAX_PAGE = 1000

Offset = Annotated[int, Query(ge=0, description="How many to skip: the last page's `next_offset`.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
Id = Annotated[
    str, Path(max_length=MAX_ID_CHARACTERS, description="An id or its qualified form, URL-encoded.")
]
FilePath = Annotated[str, Path(max_length=MAX_ID_CHARACTERS, description="Such as `scripts/run.py`.")]

_FILES = "/files/"
_TEXT, _BYTES = "text/plain", "application/octet-stream"
_FILE_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"content": {_TEXT: {"schema": {"type": "string"}}, _BYTES: {}}},
    **answers.errors(404, 413),
}


def library_routes(service: Service) -> APIRouter:
    routes = APIRouter(tags=["Library"], responses=answers.GET_ERRORS)

    @routes.get("/v1/skills", response_model=answers.Skills)
    async def list_skills(
        offset: Offset = 0,
        limit: Limit = DEFAULT_PAGE,
        q: Annotated[str, Query(max_length=200, description="Only ids that hold this, in any case.")] = "",
    ) -> Response:
        """A page of skills. If `library_version` changes between pages, start again."""

        def page(router: Router) -> dict[str, Any]:
            part = q.casefold()
            found = [skill for skill in router.library.skills if part in skill.id.casefold()]
            return page_of("skills", found, offset, limit)

        return await service.answer(page)

    @routes.get("/v1/skills/{id:path}/files/{path:path}", response_class=Response, responses=_FILE_RESPONSES)
    async def read_file(id: Id, path: FilePath) -> Response:
        """A file from inside a skill's folder. Dotfiles, and links that lead out of it, are not found."""
        return await service.waiting.run(lambda: _file(service, id + _FILES + path))

    @routes.get("/v1/skills/{id:path}", response_model=answers.SkillText, responses=answers.errors(404))
    async def read_skill(id: Id) -> Response:
        """A skill, with its text."""
        return await service.answer(lambda router: _skill(router, id), service.waiting)

    @routes.get("/v1/diagnostics", response_model=answers.Diagnostics)
    async def list_diagnostics(
        offset: Offset = 0, limit: Limit = DEFAULT_PAGE, level: Level | None = None
    ) -> Response:
        """What is wrong with the skills' files, errors first."""

        def page(router: Router) -> dict[str, Any]:
            levels = [level] if level else ["error", "warning", "info"]
            found = [d for wanted in levels for d in router.library.diagnostics if d.level == wanted]
            return page_of("diagnostics", found, offset, limit)

        return await service.answer(page)

    @routes.get("/v1/decisions", response_model=answers.Decisions, responses=answers.errors(404))
    async def summarise_decisions() -> Response:
        """Which skills fire, and which never do. Needs `serve --log-decisions`."""
        if not (log := service.decisions):
            raise NotFoundError("Decisions are not logged. Start the server with --log-decisions.")
        return await service.answer(
            lambda router: summarise(log.history(router.library), router.library).to_json(), service.waiting
        )

    return routes


def page_of(key: str, items: Sequence[Skill | Diagnostic | Mark], offset: int, limit: int) -> dict[str, Any]:
    end = offset + limit
    return {
        key: [item.to_json() for item in items[offset:end]],
        "total": len(items),
        "next_offset": end if end < len(items) else None,
    }


def _skill(router: Router, reference: str) -> dict[str, Any]:
    return router.library.get(reference).to_json() | {"text": router.show(reference)}


def _file(service: Service, address: str) -> Response:
    """An id and a file's path may both hold `/files/`, so only the library can tell where one ends."""
    router = service.live.router
    library = router.library
    if library.candidates(address):
        return json_response(service.stamped(_skill(router, address), router))
    cuts = [found.start() for found in re.finditer(f"(?={_FILES})", address)]
    cut = next((cut for cut in reversed(cuts) if library.candidates(address[:cut])), cuts[0])
    data = library.read_file(library.get(address[:cut]), address[cut + len(_FILES) :])
    # Never its own type: a skill's HTML or SVG must not run as this server's page.
    media_type = _TEXT if _is_text(data) else _BYTES
    return Response(data, media_type=media_type, headers={"Content-Security-Policy": "sandbox"})


def _is_text(data: bytes) -> bool:
    try:
        return "\0" not in data.decode()
    except UnicodeDecodeError:
        return False
