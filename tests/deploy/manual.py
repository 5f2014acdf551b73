"""Reads the docs and the dashboard, so that tests can run what they show."""

import json
import re

from rig import ROOT, SECRETS, run, scratch

MONITORING = ROOT / "deploy/monitoring"


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def shell_blocks(text):
    return re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def block_with(name, words):
    [block] = [block for block in shell_blocks(page(name)) if words in block]
    return block


def run_on(fleet, block):
    """Runs commands from the docs, with the fleet's addresses in place of the default ones."""
    members = fleet.members
    places = {
        "localhost:9081": members["gateway-1"]["admin"].removeprefix("http://"),
        "localhost:9071": members["node-1"]["admin"].removeprefix("http://"),
        "localhost:7070": members["node-1"]["address"],
        "localhost:6379": members["redis-1"]["address"],
    }
    for default, actual in places.items():
        block = block.replace(default, actual)
    return run("bash", "-euo", "pipefail", "-c", block, env=SECRETS | {"PLENUM_URL": fleet.url}, cwd=scratch())


def dashboard_queries():
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    targets = [target for panel in panels for target in panel.get("targets", [])]
    return [target | {"expr": target["expr"].replace("$__rate_interval", "1m")} for target in targets]
