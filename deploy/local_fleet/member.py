"""One process of the fleet, which outlives the command that started it."""

import fcntl
import os
import random
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

HOST = "127.0.0.1"
# Longer than a gateway's drain, and than a Redis failover.
PATIENCE_SECONDS = 40
# Redis's cluster bus listens this far above its port. Other members' admin listeners do the same.
SECOND_PORT_OFFSET = 10_000


class FleetError(Exception):
    """A failure that is shown as a message, without a traceback."""


def wait_for(what: str, condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise FleetError(f"gave up waiting for {what}")
        time.sleep(0.05)


def is_free(port: int) -> bool:
    """Whether a member could listen on `port` and on its second port."""
    try:
        for each in (port, port + SECOND_PORT_OFFSET):
            socket.create_server((HOST, each)).close()
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            udp.bind((HOST, port))
    except OSError:
        return False
    return True


def free_port(taken: set[int]) -> int:
    """Below the ports of outgoing connections, which could seize it during a restart."""
    while (port := random.randrange(12_000, 22_000)) in taken or not is_free(port):
        pass
    return port


@dataclass
class Member:
    name: str
    kind: str
    port: int
    folder: str
    pid: int = 0

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    @property
    def admin(self) -> str:
        return f"{HOST}:{self.port + SECOND_PORT_OFFSET}"

    @property
    def log(self) -> Path:
        return Path(self.folder, "log")

    def spawn(self, command: list[str], environment: dict[str, str]) -> None:
        Path(self.folder).mkdir(exist_ok=True)
        with self.log.open("a") as log:
            fcntl.flock(log, fcntl.LOCK_EX)
            self.pid = subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            ).pid

    def is_running(self) -> bool:
        """The process inherits a lock on its log. Unlike its id, that can't pass to a stranger."""
        try:
            with self.log.open() as log:
                fcntl.flock(log, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def wait_until(self, what: str, condition: Callable[[], bool]) -> None:
        def check() -> bool:
            if not self.is_running():
                last = self.log.read_text().strip().rpartition("\n")[2]
                raise FleetError(f"{self.name} stopped: {last} (see {self.log})")
            return condition()

        wait_for(f"{self.name} to {what} (see {self.log})", check)

    def send(self, number: signal.Signals) -> None:
        if self.pid and self.is_running():
            with suppress(ProcessLookupError):
                os.killpg(self.pid, number)


def end(members: list[Member], number: signal.Signals = signal.SIGTERM) -> None:
    """Ends all at once, and kills those that outstay their drain."""
    for member in members:
        member.send(number)
        # One that was frozen by hand must wake to act on the signal.
        member.send(signal.SIGCONT)
    try:
        wait_for(", ".join(each.name for each in members), lambda: not any(map(Member.is_running, members)))
    except FleetError:
        if number == signal.SIGKILL:
            raise
        end(members, signal.SIGKILL)
