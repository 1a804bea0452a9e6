"""A page that calls the endpoints of an app in this process."""

import json

from kevui.ui import endpoints
from kevui.ui.viewer import Viewer
from tests.support.people import action

ADA, BO = Viewer("ada", "owner", is_trusted=True), Viewer("bo", "labeler")


class Page:
    def __init__(self, app, folder, viewer=ADA):
        self.site, self.viewer, self.data = endpoints.Site(app, folder, folder), viewer, None

    def reply(self, name, /, **request):
        return json.loads(endpoints.answer(self.site, self.viewer, name, json.dumps({"data": self.data} | request)))

    def __call__(self, name, /, **request):
        reply = self.reply(name, **request)
        assert "error" not in reply, reply
        return reply["value"]

    def cases(self):
        return self("list", sort="", split="")["cases"]

    def answer(self, row, key, kind="correction"):
        self("act", actions=[action(self.cases()[row], 0, key, kind)])

    def write(self, *more, **changes):
        """Change the first question, and add `more`. Returns the error, if there is one."""
        setup = self("table")
        questions = [its | changes for its in setup["questions"][:1]] + list(more)
        return self.reply("write_questions", version=setup["version"], questions=questions).get("error")
