"""A mount that lasts for a `with` block."""

import contextlib
import json
import logging
import os
import subprocess
import threading
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from halofs._command import HalofsError, executable, flags

_log = logging.getLogger("halofs")


@contextlib.contextmanager
def mount(
    source: str | os.PathLike[str], mountpoint: str | os.PathLike[str] | None = None, **options: object
) -> Iterator[Path]:
    """Mount `source`, on a temporary folder unless `mountpoint` is given, and yield the path.

    Options are the flags of `halofs mount`, such as `memory="2GiB"` or `vars=["U", "V"]`. The mount goes when the
    block or the process ends. Files and memory maps that are still open then stay readable until they are closed.
    The server's messages go to the logger "halofs".
    """
    paths = [os.path.expanduser(path) for path in (source, mountpoint) if path is not None]
    server = subprocess.Popen(
        [executable(), "serve", *flags(options), "--", *paths],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        start_new_session=True,  # Ctrl-C interrupts the caller's code, and leaves the mount to this block.
    )
    assert server.stdin and server.stdout
    last_message: deque[str] = deque(["halofs ended without a message"], maxlen=1)
    mounted = threading.Event()
    follower = threading.Thread(target=_follow, args=(server, mounted, last_message), daemon=True)
    follower.start()
    try:
        reply = server.stdout.readline()
        if not reply:
            follower.join()
            message = last_message[0].removeprefix("halofs: ")
            raise HalofsError(message.replace("halofs serve --help", "halofs run --help"))  # `serve` is not listed.
        mounted.set()
        yield Path(json.loads(reply))
    finally:
        # Closing the pipe would not do: forked workers hold it too.
        with server.stdin, contextlib.suppress(BrokenPipeError):
            server.stdin.write(b"\n")
        with server.stdout:
            server.stdout.readline()  # The server answers once it has unmounted.


def _follow(server: "subprocess.Popen[bytes]", mounted: threading.Event, last_message: deque[str]) -> None:
    """Log the server's messages until it ends, then reap it."""
    assert server.stderr
    with server.stderr:
        for line in server.stderr:
            last_message.append(line.decode(errors="replace").rstrip())
            _log.log(logging.WARNING if mounted.is_set() else logging.INFO, "%s", last_message[0])
    server.wait()
