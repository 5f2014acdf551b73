"""Starts real servers for the tests, and talks to them."""

import atexit
import functools
import importlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("PLENUM_BIN_DIR", ROOT / "target/debug")).resolve()
PROGRAMS = ("plenum", "plenum-gateway", "plenum-rpc-node")
SECRETS = {"PLENUM_SECRET": "a-fleet-secret-for-tests-0123456789", "PLENUM_API_KEY": "an-api-key-for-tests"}
ANY_PORTS = ("--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0")

sys.path.append(str(ROOT / "deploy"))
free_port = importlib.import_module("local_fleet.member").free_port

# The tests choose every setting themselves, and reach their servers directly.
for inherited in [name for name in os.environ if name.startswith("PLENUM_") and not name.endswith("_DIR")]:
    del os.environ[inherited]
os.environ.pop("PLENUM_DATA_DIR", None)
os.environ |= {"PATH": f"{BIN}:{os.environ['PATH']}", "PLENUM_BIN_DIR": str(BIN), "no_proxy": "127.0.0.1,localhost"}


def scratch():
    folder = Path(tempfile.mkdtemp(prefix="plenum-deploy-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def attempt(*command, env=None, timeout=120, **options):
    options |= {"env": os.environ | (env or {}), "capture_output": True, "text": True, "timeout": timeout}
    return subprocess.run(list(map(str, command)), check=False, **options)


def run(*command, **options):
    done = attempt(*command, **options)
    assert done.returncode == 0, f"{done.args} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


def until(what, condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


def fetch(url, token=None, body=None, method=None, headers=None, context=None):
    """The status, and the body as JSON or as text. The status is 0 if nothing answers."""
    headers = {"Content-Type": "application/json"} | (headers or {})
    if token:
        headers["Authorization"] = f"Bearer {token}"
    request = urllib.request.Request(url, None if body is None else json.dumps(body).encode(), headers, method=method)
    try:
        answer = urllib.request.urlopen(request, timeout=20, context=context)
    except urllib.error.HTTPError as refusal:
        answer = refusal
    except OSError:
        return 0, None
    with answer:
        text = answer.read().decode()
        return answer.status, json.loads(text) if "json" in answer.headers.get("Content-Type", "") else text


def call(url, *arguments, **options):
    status, body = fetch(url, *arguments, **options)
    assert 200 <= status < 300, f"{url} answered {status}: {body}"
    return body


class Session:
    """A new session with one participant."""

    def __init__(self, url, key=SECRETS["PLENUM_API_KEY"]):
        made = call(f"{url}/v1/sessions", key, {"title": "A test"})
        self.id, self.code, self.owner = made["id"], made["code"], made["token"]
        self.url = f"{url}/v1/sessions/{self.id}"
        self.participant = call(f"{url}/v1/join", body={"code": self.code})["token"]

    def ask(self, text):
        return call(f"{self.url}/questions", self.participant, {"text": text})

    def texts(self):
        return [question["text"] for question in call(self.url, self.owner)["state"]["questions"]]


class Process:
    """Runs in the background until it is stopped, or the tests end."""

    def __init__(self, *command, env=None, cwd=None):
        self.log = scratch() / "log"
        with self.log.open("w") as log:
            self.child = subprocess.Popen(
                list(map(str, command)), env=os.environ | (env or {}), cwd=cwd, stdout=log, stderr=log
            )
        atexit.register(self.stop)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def output(self):
        return self.log.read_text()

    def expect(self, pattern):
        def found():
            has_ended = self.child.poll() is not None
            match = re.search(pattern, self.output())
            assert match or not has_ended, f"{self.child.args} ended:\n{self.output()}"
            return match

        return until(f"{pattern} from {self.child.args}", found)

    def address(self, listener):
        return self.expect(rf'listener="{listener}" address=(\S+)\s')[1]

    def ready(self):
        until("readiness", lambda: fetch(f"http://{self.address('admin')}/readyz")[0] == 200)
        return self

    def stop(self):
        self.child.terminate()
        try:
            return self.child.wait(40)
        finally:
            self.child.kill()


def all_in_one(*flags):
    return Process("plenum", "--in-memory", *ANY_PORTS, *flags, env=SECRETS).ready()


class Fleet:
    """`deploy/local-fleet` on free ports."""

    def __init__(self, *flags, env=SECRETS):
        self.folder = scratch()
        atexit.register(self.stop)
        self.do("start", "--free-ports", *flags, env=env)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def attempt(self, *command):
        return attempt(ROOT / "deploy/local-fleet", *command, "--dir", self.folder)

    def do(self, *command, env=None):
        shown = run(ROOT / "deploy/local-fleet", *command, "--dir", self.folder, "--json", env=env)
        self.members = {member["name"]: member for member in json.loads(shown)["members"]}
        self.url = self.members["gateway-1"]["address"]
        return self.members

    def stop(self):
        self.attempt("stop")

    def each(self, kind, field):
        return [member[field] for name, member in self.members.items() if name.startswith(kind)]

    def scrape(self, kind):
        return "".join(call(f"{admin}/metrics") for admin in self.each(kind, "admin"))

    def total(self, kind, metric):
        return sum(map(float, re.findall(rf"^{metric} (\S+)$", self.scrape(kind), re.MULTILINE)))


@functools.cache
def shared_fleet():
    """For tests that break nothing. The example classifier screens its questions, and refuses its webhooks."""
    receiver = "http://127.0.0.1:" + Process(ROOT / "examples/classifier.py", 0).expect(r"^(\d+)\n")[1]
    queues = {"PLENUM_SCREENING_URL": receiver, "PLENUM_WEBHOOK_URL": receiver}
    proxy = {"PLENUM_TRUSTED_PROXIES": "127.0.0.1/32"}
    return Fleet(env=SECRETS | queues | proxy | {"PLENUM_WEBHOOK_SECRET": "whsec_" + "A" * 32})
