"""What a browser can ask for. Each endpoint takes one JSON string and returns one.

Strings, because Gradio would take a dict that looks like its own file record for a file to serve.
"""

import json

from kevui.errors import KevuiError, first_line
from kevui.ui.endpoints import audit, labels, playground, review, settings, tokens
from kevui.ui.endpoints.base import ENDPOINTS, Ask, Later, Site
from kevui.ui.payloads import Viewer

__all__ = ["ENDPOINTS", "Site", "answer", "audit", "labels", "playground", "review", "settings", "tokens"]


def answer(site: Site, viewer: Viewer, name: str, request: str) -> str:
    try:
        return json.dumps({"value": ENDPOINTS[name](Ask(site, viewer, json.loads(request)))})
    except Later:
        return json.dumps({"value": None})
    except KevuiError as error:
        return json.dumps({"error": str(error)})
    except OSError as error:
        return json.dumps({"error": f"The server's disk failed: {first_line(error)}. Mend that, and try again."})
