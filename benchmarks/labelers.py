"""50 signed-in labelers on loopback, each answering about once a second, while a split is being scored.

Each sends what a page does: its answer, a poll after each move, and the next cases when it runs low.
"""

import argparse
import asyncio
import json
import os
import random
import statistics
import tempfile
import time
import uuid
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx

import kevui
from benchmarks import cases, machine
from benchmarks.app import call, own_folders, running
from kevui.storage import accounts

LABELERS = 50
PASSWORD = "only for this benchmark"


class Line:
    """One connection. A full HTTP client for each labeler would take much of the two cores for itself."""

    def __init__(self, url: str, cookie: str, name: str) -> None:
        self._address, self._cookie, self._name = urlsplit(url), cookie, name
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self._used = 0.0

    async def call(self, endpoint: str, **request: object) -> Any:
        if self._streams is None or time.monotonic() - self._used > 4:  # The server closes idle ones.
            self._streams = await asyncio.open_connection(self._address.hostname, self._address.port)
        reader, writer = self._streams
        body = json.dumps({"data": [json.dumps(request | {"page": self._name})]})
        head = f"Host: {self._address.netloc}\r\nCookie: {self._cookie}\r\nContent-Type: application/json"
        writer.write(
            f"POST /gradio_api/run/{endpoint} HTTP/1.1\r\n{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        headers = (await reader.readuntil(b"\r\n\r\n")).lower()
        reply = await reader.readexactly(int(headers.partition(b"content-length:")[2].split()[0]))
        self._used = time.monotonic()
        return json.loads(json.loads(reply)["data"][0])["value"]


async def label(url: str, name: str, cookie: str, seconds: float, start: asyncio.Barrier) -> dict[str, float]:
    """Returns how long each answer waited for its acknowledgement, by its id."""
    chance, outbox, feed, waits = random.Random(name), Line(url, cookie, name), Line(url, cookie, name), {}
    listed = await feed.call("list", sort="queue")
    held, queue, revision = (
        {case["ref"]: case for case in listed["cases"]},
        listed["members"],
        listed["news"]["revision"],
    )
    await start.wait()
    end = time.monotonic() + seconds

    async def follow() -> None:
        nonlocal queue, revision
        await asyncio.sleep(0.08)
        reply = await feed.call("poll", refs=queue[:4], revision=revision, isQueue=True, holding=queue)
        queue, revision = reply["queue"], reply["news"]["revision"]
        if missing := [ref for ref in queue if ref not in held]:
            held.update((case["ref"], case) for case in await feed.call("cases", refs=missing))

    await asyncio.sleep(chance.random())
    while time.monotonic() < end:
        case = held[queue[0]]
        for question in case["questions"]:
            pause = asyncio.create_task(asyncio.sleep(chance.uniform(0.5, 1.5)))
            base = list(zip(question["keys"], question["base"], strict=True))
            about = {
                "ref": case["ref"],
                "question": question["id"],
                "fingerprint": question["fingerprint"],
                "base": base,
            }
            id, sent = uuid.uuid4().hex, time.perf_counter()
            action = about | {"id": id, "kind": "correction", "gold": [[chance.choice(question["keys"]), 1]]}
            await outbox.call("act", actions=[action], revision=revision)
            waits[id] = 1000 * (time.perf_counter() - sent)
            queue = queue[1:] if question is case["questions"][-1] else queue
            await asyncio.gather(pause, follow())
    return waits


async def run(url: str, cookies: dict[str, str], seconds: float) -> dict[str, dict[str, float]]:
    start = asyncio.Barrier(len(cookies))
    waits = await asyncio.gather(*(label(url, name, cookie, seconds, start) for name, cookie in cookies.items()))
    return dict(zip(cookies, waits, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="google/flan-t5-small")
    parser.add_argument("--seconds", type=float, default=30)
    options, names = parser.parse_args(), [f"labeler{n}" for n in range(LABELERS)]
    with tempfile.TemporaryDirectory() as folder, httpx.Client(trust_env=False) as owner:
        os.environ |= own_folders(folder)
        cases.write(Path(folder, "train.jsonl"), 5000, 100)
        hashed, file = accounts.hashed(PASSWORD), Path(folder, ".accounts")
        users = {name: accounts.Account("labeler", hashed) for name in names} | {
            "owner": accounts.Account("owner", hashed)
        }
        accounts.Accounts(users).write(file)
        with running(folder, "--model", options.model, "--accounts", str(file)) as (url, _):
            replies = {name: owner.post(f"{url}login", data={"username": name, "password": PASSWORD}) for name in users}
            cookies = {name: replies[name].headers["set-cookie"].partition(";")[0] for name in names}
            while call(owner, url, "poll", refs=[])["models"][0]["phase"] != "ready":
                time.sleep(0.5)
            call(owner, url, "score", slot=0, split="train")
            alone = asyncio.run(run(url, {names[0]: cookies[names[0]]}, options.seconds / 3))
            together = asyncio.run(run(url, cookies, options.seconds))
            scoring = call(owner, url, "poll", refs=[])["models"][0]["scoring"]
        lines = (json.loads(line) for file in Path(folder, ".kevui", "journal").glob("*.jsonl") for line in file.open())
        kept = Counter((line["author"], line["id"]) for line in lines)
        acknowledged = Counter((name, id) for waits in (alone, together) for name, its in waits.items() for id in its)
        assert kept == acknowledged and len(kevui.open(folder).history()) == len(kept), "the journal differs"
        assert scoring["state"] == "running" and scoring["done"], "the split was not being scored"
    print(f"{machine.describe()}; scoring with {options.model}; the target is a 95th percentile under 150 ms")
    floor = statistics.median(wait for its in alone.values() for wait in its.values())
    for waits in (alone, together):
        times = [wait for its in waits.values() for wait in its.values()]
        median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        print(
            f"{len(waits):2} at once, {len(times):5} answers:",
            f"median {median:.0f} ms, 95th percentile {slow:.0f} ms ({slow / floor:.1f} x)",
        )
    print(f"All {len(kept):,} acknowledged answers are in the journal, once, under the right name.")


if __name__ == "__main__":
    main()
