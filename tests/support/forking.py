"""Starts the app as a fork of a process that has imported Gradio already, which is four fifths of a start."""

import multiprocessing
import os
import sys

IS_POSSIBLE = sys.platform == "linux"


def _libraries_settings():
    """Libraries read these as they are imported, so a fork cannot be given others."""
    return {name: value for name, value in os.environ.items() if name.startswith(("HF_", "GRADIO_", "SPACE", "OAUTH"))}


class Fork:
    """As much of a `subprocess.Popen` as the tests use."""

    _settings = None

    @classmethod
    def suits(cls):
        cls._settings = cls._settings or _libraries_settings()
        return IS_POSSIBLE and cls._settings == _libraries_settings()

    def __init__(self, arguments, environment):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["kevui.cli", "kevui.ui.server"])
        reader, writer = context.Pipe(duplex=False)
        process = context.Process(target=_run, args=(arguments, environment, writer), daemon=True)
        process.start()
        with reader, writer:
            self.stdout = os.fdopen(os.dup(reader.fileno()))
        self.kill, self.terminate, self.wait = process.kill, process.terminate, process.join


def _run(arguments, environment, stdout):
    from kevui.cli import main

    os.environ.clear()
    os.environ.update(environment)
    os.dup2(stdout.fileno(), 1)
    main(arguments)
