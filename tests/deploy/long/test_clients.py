"""Other people's clients work as the docs show."""

import json
import unittest

from manual import block_with, run_on
from rig import (
    ROOT,
    SECRETS,
    Fleet,
    Process,
    Session,
    all_in_one,
    call,
    run,
    scratch,
    shared_fleet,
)


class Clients(unittest.TestCase):
    def test_python_s_websockets_watches_and_resumes_across_a_gateway_s_restart(self):
        with Fleet() as fleet:
            session = Session(fleet.members["gateway-2"]["address"])
            session.ask("Before?")
            with Process("python3", ROOT / "examples/watch.py", fleet.url, session.code) as watcher:
                watcher.expect("Before")
                session.ask("Live, 请问?")
                watcher.expect("Live")
                fleet.do("stop", "gateway-1")
                session.ask("Meanwhile?")
                fleet.do("restart", "gateway-1")
                watcher.expect("Meanwhile")
                self.assertEqual(watcher.output(), "'Before?'\n'Live, 请问?'\n'Meanwhile?'\n")
                call(session.url, session.owner, method="DELETE")
                self.assertEqual(watcher.child.wait(30), 1)

    def test_k6_s_audience_sees_every_question(self):
        summary = scratch() / "summary.json"
        with all_in_one() as server:
            flags = ["--quiet", "--no-usage-report", "--address", "127.0.0.1:0", "--summary-export", summary]
            place = {"PLENUM_URL": f"http://{server.address('public')}"}
            run("k6", "run", *flags, ROOT / "examples/audience.k6.js", env=SECRETS | place)
        seen = json.loads(summary.read_text())["root_group"]["checks"]["the question reaches its author's screen"]
        self.assertEqual((seen["passes"], seen["fails"]), (50, 0))

    def test_grpcurl_reads_a_node_s_health(self):
        self.assertEqual(json.loads(run_on(shared_fleet(), block_with("monitoring", "grpcurl"))), {"status": "SERVING"})
