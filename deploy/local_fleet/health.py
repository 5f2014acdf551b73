"""Asks members how they are."""

import json
import subprocess
import urllib.request
from typing import Any

from .member import HOST, Member

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def status(member: Member) -> Any:
    """A gateway's or a node's /status, or None if it doesn't answer."""
    try:
        with DIRECT.open(f"http://{member.admin}/status", timeout=2) as answer:
            return json.load(answer)
    except OSError:
        return None


def ask_redis(member: Member, *command: str) -> Any:
    """The reply, or None if there is none or it is an error."""
    arguments = ["redis-cli", "-h", HOST, "-p", str(member.port), "--json", *command]
    try:
        return json.loads(subprocess.run(arguments, capture_output=True, timeout=2, check=False).stdout)
    except (subprocess.TimeoutExpired, ValueError):
        return None


def serves(member: Member) -> bool:
    if member.kind == "redis":
        return bool(ask_redis(member, "PING") == "PONG")
    return member.kind == "dns" or (status(member) or {}).get("health", {}).get("status") in ("ok", "degraded")


def is_linked(gateway: Member, node: Member) -> bool:
    links = (status(gateway) or {}).get("gateway", {}).get("nodes", [])
    return any(link["address"] == node.address and link["standing"] == "ready" for link in links)


def sees_replicas(redis: Member) -> bool:
    """Each range is its first and last slot, its primary, and then its replicas."""
    ranges = ask_redis(redis, "CLUSTER", "SLOTS") or []
    return sum(last - first + 1 for first, last, _, *replicas in ranges if replicas) == 16_384


def describe(member: Member) -> str:
    if not member.is_running():
        return "stopped"
    if member.kind == "dns":
        return "running"
    if member.kind == "redis":
        role = (ask_redis(member, "ROLE") or [None])[0]
        return {"master": "primary", "slave": "replica", None: "silent"}[role]
    return ": ".join((status(member) or {}).get("health", {"status": "silent"}).values())
