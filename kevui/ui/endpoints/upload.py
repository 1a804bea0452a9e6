"""Opening files that a browser has sent."""

import re
import tempfile
from pathlib import Path

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.storage.folders import data_folder
from kevui.ui.endpoints.base import Ask, endpoint


@endpoint("upload", "owner", writes=True)
def upload(ask: Ask) -> Json:
    files = [Path(path).resolve() for path in ask["paths"]]
    if not files or not all(file.is_relative_to(ask.site.uploads.resolve()) and file.is_file() for file in files):
        raise KevuiError("The upload did not arrive. Choose the files again.")
    try:
        return ask.app.sandboxes.upload(ask.sandbox(), files) if ask.app.sandboxes else ask.app.upload(files)
    except KevuiError as error:
        raise KevuiError(_without_folders(str(error))) from None
    finally:
        for file in files:  # Gradio would serve them to anyone who knows their path.
            file.unlink(missing_ok=True)


def _without_folders(message: str) -> str:
    """Whoever uploads a file knows it by its name, and has no business with where the server keeps it."""
    roots = {str(path) for root in (data_folder(), Path(tempfile.gettempdir())) for path in (root, root.resolve())}
    any_root = "|".join(map(re.escape, sorted(roots, key=len, reverse=True)))
    return re.sub(rf"(?:{any_root})[/\\](?:[^\s/\\]+[/\\])*", "", message)
