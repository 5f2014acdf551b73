"""Promises of the deployment files that can be checked with no container or cluster."""

import http.client
import re
import ssl
import threading
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from manual import page
from proxy import AT_THE_ROOT, start_nginx
from rig import ROOT, fetch, free_port, scratch, until

MEGABYTE = b"x" * 2**20
RESTORE = "/v1/operator/sessions/5e4319cf4e89e532"


class Upstream(BaseHTTPRequestHandler):
    """Stands in for a gateway. It answers with the path, the prefix and the size of what it was sent."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.answer(0)

    def do_PUT(self):
        self.server.has_request.set()
        if "Content-Length" in self.headers:
            self.answer(len(self.rfile.read(int(self.headers["Content-Length"]))))
            return
        size = 0
        while chunk := int(self.rfile.readline(), 16):
            size += len(self.rfile.read(chunk))
            self.rfile.readline()
        self.rfile.readline()
        self.answer(size)

    def answer(self, size):
        body = f"{self.path} {self.headers['X-Forwarded-Prefix']} {size}".encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Nginx(unittest.TestCase):
    def start(self, base, edits=None):
        self.upstream = ThreadingHTTPServer(("127.0.0.1", 0), Upstream)
        self.upstream.has_request = threading.Event()
        threading.Thread(target=self.upstream.serve_forever, daemon=True).start()
        self.addCleanup(self.upstream.server_close)
        self.addCleanup(self.upstream.shutdown)
        folder, self.port = scratch(), free_port(set())
        nginx = start_nginx(folder, self.port, [f"127.0.0.1:{self.upstream.server_port}"] * 2, edits)
        self.addCleanup(nginx.stop)
        self.context = ssl.create_default_context(cafile=folder / "fullchain.pem")
        until("nginx", lambda: fetch(f"https://127.0.0.1:{self.port}{base}/readyz", context=self.context)[0] == 200)

    def put(self, path, body, headers):
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=20, context=self.context)
        self.addCleanup(connection.close)
        connection.request("PUT", path, body, headers)
        answer = connection.getresponse()
        return answer.status, answer.read().decode()

    def assert_streams_a_restore(self, base, prefix):
        def body():
            yield MEGABYTE
            self.assertTrue(self.upstream.has_request.wait(10), "nginx holds the upload back")
            yield from [MEGABYTE] * 7

        for headers in ({"Content-Length": str(8 * 2**20)}, {}):
            self.upstream.has_request.clear()
            self.assertEqual(self.put(base + RESTORE, body(), headers), (200, f"{RESTORE} {prefix} {8 * 2**20}"))

    def test_a_large_restore_is_passed_on_as_it_comes(self):
        self.start("/qa")
        self.assert_streams_a_restore("/qa", "/qa")

    def test_so_it_is_at_the_root(self):
        self.start("", AT_THE_ROOT)
        self.assert_streams_a_restore("", None)

    def test_other_requests_stay_small(self):
        self.start("/qa")
        self.assertEqual(self.put("/qa/v1/join", None, {"Content-Length": str(8 * 2**20)})[0], 413)


class DeploymentFiles(unittest.TestCase):
    def test_no_two_redis_pods_share_a_machine(self):
        manifest = (ROOT / "deploy/kubernetes/redis/redis.yaml").read_text()
        self.assertRegex(
            manifest,
            r"podAntiAffinity:\s+requiredDuringSchedulingIgnoredDuringExecution:\s+"
            r"- topologyKey: kubernetes.io/hostname\s+labelSelector:\s+"
            r"matchLabels: { app.kubernetes.io/name: plenum-redis }",
        )
        pods = re.search(r"replicas: (\d+)", manifest)[1]
        self.assertIn(f"at least {pods} machines", page("deploying"))

    def test_the_image_is_built_and_run_on_debian_13(self):
        build, run = re.findall(r"^FROM (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
        self.assertRegex(build, r"-trixie$")
        self.assertRegex(run, r"-debian13:")

    def test_the_docs_say_where_a_passing_user_s_data_really_is(self):
        unit = (ROOT / "deploy/systemd/plenum.service").read_text()
        self.assertIn("DynamicUser=yes", unit)
        state = re.search(r"^StateDirectory=(.*)", unit, re.MULTILINE)[1]
        self.assertIn(f"`/var/lib/private/{state}`", page("deploying"))
