"""The hook as an agent runs it: a process with an event on stdin, and the resident that it leaves behind."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

from skillsurface.hook import address
from skillsurface.hook.client import COMMAND

WINE = "Suggest a wine to go with this dish"
PATIENT = ("--timeout", "25")  # tests share their machine


def hook(*arguments, event=None, **options):
    """(the context that it adds, what it says on stderr). `event` is bytes, or fields besides the prompt."""
    data = event if isinstance(event, bytes) else json.dumps({"prompt": WINE, **(event or {})}, default=str)
    stdin = data if isinstance(data, bytes) else data.encode()
    command = [*COMMAND, *map(str, arguments), *(() if "--timeout" in arguments else PATIENT)]
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=60, check=True, **options)
    return context_of(done.stdout), done.stderr.decode()


def context_of(stdout):
    if not stdout:
        return ""
    [(key, output)] = json.loads(stdout).items()
    assert (key, list(output)) == ("hookSpecificOutput", ["hookEventName", "additionalContext"])
    return output["additionalContext"]


def address_files():
    return sorted(Path(os.environ["SKILLSURFACE_CACHE"], address.FOLDER).glob("[!.]*"))


def residents():
    """The process ids of those that serve the tests' cache."""
    return [int(file.read_bytes().split()[-1]) for file in address_files()]


def is_running(process):
    """One that has ended may linger unreaped in a container."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(process)], capture_output=True, check=False).stdout
    return state.strip()[:1] not in (b"", b"Z")


def end_residents():
    for process in residents():
        with contextlib.suppress(OSError):
            os.kill(process, signal.SIGTERM)
    address.withdraw_all()
