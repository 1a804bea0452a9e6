"""Opening files that a browser has sent."""

from pathlib import Path

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.ui.endpoints.base import Ask, endpoint


@endpoint("upload", "owner", writes=True)
def upload(ask: Ask) -> Json:
    files = [Path(path).resolve() for path in ask["paths"]]
    if not files or not all(file.is_relative_to(ask.site.uploads.resolve()) and file.is_file() for file in files):
        raise KevuiError("The upload did not arrive. Choose the files again.")
    try:
        return ask.desk.sandboxes.upload(ask.sandbox(), files) if ask.desk.sandboxes else ask.desk.upload(files)
    finally:
        for file in files:  # Gradio would serve them to anyone who knows their path.
            file.unlink(missing_ok=True)
