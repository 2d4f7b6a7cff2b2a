"""Routes for whatever runs the server. They answer even when every thread is busy."""

from typing import Protocol, runtime_checkable

from fastapi import APIRouter, Request
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.responses import PlainTextResponse, Response

from skillsurface.service import answers
from skillsurface.service.guards import TRUSTED
from skillsurface.service.responses import error_response, json_response
from skillsurface.service.state import Service

_NO_TOKEN: dict[str, list[object]] = {"security": []}
_BY_WORDS = "The vectors are out of reach, so tasks are routed by words alone."


@runtime_checkable
class _RemoteVectors(Protocol):
    @property
    def out_of_reach(self) -> bool: ...


def health_routes(service: Service) -> APIRouter:
    routes = APIRouter(tags=["Operations"], responses=answers.errors(403))

    @routes.head("/healthz", include_in_schema=False)
    @routes.get("/healthz", response_model=answers.Health, openapi_extra=_NO_TOKEN)
    async def health() -> Response:
        """The process is alive."""
        return json_response({"status": "ok"})

    @routes.head("/readyz", include_in_schema=False)
    @routes.get(
        "/readyz", response_model=answers.Readiness, responses=answers.errors(503), openapi_extra=_NO_TOKEN
    )
    async def readiness(request: Request) -> Response:
        """It can answer promptly, if perhaps from the last good library."""
        status = service.live.status
        notes = status.notes if request.scope[TRUSTED] else ()  # they may name paths and hosts
        if not status.ready:
            return error_response(503, " ".join(("The library is not ready yet.", *notes)))
        router = service.live.router
        index = router.retriever.index
        by_words = isinstance(index.vectors, _RemoteVectors) and index.vectors.out_of_reach
        return json_response(
            {
                "status": "degraded" if status.notes or by_words else "ready",
                "library_version": router.library.version,
                "skills": len(router.library.skills),
                "retrieval": "lexical" if by_words else index.retrieval,
                "notes": [*notes, _BY_WORDS] if by_words and request.scope[TRUSTED] else notes,
            }
        )

    @routes.get("/metrics", response_class=PlainTextResponse, responses=answers.errors(401))
    async def metrics() -> Response:
        """In Prometheus's text format."""
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return routes
