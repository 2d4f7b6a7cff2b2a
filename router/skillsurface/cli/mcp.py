"""`mcp`."""

import contextlib
from typing import Annotated

from typer import Option

from skillsurface.cli import options, serve
from skillsurface.cli.output import tell, tell_skipped
from skillsurface.errors import InputError, import_extra
from skillsurface.live import open_live

_HOST, _PORT = "127.0.0.1", 8000


def mcp(
    skills: options.Skills = None,
    demo: options.Demo = False,
    skills_of: options.SkillsOf = None,
    http: Annotated[bool, Option("--http", help="Serve Streamable HTTP at /mcp, not stdio.")] = False,
    host: serve.Host = _HOST,
    port: serve.Port = _PORT,
    token: serve.Token = None,
    allow_no_token: serve.AllowNoToken = False,
    allow_host: serve.AllowHost = None,
    store: options.Store = None,
    catalogue: options.Catalogue = None,
    examples: options.Examples = None,
    encoder: options.Encoder = None,
    for_model: options.ForModel = None,
) -> None:
    """Serve skills over MCP: tools to search, load and read them, and the skills extension."""
    if not http and ((host, port) != (_HOST, _PORT) or token or allow_no_token or allow_host):
        raise InputError("--host, --port, --token and the --allow flags are for HTTP. Add --http.")
    import_extra("mcp.extensions.skills.server", "mcp")
    from skillsurface.service import mcp_server, server
    from skillsurface.service.guards import Access
    from skillsurface.service.state import Service

    settings = options.folders_or_store(
        skills,
        demo,
        skills_of=skills_of,
        token=token,
        store=store,
        catalogue=catalogue,
        examples=examples,
        encoder=encoder,
    )
    access = Access.checked(host, settings.token, allow_no_token=allow_no_token, hosts=allow_host or ())
    with contextlib.closing(open_live(settings)) as live, contextlib.closing(Service(live)) as service:
        if not settings.store:
            tell_skipped(live.router.library)
        if not http:
            return mcp_server.run_stdio(service, for_model)
        with server.listen(host, port) as listener:
            tell(f"Listening on {server.url_of(listener)}{mcp_server.PATH}")
            app = mcp_server.create_http_app(service, access, for_model)
            return server.run(app, live, listener, lambda: tell("Ready."))
