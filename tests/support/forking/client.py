"""Stands for a fork: lends it its streams, arguments and environment, passes on signals, and ends as it ends."""

import json
import os
import signal
import socket
import sys

address, *arguments = sys.argv[1:]
server = socket.socket(socket.AF_UNIX)
server.connect(address)
socket.send_fds(server, [b"\0"], [0, 1, 2])
server.sendall(json.dumps([arguments, dict(os.environ), os.path.realpath(".")]).encode() + b"\n")
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda number, _: server.send(bytes([number])))

status = int(server.recv(16))
if status < 0:
    if status != -signal.SIGKILL:
        signal.signal(-status, signal.SIG_DFL)
    signal.raise_signal(-status)
os._exit(status)
