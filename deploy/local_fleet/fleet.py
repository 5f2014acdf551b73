"""The members of a fleet, how each is started, and the file that remembers them between commands."""

import json
import os
import secrets
import shutil
import subprocess
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

from . import health
from .member import HOST, FleetError, Member, end, free_port, is_free

DEPLOY = Path(__file__).resolve().parent.parent
# SRV records carry ports, so all nodes can share one loopback address.
NODES_NAME = "_link._tcp.plenum.test"
# Each kind's first port is one above this. Members start in this order, and stop in the reverse.
BASE_PORTS = {"dns": 5300, "redis": 6400, "node": 7070, "gateway": 8080}
# Named as in the all-in-one's data folder, so that `plenum session --data-dir` finds them.
SECRET_FILES = {"PLENUM_SECRET": "secret", "PLENUM_API_KEY": "api-key"}


def given_settings() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith("PLENUM_")}


def find_tool(name: str) -> str:
    if path := shutil.which(name) or shutil.which(name, path="/usr/sbin:/usr/local/sbin:/opt/homebrew/sbin"):
        return path
    raise FleetError(f"{name} is not installed; on Debian: apt-get install redis-server dnsmasq-base")


def manage_cluster(*arguments: str) -> None:
    done = subprocess.run(["redis-cli", "--cluster", *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise FleetError(f"redis-cli --cluster {arguments[0]} failed:\n{done.stdout[-1000:]}{done.stderr}")


@dataclass
class Fleet:
    folder: Path
    programs: str
    free_ports: bool
    settings: dict[str, str] = field(default_factory=given_settings)
    members: list[Member] = field(default_factory=list)

    @classmethod
    def load(cls, folder: Path) -> "Fleet":
        try:
            saved = json.loads((folder / "fleet.json").read_text())
        except FileNotFoundError:
            raise FleetError(f"there is no fleet in {folder}: start one, or pass its --dir") from None
        return cls(**saved | {"folder": folder, "members": [Member(**member) for member in saved["members"]]})

    def save(self) -> None:
        draft = self.folder / "fleet.json.new"
        draft.write_text(json.dumps(asdict(self), indent=2, default=str))
        draft.replace(self.folder / "fleet.json")

    def of_kind(self, *kinds: str) -> list[Member]:
        return [member for kind in kinds for member in self.members if member.kind == kind]

    def running(self, kind: str) -> list[Member]:
        return [member for member in self.of_kind(kind) if member.is_running()]

    def named(self, names: list[str]) -> list[Member]:
        known = {member.name: member for member in self.members}
        if unknown := [name for name in names if name not in known]:
            raise FleetError(f"no member is called {unknown[0]}; there are {', '.join(known)}")
        return [known[name] for name in names]

    def start(self, gateways: int, nodes: int, shards: int) -> None:
        for name in SECRET_FILES.values():
            (self.folder / name).write_text(secrets.token_hex(32) + "\n")
        for kind, count in {"dns": 1, "redis": 2 * shards, "node": nodes, "gateway": gateways}.items():
            for _ in range(count):
                self.enrol(kind)
        servers = self.of_kind("redis")
        self.launch(self.of_kind("dns", "redis"))
        manage_cluster("create", *(server.address for server in servers), "--cluster-replicas", "1", "--cluster-yes")
        self.launch(self.of_kind("node", "gateway"))
        self.wait_for_replicas()
        for member in self.of_kind("node", "gateway"):
            member.wait_until("be healthy", partial(lambda it: health.describe(it) == "ok", member))

    def add(self, kind: str) -> None:
        if kind == "shard":
            self.add_shard()
            return
        member = self.enrol(kind)
        if kind == "node":
            # dnsmasq reads SRV records only as it starts. Gateways keep their last answer meanwhile.
            self.restart(self.of_kind("dns"))
        self.launch([member])

    def add_shard(self) -> None:
        servers = self.of_kind("redis")
        if servers != self.running("redis"):
            raise FleetError("slots can move only while every Redis server runs: restart those that are stopped")
        primary, replica = self.enrol("redis"), self.enrol("redis")
        self.launch([primary, replica])
        for new in (primary, replica):
            health.ask_redis(new, "CLUSTER", "MEET", HOST, str(servers[0].port))
        identity = health.ask_redis(primary, "CLUSTER", "MYID")
        replica.wait_until("replicate", lambda: health.ask_redis(replica, "CLUSTER", "REPLICATE", identity) == "OK")
        # Slots may move only once every member knows the new pair, and the pair knows who holds them.
        for server in self.of_kind("redis"):
            server.wait_until("know the new shard", partial(health.ask_redis, server, "CLUSTER", "REPLICAS", identity))
        self.wait_for_replicas()
        manage_cluster("rebalance", primary.address, "--cluster-use-empty-masters")
        self.wait_for_replicas()

    def restart(self, members: list[Member]) -> None:
        """One at a time, each in service again before the next goes."""
        for member in members:
            end([member])
            self.launch([member])

    def stop(self, members: list[Member]) -> None:
        for kind in reversed(BASE_PORTS):
            end([member for member in members if member.kind == kind])

    def enrol(self, kind: str) -> Member:
        number = len(self.of_kind(kind)) + 1
        name = kind if kind == "dns" else f"{kind}-{number}"
        port = free_port({member.port for member in self.members}) if self.free_ports else BASE_PORTS[kind] + number
        if not is_free(port):
            raise FleetError(f"a port for {name} is in use ({port} or 10000 above): start with --free-ports")
        self.members.append(Member(name, kind, port, str(self.folder / name)))
        return self.members[-1]

    def launch(self, members: list[Member]) -> None:
        for member in members:
            member.spawn(self.command(member), self.environment())
            self.save()
        for member in members:
            member.wait_until("serve", partial(health.serves, member))
        for gateway in self.running("gateway"):
            for node in self.running("node"):
                if gateway in members or node in members:
                    gateway.wait_until(f"link to {node.name}", partial(health.is_linked, gateway, node))

    def wait_for_replicas(self) -> None:
        for server in self.running("redis"):
            server.wait_until("see a replica in each shard", partial(health.sees_replicas, server))

    def environment(self) -> dict[str, str]:
        environment = self.settings | dict(os.environ)
        for name, file in SECRET_FILES.items():
            if not environment.get(name):
                environment.setdefault(f"{name}_FILE", str(self.folder / file))
        return environment

    def command(self, member: Member) -> list[str]:
        listeners = ["--listen", member.address, "--admin-listen", member.admin]
        if member.kind == "gateway":
            discovery = ["--nodes", f"srv:{NODES_NAME}.", "--dns-server", self.of_kind("dns")[0].address]
            return [f"{self.programs}/plenum-gateway", *listeners, *discovery]
        if member.kind == "node":
            seeds = ",".join(f"redis://{server.address}" for server in self.of_kind("redis"))
            return [f"{self.programs}/plenum-rpc-node", *listeners, "--redis", seeds]
        if member.kind == "redis":
            place = ["--bind", HOST, "--port", str(member.port), "--dir", member.folder]
            return [find_tool("redis-server"), str(DEPLOY / "redis.conf"), *place, "--cluster-enabled", "yes"]
        alone = ["--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--local=/test/"]
        place = ["--bind-interfaces", f"--listen-address={HOST}", f"--port={member.port}"]
        records = [f"--srv-host={NODES_NAME},{node.name}.plenum.test,{node.port}" for node in self.of_kind("node")]
        return [find_tool("dnsmasq"), *alone, *place, f"--address=/plenum.test/{HOST}", *records]
