"""`deploy/local-fleet`, from start to stop."""

import socket
import unittest

from rig import (
    ROOT,
    SECRETS,
    Fleet,
    Process,
    Session,
    attempt,
    call,
    run,
    scratch,
    shared_fleet,
    until,
)

AUDIENCE = 60


def ready_nodes(fleet):
    return fleet.total("gateway", "plenum_gateway_ready_nodes")


def is_listening(address):
    host, port = address.removeprefix("http://").split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


class LocalFleet(unittest.TestCase):
    def test_it_starts_the_real_topology(self):
        states = {name: member["state"] for name, member in shared_fleet().do("status").items()}
        healthy = {f"gateway-{n}": "ok" for n in (1, 2)} | {f"node-{n}": "ok" for n in (1, 2, 3)}
        redis = {f"redis-{n}": "primary" if n <= 3 else "replica" for n in range(1, 7)}
        self.assertEqual(states, healthy | redis | {"dns": "running"})
        self.assertEqual(ready_nodes(shared_fleet()), 2 * 3)

    def test_mistakes_get_one_line_and_harm_nothing(self):
        for command, advice in [(["start"], "a fleet is running"), (["kill", "node-1", "node-9"], "node-9; there are")]:
            done = shared_fleet().attempt(*command)
            self.assertEqual((done.returncode, done.stderr.count("\n")), (1, 1))
            self.assertIn(advice, done.stderr)
        self.assertNotIn("stopped", [member["state"] for member in shared_fleet().do("status").values()])
        folder = scratch()
        (folder / "secret").write_text("someone else's")
        self.assertIn("holds other files", attempt(ROOT / "deploy/local-fleet", "start", "--dir", folder).stderr)
        self.assertEqual((folder / "secret").read_text(), "someone else's")

    def test_a_secret_that_was_given_is_not_printed(self):
        shown = shared_fleet().attempt("status").stdout
        self.assertTrue(shown.endswith("/create\n"), shown)

    def test_nothing_is_lost_in_a_rolling_restart_and_members_come_and_go(self):
        with Fleet(env={}) as fleet:
            self.restart_under_load(fleet)
            self.add_and_kill(fleet)
            addresses = fleet.each("", "address")
            self.assertEqual({member["state"] for member in fleet.do("stop").values()}, {"stopped"})
            self.assertEqual([address for address in addresses if is_listening(address)], [])

    def restart_under_load(self, fleet):
        before = fleet.each("gateway", "pid") + fleet.each("node", "pid")
        urls = ",".join(fleet.each("gateway", "address"))
        flags = ["--url", urls, "--scenario", "classrooms", "--audience", AUDIENCE, "--rate", 9, "--seconds", 15]
        with Process("plenum", "load", *flags, "--json", env={"PLENUM_DATA_DIR": str(fleet.folder)}) as load:
            until("questions to flow", lambda: fleet.total("gateway", "plenum_gateway_delivery_seconds_count") > 0)
            fleet.do("restart")
            self.assertIsNone(load.child.poll(), "the load ended before the restart did")
            self.assertEqual(load.child.wait(90), 0, load.output())
        self.assertEqual(set(before) & set(fleet.each("", "pid")), set())
        for admin in fleet.each("gateway", "admin"):
            self.assertNotIn("plenum_gateway_request_seconds_count 0\n", call(f"{admin}/metrics"))

    def add_and_kill(self, fleet):
        key = fleet.attempt("status").stdout.split("#key=")[1].strip()
        self.assertNotEqual(key, SECRETS["PLENUM_API_KEY"])
        session = Session(fleet.url, key)
        fleet.do("add", "node")
        fleet.do("add", "gateway")
        self.assertEqual(ready_nodes(fleet), 3 * 4)
        self.assertEqual(fleet.do("kill", "node-1", "node-2", "node-3")["node-1"]["state"], "stopped")
        session.ask("Is the new node enough?")
        export = run("plenum", "session", "export", session.code, "--url", fleet.url, "--data-dir", fleet.folder)
        self.assertIn("Is the new node enough?", export)
        self.assertEqual(fleet.do("restart", "node-1")["node-1"]["state"], "ok")
