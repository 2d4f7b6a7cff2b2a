"""A `skillsurface serve` process on loopback, for the benchmarks."""

import contextlib
import itertools
import json
import os
import re
import subprocess
import sys
import threading
import time
import urllib.request
from typing import Any

import psutil

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Server:
    """Ready once it is made. Keywords are settings, which it gets as environment variables."""

    def __init__(self, *flags: str, **settings: object) -> None:
        command = [sys.executable, "-m", "skillsurface", "serve", "--port", "0", *flags]
        variables = os.environ | {
            f"SKILLSURFACE_{key.upper()}": str(value) for key, value in settings.items()
        }
        started = time.perf_counter()
        self.process = psutil.Popen(command, stderr=subprocess.PIPE, encoding="utf-8", env=variables)
        self.log = list(itertools.takewhile(lambda line: not line.startswith("Ready"), self.process.stderr))
        self.ready_seconds = time.perf_counter() - started
        said = "".join(self.log)
        if self.process.poll() is not None or not (port := re.search(r"127\.0\.0\.1:(\d+)", said)):
            self.close()
            raise SystemExit(said)
        self.port = int(port[1])
        threading.Thread(target=self.log.extend, args=(self.process.stderr,), daemon=True).start()

    def ask(self, path: str, **body: object) -> dict[str, Any]:
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.port}{path}", data, {"Content-Type": "application/json"}
        )
        with _DIRECT.open(request, timeout=120) as response:
            return dict(json.load(response))

    def close(self) -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            self.process.kill()
        self.process.wait()
