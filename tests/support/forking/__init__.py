"""A Python that starts at once, because it is a fork of a process that has imported Gradio, torch and transformers.

Those imports take ten seconds, which is most of the start of an app or of a worker. `python()` is used like
`sys.executable`. It runs `client.py`, which asks `server.py` for a fork. A fork's own `sys.executable` is
`python()`, so an app's workers are forks too.

Use `sys.executable` to test a start itself, a process's id, priority or memory, or a setting that is read on import.
"""

import atexit
import functools
import shlex
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

_HERE = Path(__file__).parent
_REAL_PYTHON = sys.executable


@functools.cache
def python():
    if sys.platform != "linux":  # Elsewhere a fork is missing, or unsafe after these imports.
        return _REAL_PYTHON
    folder = tempfile.TemporaryDirectory(prefix="kevui-forks-")
    address, script = Path(folder.name, "socket"), Path(folder.name, "python")
    client = shlex.join([_REAL_PYTHON, "-I", "-S", str(_HERE / "client.py"), str(address)])
    script.write_text(f'#!/bin/sh\nexec {client} "$@"\n')
    script.chmod(0o700)
    with socket.create_server(str(address), family=socket.AF_UNIX) as listener:
        server = subprocess.Popen(
            [_REAL_PYTHON, "-m", "tests.support.forking.server", str(listener.fileno()), script],
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            cwd=_HERE.parents[2],
        )
    atexit.register(folder.cleanup)
    atexit.register(server.communicate)
    return str(script)


def kevui():
    return [python(), "-m", "kevui"]
