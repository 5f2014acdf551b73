"""schemathesis calls every route with real tokens and ids, and checks each answer against the OpenAPI document."""

import base64
import hmac
import json
import struct
import time
import unittest

from rig import SECRETS, Session, all_in_one, attempt, call, scratch

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
GENEROUS = ("--asks-per-minute", 100_000, "--requests-per-second", 100_000, "--wrong-guesses", 100_000)
# One never ends and the other needs an upgrade. The examples' tests read both.
STREAMS = {"GET /v1/ws", "GET /v1/sessions/{id}/events"}
OPERATOR_ROLE = 4


def operator_token():
    """Signed as the `plenum` command does, for no session and for ten minutes."""
    claims = struct.pack(">BQQ", OPERATOR_ROLE, 0, int(time.time() + 600) * 1000)
    signature = hmac.digest(SECRETS["PLENUM_SECRET"].encode(), claims, "sha256")[:16]
    return base64.urlsafe_b64encode(claims + signature).decode()


def furnished_session(url):
    session = Session(url)
    question, _ = session.ask("First?"), session.ask("Second?")
    poll = call(f"{session.url}/polls", session.owner, {"prompt": "Which?", "options": ["A", "B"], "open": True})
    link = call(f"{session.url}/links", session.owner, {"role": "moderator"})
    ids = {"id": session.id, "question": question["id"], "poll": poll["id"], "link": link["id"], "code": session.code}
    return session, ids | {"queue": "webhooks"}


def token_for(operation, session):
    if "/operator/" in operation:
        return operator_token()
    if operation == "POST /v1/sessions":
        return SECRETS["PLENUM_API_KEY"]
    for_audience = operation.endswith(("/join", "/heartbeat", "/vote", "/answer", "/reactions", "/questions"))
    return session.participant if for_audience else session.owner


def configuration(url, operations):
    """Each operation gets a session of its own, since some end or erase it."""
    parts = []
    for operation in operations:
        session, ids = furnished_session(url)
        parameters = ", ".join(f'"path.{name}" = "{value}"' for name, value in ids.items())
        parts.append(f"""
            [[operations]]
            include-name = "{operation}"
            enabled = {json.dumps(operation not in STREAMS)}
            headers = {{ Authorization = "Bearer {token_for(operation, session)}" }}
            parameters = {{ {parameters} }}""")
    return "\n".join(parts)


class OpenApi(unittest.TestCase):
    def test_no_answer_is_a_server_error_or_differs_from_the_document(self):
        folder = scratch()
        with all_in_one(*GENEROUS) as server:
            url = f"http://{server.address('public')}"
            document = call(f"{url}/v1/openapi.json")
            paths = document["paths"]
            # The one body that can't be guessed: it names the session's second question.
            merge = paths["/v1/sessions/{id}/questions/{question}/merge"]["post"]["requestBody"]
            merge["content"]["application/json"]["example"] = {"from": ["2"]}
            (folder / "openapi.json").write_text(json.dumps(document))
            operations = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
            (folder / "schemathesis.toml").write_text(configuration(url, sorted(operations)))
            flags = ["--checks", CHECKS, "--phases", "examples,coverage,fuzzing", "--max-examples", 50, "--seed", 1]
            report = ["--report-ndjson-path", "events.ndjson", "--no-color"]
            done = attempt(
                "schemathesis", "run", "openapi.json", "--url", url, *flags, *report, cwd=folder, timeout=900
            )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertEqual(operations - STREAMS - succeeded(folder / "events.ndjson"), set(), "these never got a 2xx")


def succeeded(events):
    found = set()
    for line in events.read_text().splitlines():
        recorder = json.loads(line).get("ScenarioFinished", {}).get("recorder", {})
        answers = [each.get("response") for each in recorder.get("interactions", {}).values()]
        if any(answer and 200 <= answer["status_code"] < 300 for answer in answers):
            found.add(recorder["label"])
    return found
