"""The alerts, the dashboard and their docs agree with running servers."""

import json
import re
import unittest

from manual import MONITORING, block_with, dashboard_queries, page, run_on, shell_blocks
from rig import ROOT, Session, call, run, scratch, shared_fleet, until

ALERTS = (MONITORING / "alerts.yml").read_text()
METRIC = r"\bplenum_(?:gateway|node|queue)_\w+"


def scrape():
    return shared_fleet().scrape("gateway") + shared_fleet().scrape("node")


def served_metrics():
    return set(re.findall(r"^plenum_\w+", scrape(), re.MULTILINE))


class Monitoring(unittest.TestCase):
    def test_promtool_accepts_the_rules_and_the_scrape_configuration(self):
        self.assertIn("rules found", run("promtool", "check", "config", MONITORING / "prometheus.yml"))

    def test_each_alert_fires_when_it_should(self):
        cases = ROOT / "tests/deploy/alerts.test.yml"
        run("promtool", "test", "rules", cases)
        self.assertEqual(re.findall(r"- alertname: (\w+)", cases.read_text()), re.findall(r"alert: (\w+)", ALERTS))

    def test_each_alert_links_to_its_own_runbook_section(self):
        names = re.findall(r"alert: (\w+)", ALERTS)
        self.assertEqual(re.findall(r"^### (Plenum\w+)", page("runbook"), re.MULTILINE), names)
        self.assertEqual(re.findall(r"runbook: docs/runbook.md#(\w+)", ALERTS), [name.lower() for name in names])

    def test_the_dashboard_s_queries_parse(self):
        rules = [{"record": f"panel_{index}", "expr": it["expr"]} for index, it in enumerate(dashboard_queries())]
        file = scratch() / "rules.json"
        file.write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
        self.assertIn(f"{len(rules)} rules found", run("promtool", "check", "rules", file))

    def test_every_metric_in_the_alerts_dashboard_and_runbook_is_served(self):
        served = served_metrics()
        for text in (ALERTS, json.dumps(dashboard_queries()), page("runbook")):
            used = set(re.findall(r"\bplenum_\w+", text))
            self.assertTrue(used)
            self.assertEqual(used - served, set())

    def test_every_series_that_an_alert_selects_exists_before_anything_goes_wrong(self):
        selected, served = re.findall(METRIC + r"\{.*?\}", ALERTS), scrape()
        self.assertTrue(selected)
        self.assertEqual([series for series in selected if series not in served], [])

    def test_the_docs_list_exactly_the_metrics_that_are_served(self):
        served = {re.sub(r"_(bucket|sum|count)$", "", name) for name in served_metrics()}
        self.assertEqual(set(re.findall(r"^\| `(plenum_\w+)", page("monitoring"), re.MULTILINE)), served)

    def test_the_docs_explain_every_field_of_the_status_pages(self):
        for kind in ("gateway", "node"):
            status = json.dumps(call(shared_fleet().each(kind, "admin")[0] + "/status"))
            fields = set(re.findall(r'"(\w+)":', status))
            self.assertEqual({field for field in fields if f"`{field}`" not in page("monitoring")}, set())

    def test_the_commands_in_the_runbook_and_the_monitoring_page_run(self):
        blocks = shell_blocks(page("runbook")) + shell_blocks(page("monitoring"))
        self.assertTrue(blocks)
        # The long suite runs grpcurl.
        for block in [block for block in blocks if "grpcurl" not in block]:
            with self.subTest(block):
                self.assertTrue(run_on(shared_fleet(), block.replace("012345678", Session(shared_fleet().url).code)))

    def test_the_runbook_shows_a_refused_webhook(self):
        question = Session(shared_fleet().url).ask("Will the receiver take this?")
        listing = block_with("runbook", "plenum queue list")
        until("the dead letter", lambda: question["text"] in run_on(shared_fleet(), listing))
