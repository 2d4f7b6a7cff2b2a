"""`serve`."""

import contextlib
from typing import Annotated

from typer import Option

from skillsurface.cli import options
from skillsurface.cli.output import tell, tell_skipped
from skillsurface.live import Live, open_live

Host = Annotated[str, Option("--host", metavar="ADDRESS", help="Where to listen.")]
Port = Annotated[int, Option("--port", metavar="N", min=0, max=65535, help="0 takes any free port.")]
Token = Annotated[
    str | None,
    Option("--token", metavar="TEXT", help="The bearer token. SKILLSURFACE_TOKEN keeps it out of `ps`."),
]
AllowNoToken = Annotated[bool, Option("--allow-no-token", help="Listen beyond loopback without a token.")]
AllowHost = Annotated[
    list[str] | None,
    Option("--allow-host", metavar="NAME", help="A name by which clients or a proxy reach it. Repeat it."),
]


def serve(
    skills: options.Skills = None,
    demo: options.Demo = False,
    skills_of: options.SkillsOf = None,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    token: Token = None,
    allow_no_token: AllowNoToken = False,
    allow_host: AllowHost = None,
    log_decisions: Annotated[
        bool, Option("--log-decisions", help="Keep each task's text and its picks, for `decisions`.")
    ] = False,
    store: options.Store = None,
    catalogue: options.Catalogue = None,
    dense_search: Annotated[
        str | None,
        Option(metavar="WHERE", help="With --store: search vectors in replica (the default) or pgvector."),
    ] = None,
    mode: options.Mode = None,
    budget: options.Budget = None,
    counter: options.Counter = None,
    examples: options.Examples = None,
    encoder: options.Encoder = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
) -> None:
    """Serve the HTTP API and a page to try it on. Skills reload as they change."""
    from skillsurface.service import server
    from skillsurface.service.app import create_app
    from skillsurface.service.guards import Access
    from skillsurface.service.state import Service
    from skillsurface.tasks.decisions import DecisionLog

    source = {"store": store, "catalogue": catalogue, "dense_search": dense_search}
    routing = {"examples": examples, "encoder": encoder, "model": model, "base_url": base_url}
    rendering = {"mode": mode, "budget": budget, "counter": counter}
    settings = options.folders_or_store(
        skills, demo, skills_of=skills_of, token=token, **source, **routing, **rendering
    )
    access = Access.checked(host, settings.token, allow_no_token=allow_no_token, hosts=allow_host or ())
    decisions = DecisionLog.open(settings) if log_decisions else None
    with contextlib.ExitStack() as stack:
        live = open_live(settings)
        stack.callback(live.close)
        listener = stack.enter_context(server.listen(host, port))
        service = Service(live, decisions)
        stack.callback(service.close)
        tell(f"Listening on {server.url_of(listener)}")
        if decisions:
            tell(f"Logging decisions in {decisions.path}")
        server.run(create_app(service, access), live, listener, lambda: _tell_ready(live))


def _tell_ready(live: Live) -> None:
    library = live.router.library
    tell_skipped(library)
    tell(f"Ready, with {len(library.skills):,} skills.")
