"""The procedures of docs/deploying.md and docs/runbook.md do what they say."""

import json
import re
import unittest
from urllib.parse import quote

from manual import block_with, dashboard_queries
from rig import (
    ROOT,
    SECRETS,
    Fleet,
    Process,
    Session,
    call,
    fetch,
    free_port,
    run,
    scratch,
    shared_fleet,
    until,
)


class Operations(unittest.TestCase):
    def test_the_local_fleet_commands_in_the_docs_run(self):
        folder = scratch()
        self.addCleanup(run, ROOT / "deploy/local-fleet", "stop", "--dir", folder)
        block = block_with("deploying", "local-fleet start").replace("fleet start", "fleet start --free-ports")
        block = re.sub(r"(local-fleet \w+)", rf"\1 --dir {folder}", block)
        self.assertRegex(run("bash", "-euc", block, cwd=ROOT), r"node-4 .* ok\n")

    def test_a_shard_is_added_and_a_primary_killed_under_load(self):
        with Fleet() as fleet:
            flags = ["--url", fleet.url, "--scenario", "classrooms", "--audience", 400, "--seconds", 45]
            with Process("plenum", "load", *flags, env=SECRETS) as load:
                until("questions to flow", lambda: fleet.total("gateway", "plenum_gateway_delivery_seconds_count"))
                fleet.do("add", "shard")
                self.assertEqual(sorted(fleet.each("redis", "state")), ["primary"] * 4 + ["replica"] * 4)
                fleet.do("kill", "redis-1")
                until("the failover", lambda: "has no replica" in call(f"{fleet.url}/readyz").get("reason", ""))
                self.assertIsNone(load.child.poll(), "the load ended before the faults did")
                fleet.do("restart", "redis-1")
                until("its return", lambda: call(f"{fleet.url}/readyz") == {"status": "ok"})
                self.assertEqual(load.child.wait(120), 0, load.output())

    def test_the_secret_is_rotated_in_three_steps(self):
        old, new = SECRETS["PLENUM_SECRET"], "another-fleet-secret-for-tests-9876543210"
        with Fleet() as fleet:
            before = Session(fleet.url)
            fleet.do("restart", env={"PLENUM_SECRET": old, "PLENUM_ACCEPTED_SECRETS": new})
            fleet.do("restart", env={"PLENUM_SECRET": new, "PLENUM_ACCEPTED_SECRETS": old})
            before.ask("Does an old token work?")
            after = Session(fleet.url)
            fleet.do("restart", env={"PLENUM_SECRET": new})
            after.ask("Does a new one?")
            self.assertEqual(fetch(before.url, before.owner)[0], 401)
            link = run("plenum", "session", "reissue", before.code, "--url", fleet.url, env={"PLENUM_SECRET": new})
            before.owner = link.strip().split("token=")[1]
            self.assertEqual(before.texts(), ["Does an old token work?"])

    def test_a_full_redis_shows_as_failing_requests_and_not_as_a_failing_shard(self):
        with Fleet(env=SECRETS | {"PLENUM_REQUEST_TIMEOUT": "2"}) as fleet:
            session = Session(fleet.url)
            for server in fleet.each("redis", "address"):
                run("redis-cli", "-u", f"redis://{server}", "config", "set", "maxmemory", 1)
            status, problem = fetch(f"{session.url}/questions", session.participant, {"text": "Is there room?"})
            self.assertEqual((status, problem["code"]), (503, "unavailable"))
            self.assertEqual(fleet.total("node", "plenum_node_failing_shards"), 0)
            call(session.url, session.owner, method="DELETE")

    def test_prometheus_has_data_for_every_panel_of_the_dashboard(self):
        fleet, folder, address = shared_fleet(), scratch(), f"127.0.0.1:{free_port(set())}"
        targets = [admin.removeprefix("http://") for admin in fleet.each("", "admin") if admin]
        job = {"job_name": "plenum", "scrape_interval": "1s", "static_configs": [{"targets": targets}]}
        (folder / "config.json").write_text(json.dumps({"scrape_configs": [job]}))

        def has_data(query):
            status, answer = fetch(f"http://{address}/api/v1/query?query={quote(query['expr'])}")
            series = answer["data"]["result"] if status == 200 else []
            labels = set(re.findall(r"{{(\w+)}}", query["legendFormat"]))
            return series and all(labels <= each["metric"].keys() for each in series)

        flags = ["--config.file=config.json", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
        with Process("prometheus", *flags, cwd=folder):
            for query in dashboard_queries():
                until(query["expr"], lambda query=query: has_data(query))
