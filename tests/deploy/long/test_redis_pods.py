"""The Redis pods' own command and script, on real servers with an address each."""

import unittest

import yaml
from rig import (
    ANY_PORTS,
    ROOT,
    SECRETS,
    Process,
    Session,
    attempt,
    free_port,
    scratch,
    until,
)

PODS = ROOT / "deploy/kubernetes/redis"
[CONTAINER] = next(yaml.safe_load_all((PODS / "redis.yaml").read_text()))["spec"]["template"]["spec"]["containers"]
PASSWORD = "a-password-for-tests"
PORT = free_port(set())


class Pod:
    def __init__(self, address, members, volume):
        self.address = address
        self.env = {"POD_IP": address, "MEMBERS": " ".join(members), "PORT": str(PORT), "REDISCLI_AUTH": PASSWORD}
        script = CONTAINER["args"][0]
        for mount, folder in {" /scripts": PODS, " /config": ROOT / "deploy", " /data": volume}.items():
            script = script.replace(mount, f" {folder}")
        own_network = f" --port {PORT} --bind {address} --bind-source-addr {address}"
        self.server = Process(*CONTAINER["command"], script + own_network, env=self.env)

    def stop(self):
        """Redis turns a stop down while a new replica is writing its first append-only file, so it is asked again."""
        child = self.server.child
        until("the pod to stop", lambda: child.terminate() or child.poll() is not None, 60)

    def hook(self, name):
        return attempt("sh", PODS / "member.sh", name, env=self.env).returncode == 0

    def says(self, words, *command):
        return words in attempt("redis-cli", "-h", self.address, "-p", PORT, *command, env=self.env).stdout


class RedisPods(unittest.TestCase):
    def start(self, subnet, volumes):
        members = [f"127.0.{subnet}.{host}" for host in range(1, 7)]
        pods = [Pod(address, members, volume) for address, volume in zip(members, volumes, strict=True)]
        for pod in pods:
            self.addCleanup(pod.stop)
        until("the pods", lambda: all(it.hook("ready") and it.says("state:ok", "cluster", "info") for it in pods), 60)
        until("replicas", lambda: sum(pod.says("link_status:up", "info", "replication") for pod in pods) == 3)
        return pods

    def serve(self, pods):
        redis = {"PLENUM_REDIS": f"redis://:{PASSWORD}@{pods[-1].address}:{PORT}"}
        return Process("plenum", *ANY_PORTS, env=SECRETS | redis, cwd=scratch()).ready()

    def test_they_form_a_cluster_hand_over_and_find_each_other_at_new_addresses(self):
        volumes = [scratch() for _ in range(6)]
        pods = self.start(1, volumes)
        with self.serve(pods) as server:
            session = Session(f"http://{server.address('public')}")
            self.assertTrue(pods[0].says("role:master", "info", "replication"))
            self.assertTrue(pods[0].hook("hand-over"))
            self.assertTrue(pods[0].says("role:slave", "info", "replication"))
            session.ask("Will this outlive every pod?")
        for pod in pods:
            pod.stop()

        with self.serve(self.start(2, volumes)) as server:
            session.url = f"http://{server.address('public')}/v1/sessions/{session.id}"
            self.assertEqual(session.texts(), ["Will this outlive every pod?"])
