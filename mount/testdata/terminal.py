"""Types at a command on a terminal of its own: terminal.py LAUNCHER..."""

import os
import pty
import signal
import sys

COMMAND = """
    trap 'echo interrupted; read -r last; exit "$last"' INT
    echo ready; read -r line </dev/tty; echo "got $line"
    while :; do sleep 0.05; done
"""

signal.alarm(50)
pid, terminal = pty.fork()
if pid == 0:
    os.execvp(sys.argv[1], [*sys.argv[1:], "sh", "-c", COMMAND])

seen = b""
for awaited, typed in (b"ready", b"hello\n"), (b"got hello", b"\x03"), (b"interrupted", b"9\n"):
    while awaited not in seen:
        seen += os.read(terminal, 1024)
    os.write(terminal, typed)
status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
assert status == 9, (status, seen)
