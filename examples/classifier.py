#!/usr/bin/env python3
"""A tiny question classifier for Plenum. Replace `judge` with a call to your own model.

Usage: classifier.py PORT    (0 picks a free port; the port is printed either way)
"""

import argparse
import json
import re
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Literal

MAX_BODY_BYTES = 64 * 1024
SPAM = re.compile(r"\b(spam|buy now|free money)\b", re.IGNORECASE)
LINK = re.compile(r"https?://|\bwww\.", re.IGNORECASE)


def judge(text: str) -> Literal["allow", "hold", "hide"]:
    """Hide spam, hold links for a moderator, and allow the rest."""
    if SPAM.search(text):
        return "hide"
    return "hold" if LINK.search(text) else "allow"


class Handler(BaseHTTPRequestHandler):
    """Answers `POST {"session_id", "question": {"text", ...}}` with `{"verdict"}`."""

    timeout = 10

    def do_POST(self) -> None:
        try:
            length = int(self.headers.get("Content-Length", ""))
            if not 0 <= length <= MAX_BODY_BYTES:
                raise ValueError("the body is too long")
            verdict = judge(json.loads(self.rfile.read(length))["question"]["text"])
        except (ValueError, KeyError, TypeError):
            self.send_error(HTTPStatus.BAD_REQUEST, "Expected JSON with question.text")
            return
        body = json.dumps({"verdict": verdict}).encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Server(ThreadingHTTPServer):
    """Queues a whole burst of connections, where the default would drop all but five."""

    request_queue_size = 256


def main() -> None:
    parser = argparse.ArgumentParser(description="A tiny question classifier for Plenum.")
    parser.add_argument("port", type=int, help="port on 127.0.0.1; 0 picks a free one")
    with Server(("127.0.0.1", parser.parse_args().port), Handler) as server:
        print(server.server_port, flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
