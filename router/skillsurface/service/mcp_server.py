"""The MCP server: the three skill tools and the skills extension, on stdio or HTTP."""

import asyncio
import contextlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Any, TypeVar

from fastapi import FastAPI
from mcp import types
from mcp.extensions.skills.server import Skills
from mcp.server import Server, apply_extensions
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings
from mcp.shared.exceptions import MCPError
from starlette.routing import Route
from starlette.types import ASGIApp

from skillsurface.errors import InputError, SkillSurfaceError
from skillsurface.service.guards import Access, guarded
from skillsurface.service.health_routes import health_routes
from skillsurface.service.mcp_catalogue import Catalogue
from skillsurface.service.metrics import Measured
from skillsurface.service.state import Service
from skillsurface.tools import LOAD, SEARCH, SPECS, SkillTools, ToolOutput

PATH = "/mcp"

_INSTRUCTIONS = (
    f"Skills are instructions for particular tasks. Before you start a task, call {SEARCH.name} with the "
    f"user's request. If a skill fits, get it with {LOAD.name} and follow it."
)
_READ_ONLY = types.ToolAnnotations(read_only_hint=True, idempotent_hint=True, open_world_hint=False)
# Claude Code would otherwise hide the tool behind a search of its own.
_ALWAYS_LOAD = {"anthropic/alwaysLoad": True}

T = TypeVar("T")


class _Handlers:
    """Each works in a thread, on one version of the library."""

    def __init__(self, service: Service, for_model: str | None, until_ready: Callable[[], object]) -> None:
        self._service, self._for_model, self._until_ready = service, for_model, until_ready
        self._latest: Catalogue | None = None

    async def list_tools(self, _context: Any, _params: Any) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=s.name,
                description=s.description,
                input_schema=s.schema,
                annotations=_READ_ONLY,
                _meta=_ALWAYS_LOAD if s is SEARCH else None,
            )
            for s in SPECS
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(self, _context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        def call() -> ToolOutput:
            self._until_ready()
            tools = SkillTools(self._service.live.router, for_model=self._for_model)
            return tools.call(params.name, params.arguments or {})

        try:
            output = await self._service.computing.run(call)
        except SkillSurfaceError as error:
            output = ToolOutput(str(error), is_error=True)
        texts = [output.text, *(f"Note: {note}" for note in self._service.live.status.notes)]
        # File names may hold lone surrogates.
        content = [types.TextContent(text=text.encode("utf-8", "replace").decode()) for text in texts]
        return types.CallToolResult(content=[*content], is_error=output.is_error)

    def browsing(self, method: Callable[[Catalogue, Any], T], parameter: str) -> Callable[[Any, Any], Any]:
        """A handler that passes one of the request's parameters to a method of the catalogue."""

        async def handle(_context: Any, params: Any) -> T:
            value = getattr(params, parameter, None)
            try:
                return await self._service.waiting.run(lambda: method(self._catalogue(), value))
            except SkillSurfaceError as error:
                code = types.INVALID_PARAMS if isinstance(error, InputError) else types.INTERNAL_ERROR
                raise MCPError(code=code, message=str(error)) from error

        return handle

    def _catalogue(self) -> Catalogue:
        self._until_ready()
        router, latest = self._service.live.router, self._latest
        if latest is None or latest.router is not router:
            latest = self._latest = Catalogue(router, self._for_model)
        return latest


def create_server(
    service: Service, for_model: str | None = None, until_ready: Callable[[], object] = lambda: None
) -> Server[Any]:
    handlers = _Handlers(service, for_model, until_ready)
    server: Server[Any] = Server(
        "skillsurface",
        version=version("skillsurface"),
        instructions=_INSTRUCTIONS,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_resources=handlers.browsing(Catalogue.list_resources, "cursor"),
        on_read_resource=handlers.browsing(Catalogue.read_resource, "uri"),
    )
    skills = Skills(
        list_skills=handlers.browsing(Catalogue.list_skills, "cursor"),
        get_skill=handlers.browsing(Catalogue.get_skill, "uri"),
        read_directory=handlers.browsing(Catalogue.read_directory, "uri"),
    )
    apply_extensions(server, [skills])
    return server


def run_stdio(service: Service, for_model: str | None = None) -> None:
    """Until the client leaves. The handshake does not wait for the index, since hosts time that out."""

    async def converse(server: Server[Any]) -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    with ThreadPoolExecutor(1, "start") as starter, contextlib.closing(service.live):
        start = starter.submit(service.live.start)
        asyncio.run(converse(create_server(service, for_model, start.result)))
    start.result()


def create_http_app(service: Service, access: Access, for_model: str | None = None) -> ASGIApp:
    """It keeps no sessions, so any replica can answer any request, and no stream holds up a shutdown."""
    server = create_server(service, for_model)
    transport = server.streamable_http_app(
        streamable_http_path=PATH,
        stateless_http=True,
        json_response=True,
        # Our own guards check Host and Origin, as they do for `serve`.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    app = FastAPI(openapi_url=None, lifespan=lambda _: server.session_manager.run())
    app.router.routes.append(Route(PATH, transport, methods=["POST"]))
    app.include_router(health_routes(service))
    return Measured(guarded(app, access), service.metrics)
