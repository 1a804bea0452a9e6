"""Short names for models, for a screen's legends and buttons."""

import re
from collections.abc import Iterable


def short_name(name: str, others: Iterable[str] = ()) -> str:
    """The shortest form of a name that none of the others has."""
    taken = {form for other in others if other != name for form in _forms(other)}
    return next((form for form in _forms(name) if form not in taken), name)


def _forms(name: str) -> list[str]:
    """Shortest first: a server's host and then more of its address, or ever more of a path's end."""
    if address := re.fullmatch(r"https?://([^/#]*)([^#]*)(.*)", name):
        host, path, model = address.groups()
        return [host, host + model, host + path + model]
    steps = [step for step in re.split(r"[\\/]", name) if step]
    return ["/".join(steps[n:]) for n in reversed(range(len(steps)))]
