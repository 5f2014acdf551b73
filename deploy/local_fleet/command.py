"""The command line, and what it prints."""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from . import health
from .fleet import DEPLOY, NODES_NAME, SECRET_FILES, Fleet, find_tool
from .member import FleetError, Member, end

SERVERS = ("plenum-gateway", "plenum-rpc-node")
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", DEPLOY.parent / "target")).resolve()
COLUMNS = "{:<11} {:<8} {:<23} {:<23} {}"
EPILOG = """The programs come from $PLENUM_BIN_DIR, or else are built with cargo. Members get the PLENUM_ variables
that were set for `start`, and over those the ones set for the command that starts them."""


def at_least(least: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be {least} or more")
        return int(text)

    return count


def parse() -> argparse.Namespace:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument(
        "--dir", type=Path, default=TARGET / "local-fleet", help="for logs, data and secrets (target/local-fleet)"
    )
    shared.add_argument("--json", action="store_true", help="print the fleet as JSON")
    parser = argparse.ArgumentParser(description="Runs Plenum's real topology on loopback.", epilog=EPILOG)
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, parents=[shared])

    start = command("start", "start a new, empty fleet in the background")
    start.add_argument("--gateways", type=at_least(1), default=2, metavar="N", help="(2)")
    start.add_argument("--nodes", type=at_least(1), default=3, metavar="N", help="(3)")
    start.add_argument("--shards", type=at_least(3), default=3, metavar="N", help="Redis primary and replica pairs (3)")
    start.add_argument("--free-ports", action="store_true", help="pick free ports in place of the usual ones")
    command("status", "show each member's address and health")
    command("add", "add a member").add_argument("kind", choices=["gateway", "node", "shard"])
    for name, count, summary in [
        ("kill", "+", "kill members with no warning; `restart` brings them back"),
        ("restart", "*", "restart members one at a time; by default every node and gateway"),
        ("stop", "*", "drain and stop members; by default all"),
    ]:
        command(name, summary).add_argument("names", nargs=count, metavar="NAME")
    return parser.parse_args()


def programs() -> Path:
    if given := os.environ.get("PLENUM_BIN_DIR"):
        if missing := [name for name in SERVERS if not os.access(Path(given, name), os.X_OK)]:
            raise FleetError(f"PLENUM_BIN_DIR ({given}) holds no {missing[0]}")
        return Path(given).resolve()
    packages = [f"--package={name}" for name in ("plenum", *SERVERS)]
    if subprocess.run(["cargo", "build", "--locked", *packages], cwd=DEPLOY.parent, check=False).returncode:
        raise FleetError("the build failed")
    return TARGET / "debug"


def start(folder: Path, options: argparse.Namespace) -> Fleet:
    for tool in ("redis-server", "redis-cli", "dnsmasq"):
        find_tool(tool)
    fleet = Fleet(folder, str(programs()), options.free_ports)
    if (folder / "fleet.json").exists():
        old = Fleet.load(folder).members
        if any(map(Member.is_running, old)):
            raise FleetError(f"a fleet is running in {folder}: stop it, or pass another --dir")
        for member in old:
            shutil.rmtree(folder / member.name, ignore_errors=True)
    elif folder.exists() and any(folder.iterdir()):
        raise FleetError(f"{folder} holds other files: pass an empty or new --dir")
    folder.mkdir(parents=True, exist_ok=True)
    fleet.save()
    try:
        fleet.start(options.gateways, options.nodes, options.shards)
    except BaseException:
        end(fleet.members, signal.SIGKILL)
        raise
    return fleet


def show(fleet: Fleet, as_json: bool) -> None:
    rows = [
        {
            "name": member.name,
            "pid": member.pid if member.is_running() else None,
            "address": f"http://{member.address}" if member.kind == "gateway" else member.address,
            "admin": f"http://{member.admin}" if member.kind in ("gateway", "node") else None,
            "state": health.describe(member),
        }
        for member in fleet.of_kind("gateway", "node", "redis", "dns")
    ]
    if as_json:
        print(json.dumps({"dir": str(fleet.folder), "nodes_name": NODES_NAME, "members": rows}, indent=2))
        return
    print(COLUMNS.format("NAME", "PID", "ADDRESS", "ADMIN", "STATE"))
    for row in rows:
        print(COLUMNS.format(*(cell or "-" for cell in row.values())))
    print(f"\nLogs:    {fleet.folder}/NAME/log")
    if gateways := fleet.running("gateway"):
        key_file = fleet.folder / SECRET_FILES["PLENUM_API_KEY"]
        is_ours = fleet.environment().get("PLENUM_API_KEY_FILE") == str(key_file)
        fragment = f"#key={key_file.read_text().strip()}" if is_ours else ""
        print(f"Create:  http://{gateways[0].address}/create{fragment}")


def act(options: argparse.Namespace) -> Fleet:
    folder = options.dir.resolve()
    if options.command == "start":
        return start(folder, options)
    fleet = Fleet.load(folder)
    if options.command == "add":
        fleet.add(options.kind)
    elif options.command == "kill":
        end(fleet.named(options.names), signal.SIGKILL)
    elif options.command == "restart":
        fleet.restart(fleet.named(options.names) or fleet.of_kind("node", "gateway"))
    elif options.command == "stop":
        fleet.stop(fleet.named(options.names) or fleet.members)
    return fleet


def main() -> int:
    options = parse()
    # The folder holds secrets and questions.
    os.umask(0o077)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        show(act(options), options.json)
    except (FleetError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
