"""Why a run did not finish, in words that name the remedy."""

import errno
import re

from kevui.errors import KevuiError, first_line
from kevui.models.checkpoints.token_model import is_out_of_memory
from kevui.storage.runs import Status

# safetensors and tokenizers raise errors of their own, which only quote the system's.
_NO_ROOM = re.compile(r"no space left|not enough space|quota exceeded|file too large|disk is full", re.IGNORECASE)


class Stop(BaseException):
    """Someone has asked for it. Like Ctrl+C, it is no error for a library to catch."""


def of(error: BaseException) -> tuple[Status, str]:
    if not isinstance(error, Exception):
        how = "Someone asked for that" if isinstance(error, Stop) else "It was interrupted, as by Ctrl+C"
        return "stopped", f"{how}, so it has no checkpoint."
    if getattr(error, "errno", None) == errno.ENOSPC or _NO_ROOM.search(str(error)):
        return "failed", "The disk is full. Free some room, as with `kevui runs --delete ID`, and train again."
    if is_out_of_memory(error):
        return "failed", "It ran out of memory. Close other programs, or use a smaller base or `--model probe`."
    if isinstance(error, KevuiError):
        return "failed", str(error)
    cause = f"{type(error).__name__}: {first_line(error)}"
    return "failed", f"The trainer met an error ({cause}). Check that the base's files are whole, and train again."
