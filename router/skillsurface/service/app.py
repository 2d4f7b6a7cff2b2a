"""The HTTP API: its routes, its guards, and how each failure becomes the one error shape."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp

from skillsurface.errors import SkillSurfaceError
from skillsurface.service.feedback_routes import feedback_routes
from skillsurface.service.guards import Access, guarded
from skillsurface.service.health_routes import health_routes
from skillsurface.service.hook_route import hook_routes
from skillsurface.service.library_routes import library_routes
from skillsurface.service.metrics import Measured
from skillsurface.service.page import page_response
from skillsurface.service.responses import error_response, status_of
from skillsurface.service.state import Service
from skillsurface.service.task_routes import task_routes

_MAX_FAULTS_NAMED = 5
_NOT_JSON = "The body must be a JSON object in UTF-8, sent with `Content-Type: application/json`."


def create_app(service: Service, access: Access) -> ASGIApp:
    api = FastAPI(
        title="skillsurface",
        version=version("skillsurface"),
        summary="Decide, for each task, which skills a model sees in full, as one line, or not at all.",
        docs_url=None,  # both viewers load from a CDN
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    api.include_router(task_routes(service))
    api.include_router(feedback_routes(service))
    api.include_router(hook_routes(service))
    api.include_router(library_routes(service))
    api.include_router(health_routes(service))
    api.add_route("/", _page, include_in_schema=False)
    api.exception_handler(SkillSurfaceError)(_refused)
    api.exception_handler(RequestValidationError)(_invalid)
    api.exception_handler(HTTPException)(_unrouted)
    api.exception_handler(Exception)(_crashed)
    if access.token:
        _declare_token(api.openapi())
    return Measured(guarded(api, access, page_response), service.metrics)


def _declare_token(document: dict[str, Any]) -> None:
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}]


async def _page(_: Request) -> Response:
    return page_response()


async def _refused(request: Request, error: SkillSurfaceError) -> Response:
    return error_response(status_of(error, request.method), str(error))


async def _invalid(_: Request, error: RequestValidationError) -> Response:
    return error_response(422, " ".join(map(_fault, error.errors()[:_MAX_FAULTS_NAMED])))


def _fault(fault: dict[str, Any]) -> str:
    """Names the field, and never repeats its value, which may be huge."""
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']} at character {fault['loc'][-1]}."
    field = ".".join(str(step)[:60] for step in fault["loc"][1:])
    if not field:
        return _NOT_JSON
    unknown = fault["type"] == "extra_forbidden"
    return f"{field}: {'No such field; see /openapi.json' if unknown else fault['msg']}."


async def _unrouted(request: Request, error: HTTPException) -> Response:
    if error.status_code == 404:
        return error_response(404, "No such route. /openapi.json lists them.")
    if error.status_code == 405:
        return error_response(405, f"This route does not take {request.method}.", error.headers)
    return error_response(422, _NOT_JSON)  # FastAPI could not decode the body


async def _crashed(_request: Request, _error: Exception) -> Response:
    return error_response(500, "This is a fault in skillsurface. The server's log has the details.")
