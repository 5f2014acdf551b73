#!/usr/bin/env python3
"""Prints a session's questions as they are asked, and resumes after a lost connection.

Usage: watch.py URL CODE    (needs `pip install websockets`)
"""

import argparse
import asyncio
import json
import sys
import urllib.error
import urllib.request
from contextlib import suppress
from typing import Any

from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed


def join(url: str, code: str) -> str:
    body = json.dumps({"code": code}).encode()
    request = urllib.request.Request(f"{url}/v1/join", body, {"Content-Type": "application/json"})
    try:
        with urllib.request.urlopen(request, timeout=10) as answer:
            return str(json.load(answer)["token"])
    except urllib.error.HTTPError as refusal:
        sys.exit(json.load(refusal)["detail"])


def questions_in(frame: dict[str, Any]) -> list[dict[str, Any]]:
    if frame["type"] == "snapshot":
        return list(frame["state"]["questions"])
    return [event["question"] for event in frame.get("events", []) if event["type"] == "question"]


async def watch(url: str, token: str) -> None:
    subscribe = {"type": "subscribe", "token": token}
    # A question comes again when it changes, and in any later snapshot.
    printed: set[str] = set()
    # Each turn is a new connection. A snapshot can be larger than the library's default limit.
    async for socket in connect(url.replace("http", "ws", 1) + "/v1/ws", max_size=None):
        with suppress(ConnectionClosed):
            await socket.send(json.dumps(subscribe))
            async for message in socket:
                frame = json.loads(message)
                if frame["type"] == "error":
                    if not frame["retry"]:
                        sys.exit(frame["detail"])
                    break
                if "cursor" in frame:
                    subscribe["after"] = frame["cursor"]
                for question in questions_in(frame):
                    if question["id"] not in printed:
                        printed.add(question["id"])
                        # Quoted, so that nobody's text can send commands to the terminal.
                        print(repr(question["text"]), flush=True)
        await asyncio.sleep(1)


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints a session's questions as they are asked.")
    parser.add_argument("url", help="such as http://localhost:8080")
    parser.add_argument("code", help="the session's nine digits")
    options = parser.parse_args()
    url = options.url.rstrip("/")
    with suppress(KeyboardInterrupt):
        asyncio.run(watch(url, join(url, options.code)))


if __name__ == "__main__":
    main()
