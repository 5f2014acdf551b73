"""The files for Docker, Kubernetes and systemd, by their own tools and by the programs that they start."""

import functools
import json
import re
import shlex
import unittest

import flags
import yaml
from rig import BIN, PROGRAMS, ROOT, SECRETS, attempt, run, scratch

COMPOSE = ("docker-compose", "--env-file", "/dev/null", "-f", ROOT / "deploy/compose.yaml", "config")
DRAIN_SECONDS = {"plenum-gateway": 25, "plenum-rpc-node": 20, "plenum": 45}


@functools.cache
def objects(folder):
    return list(yaml.safe_load_all(run("kustomize", "build", ROOT / folder)))


def of_kind(*kinds, folder="deploy"):
    return [each for each in objects(folder) if each["kind"] in kinds]


class Manifests(unittest.TestCase):
    def check_start(self, command, variables, grace_seconds):
        """The program has these variables and takes their values: it gets as far as reading its secret."""
        self.assertEqual(set(variables) - flags.variables_of(command[0]), set())
        self.assertGreater(grace_seconds, DRAIN_SECONDS[command[0]])
        missing = {"PLENUM_SECRET": "", "PLENUM_SECRET_FILE": str(scratch() / "missing")}
        done = attempt(*command, env=variables | missing, cwd=scratch())
        self.assertIn("cannot read PLENUM_SECRET_FILE", done.stderr)

    def test_compose_starts_each_program_rightly(self):
        given = SECRETS | {"PLENUM_PUBLIC_URL": "http://example.org"}
        services = json.loads(run(*COMPOSE, "--format", "json", env=given))["services"]
        for service in (services["gateway"], services["node"]):
            grace = int(service["stop_grace_period"].removesuffix("s"))
            self.check_start(service["command"], service["environment"], grace)
            self.assertEqual(service["build"]["context"], str(ROOT))
        self.assertEqual(services["redis"]["volumes"][0]["source"], str(ROOT / "deploy/redis.conf"))

    def test_compose_has_no_default_secret(self):
        refusal = attempt(*COMPOSE, env={"PLENUM_API_KEY": "key", "PLENUM_PUBLIC_URL": "http://example.org"})
        self.assertIn("PLENUM_SECRET", refusal.stderr)
        self.assertNotEqual(refusal.returncode, 0)

    def test_the_image_builds_every_program_with_the_workspace_s_rust_and_is_not_root(self):
        recipe = (ROOT / "Dockerfile").read_text()
        rust = re.search(r'rust-version = "(.*)"', (ROOT / "Cargo.toml").read_text())[1]
        self.assertIn(f"FROM rust:{rust}-", recipe)
        self.assertEqual(tuple(re.findall(r"-p (plenum\S*)", recipe)), PROGRAMS)
        self.assertRegex(recipe, r"\nUSER [1-9]\d*:")
        command = json.loads(re.search(r"\nCMD (.*)", recipe)[1])
        self.check_start(command, dict(re.findall(r"\nENV (\w+)=(.*)", recipe)), float("inf"))

    def test_kubernetes_s_schemas_accept_the_manifests(self):
        for folder in ("deploy", "deploy/kubernetes"):
            file = scratch() / "all.yaml"
            file.write_text(yaml.safe_dump_all(objects(folder)))
            self.assertEqual(run("kubernetes-validate", "--strict", file).count("passed"), len(objects(folder)))

    def test_each_pod_starts_its_program_rightly(self):
        deployments = of_kind("Deployment") + of_kind("Deployment", folder="deploy/kubernetes")
        self.assertEqual(len(deployments), 4)
        for deployment in deployments:
            pod = deployment["spec"]["template"]["spec"]
            [container] = pod["containers"]
            variables = {each["name"]: each.get("value", "") for each in container["env"]}
            variables.pop("REDIS_PASSWORD", None)
            pause = container.get("lifecycle", {}).get("preStop", {}).get("sleep", {}).get("seconds", 0)
            self.check_start(container["command"], variables, pod["terminationGracePeriodSeconds"] - pause)
            defaults = {flag.variable: flag.default for flag in flags.flags_of(*container["command"])}
            listeners = [(defaults | variables)[name] for name in ("PLENUM_LISTEN", "PLENUM_ADMIN_LISTEN")]
            self.assertEqual([f"0.0.0.0:{port['containerPort']}" for port in container["ports"]], listeners)

    def test_each_workload_has_a_service_a_budget_and_its_configuration(self):
        workloads = of_kind("Deployment", "StatefulSet")
        labels = {each["metadata"]["name"]: each["spec"]["template"]["metadata"]["labels"] for each in workloads}
        self.assertEqual({each["metadata"]["name"]: each["spec"]["selector"] for each in of_kind("Service")}, labels)
        budgets = of_kind("PodDisruptionBudget")
        self.assertEqual({it["metadata"]["name"]: it["spec"]["selector"]["matchLabels"] for it in budgets}, labels)
        [redis] = of_kind("StatefulSet")
        mounted = {volume["configMap"]["name"] for volume in redis["spec"]["template"]["spec"]["volumes"]}
        self.assertEqual(mounted, {each["metadata"]["name"] for each in of_kind("ConfigMap")})

    def test_gateways_find_autoscaled_nodes_through_a_headless_service(self):
        [scaler] = of_kind("HorizontalPodAutoscaler")
        name = scaler["spec"]["scaleTargetRef"]["name"]
        self.assertEqual([metric["resource"]["name"] for metric in scaler["spec"]["metrics"]], ["cpu", "memory"])
        [service] = [each["spec"] for each in of_kind("Service") if each["metadata"]["name"] == name]
        self.assertEqual(service["clusterIP"], "None")
        self.assertIn(f"dns:{name}:{service['ports'][0]['port']}", json.dumps(of_kind("Deployment")))

    def test_systemd_accepts_the_units_and_they_start_their_programs_rightly(self):
        for program in PROGRAMS:
            text = (ROOT / f"deploy/systemd/{program}.service").read_text().replace("/usr/local/bin", str(BIN))
            unit = scratch() / f"{program}.service"
            unit.write_text(text)
            # A misspelt setting is only a warning.
            done = attempt("systemd-analyze", "verify", unit)
            self.assertEqual((done.returncode, done.stderr), (0, ""))
            settings = dict(re.findall(r"^(\w+)=(.*)", text, re.MULTILINE))
            variables = dict(each.split("=") for each in settings["Environment"].split())
            credentials = {f"%d/{name}" for name in re.findall(r"LoadCredential=(.*):", text)}
            self.assertEqual(set(variables.values()), credentials)
            variables |= {"PLENUM_NODES": "127.0.0.1:7070"} if program == "plenum-gateway" else {}
            command = [program, *shlex.split(settings["ExecStart"])[1:]]
            self.check_start(command, variables, int(settings["TimeoutStopSec"]))
