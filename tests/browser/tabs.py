"""The tabs of the profile that tests share. A tab that has shown the app before loads it with half the work."""

_LASTING = """add_init_script add_locator_handler emulate_media expose_binding expose_function on once route
    set_default_timeout set_extra_http_headers set_viewport_size""".split()  # noqa: SIM905
"""What these do to a page outlasts a navigation, so no other test gets that page."""
_FORGET = "addEventListener('pagehide', () => { localStorage.clear(); sessionStorage.clear(); })"


class Tabs:
    def __init__(self, profile):
        self.profile = profile
        self._keeper = profile.new_page()
        """It has no script. Once it is on loopback, it keeps that site's process, and so its compiled scripts."""
        self._devtools = profile.new_cdp_session(self._keeper)
        self._spare, self._spent, self._origins = [], set(), set()

    def blank_for(self, app):
        if self._keeper.url == "about:blank":
            self._keeper.goto(f"{app.url}kevui/css/base.css")
        self._origins.add(app.url.rstrip("/"))
        return self._spare.pop() if self._spare else self._new()

    def in_use(self):
        return [page for page in self.profile.pages if page not in (self._keeper, *self._spare)]

    def clear(self):
        """Leaves nothing of a test but cached scripts. The next would otherwise deliver this one's unsent actions."""
        for page in self.in_use():
            page.evaluate(_FORGET)
            if page in self._spent or self._spare:
                page.close()
            else:
                page.goto("about:blank")
                page.mouse.move(-1, -1)
                self._spare.append(page)
        for origin in self._origins:
            self._devtools.send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "local_storage"})
        self.profile.clear_cookies()
        self._spent, self._origins = set(), set()

    def _new(self):
        page = self.profile.new_page()

        def spending(method):
            return lambda *arguments, **options: self._spent.add(page) or method(*arguments, **options)

        for name in _LASTING:
            setattr(page, name, spending(getattr(page, name)))
        return page
