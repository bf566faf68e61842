"""Start small local jobs from one process that has imported everything, as importing takes longer than their work.

Snakemake still runs each job's command. That hands its job over and waits, and the job ends if the command does.
"""

import contextlib
import importlib
import json
import os
import signal
import socket
import socketserver
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from emshower.plan.journal import STATE

SMALL = 1e9  # bytes that a job reads. A larger one gains under a tenth, and Snakemake's benchmark should see its memory
# Between them, these import nearly every kernel.
PRELOADED = ("tiles", "physics.alignment.efficiency", "physics.alignment.measuring", "physics.showers.finding")

_offered = contextlib.ExitStack()
withdraw = _offered.close


def _address(folder: Path, snakemake: int) -> Path:
    """Only that process's own children look here, so a cluster's jobs never do."""
    return folder / STATE / f"starter-{snakemake}"


def offer(folder: Path, runner: Path) -> None:
    """From now on, serve the jobs that this process starts. Not every file system can hold the socket."""
    for old in (folder / STATE).glob("starter-*"):
        old.unlink()
    address = _address(folder, os.getpid())
    with socket.socket(socket.AF_UNIX) as listener, contextlib.suppress(OSError):
        listener.bind(os.fspath(address))
        _offered.callback(address.unlink, missing_ok=True)
        address.chmod(0o600)  # before anyone can connect
        listener.listen(socket.SOMAXCONN)
        silent = subprocess.DEVNULL
        server = subprocess.Popen([sys.executable, "-P", runner], stdin=listener.fileno(), stdout=silent, stderr=silent)
        _offered.enter_context(server)
        _offered.callback(server.kill)


def hand_over(folder: Path, size: int, request: Any) -> int | None:
    """The exit status of a job that reads `size` bytes; None if it must run where it is."""
    if size > SMALL or "EMSHOWER_PYTHON" in os.environ:  # a conda environment has its own packages
        return None
    with socket.socket(socket.AF_UNIX) as line:
        if line.connect_ex(os.fspath(_address(folder, os.getppid()))):
            return None
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the job gets Ctrl-C too, and says so
        own = {key: value for key, value in os.environ.items() if key.endswith(("_THREADS", "TMPDIR"))}
        with contextlib.suppress(ConnectionError):
            line.sendall(json.dumps([own, request]).encode() + b"\n")
            return int(line.recv(1) or 1)
    return 1


def serve(run: Callable[[Any], int]) -> None:
    """Fork for each request on the socket that is standard input, and `run` it. This ends with its parent."""
    parent = os.getppid()

    class Job(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            self.server.socket.close()  # type: ignore[attr-defined]
            environment, request = json.loads(self.rfile.readline())
            os.environ.update(environment)
            threading.Thread(target=lambda: (self.rfile.read(), os._exit(1)), daemon=True).start()
            self.wfile.write(b"%d" % run(request))
            os._exit(0)

    class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
        max_children = sys.maxsize  # Snakemake limits them

        def service_actions(self) -> None:
            super().service_actions()
            if os.getppid() != parent:
                sys.exit()

    server = Server("", Job, bind_and_activate=False)
    server.socket = socket.socket(fileno=os.dup(sys.stdin.fileno()))
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    try:
        with contextlib.suppress(Exception):  # a job meets it again, and has a log to say it in
            _import_kernels()
        server.serve_forever(poll_interval=0.1)
    finally:
        Path(server.socket.getsockname()).unlink(missing_ok=True)


def _import_kernels() -> None:
    for name in PRELOADED:
        importlib.import_module(f"emshower.{name}")
    importlib.import_module("emshower.physics.compute.kernels").set_up()
