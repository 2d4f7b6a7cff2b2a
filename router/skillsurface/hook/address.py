"""The private file through which the hook finds its resident process. As light to import as the client.

It holds a port, the client's secret and the resident's, and the process id. The newest resident writes
it, and a resident whose address is gone or replaced leaves.
"""

import _socket
import os
import sys
import zlib

FOLDER = "hook-residents-v1"
SECRET_LENGTH = 32

_PATHS = {"PYTHONPATH", *(f"SKILLSURFACE_{k}" for k in ("SKILLS", "SETTINGS", "EXAMPLES", "CACHE", "DATA"))}
_PREFIXES = ("SKILLSURFACE_", "PYTHONPATH", "HF_", "GEMINI_CLI_", "USERPROFILE")
_SUFFIXES = ("HOME", "APPDATA", "CONFIG_DIR")


def environment() -> dict[str, str]:
    """The variables that can change an answer. Paths are made absolute, as the resident runs elsewhere."""
    names = [name for name in os.environ if name.startswith(_PREFIXES) or name.endswith(_SUFFIXES)]
    return {name: _absolute(os.environ[name]) if name in _PATHS else os.environ[name] for name in names}


def path(environment: dict[str, str]) -> str:
    """Each installation, machine and environment has a resident of its own."""
    identity = ascii((sys.executable, __file__, _socket.gethostname(), sorted(environment.items())))
    return os.path.join(_folder(), f"{zlib.crc32(identity.encode()):08x}")


def read(path: str) -> tuple[int, bytes, bytes]:
    with open(path, "rb") as file:
        status = os.fstat(file.fileno())
        if sys.platform != "win32" and (status.st_uid != os.geteuid() or status.st_mode & 0o077):
            raise PermissionError(f"{path} is not private.")
        port, client_secret, resident_secret, _process = file.read(256).split()
    return int(port) & 0xFFFF, client_secret, resident_secret


def withdraw_all() -> None:
    """Every resident then leaves, within a second or so."""
    folder = _folder()
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        try:
            os.remove(os.path.join(folder, name))
        except FileNotFoundError:
            continue


def _folder() -> str:
    """Not the `cache` of the settings file, which would take too long to read."""
    home = os.environ.get("LOCALAPPDATA") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    cache = os.environ.get("SKILLSURFACE_CACHE") or os.path.join(home, "skillsurface")
    return os.path.join(os.path.abspath(os.path.expanduser(cache)), FOLDER)


def _absolute(paths: str) -> str:
    parts = filter(None, paths.split(os.pathsep))
    return os.pathsep.join(os.path.abspath(os.path.expanduser(part)) for part in parts)
