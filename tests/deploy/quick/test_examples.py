"""The examples that need nothing installed, and the TLS set-ups of docs/deploying.md."""

import ssl
import unittest

from manual import block_with
from proxy import start_nginx
from rig import (
    ANY_PORTS,
    ROOT,
    SECRETS,
    Process,
    Session,
    all_in_one,
    call,
    fetch,
    free_port,
    run,
    scratch,
    shared_fleet,
    until,
)


class Examples(unittest.TestCase):
    def test_the_classifier_screens_questions(self):
        session = Session(shared_fleet().url)
        for text in ("See https://example.org", "BUY NOW", "Why?"):
            session.ask(text)

        def statuses():
            return [question["status"] for question in call(session.url, session.owner)["state"]["questions"]]

        until("the verdicts", lambda: statuses() == ["pending", "hidden", "visible"])

    def test_curl_runs_a_whole_session(self):
        with all_in_one() as server:
            shown = run(
                ROOT / "examples/session.sh", env=SECRETS | {"PLENUM_URL": f"http://{server.address('public')}"}
            )
        self.assertRegex(shown, r'data: ?{"type":"snapshot".*"Does curl work\?".*"votes":1,"status":"answered"')
        self.assertRegex(shown.splitlines()[-1], r"Does curl work\?.*answered")

    def test_nginx_carries_pages_links_and_both_kinds_of_stream_with_one_gateway_down(self):
        folder, port = scratch(), free_port(set())
        url, certificate = f"https://127.0.0.1:{port}/qa", folder / "fullchain.pem"
        with (
            all_in_one("--trusted-proxies", "127.0.0.1/32") as server,
            start_nginx(folder, port, [server.address("public"), f"127.0.0.1:{free_port({port})}"]),
        ):
            context = ssl.create_default_context(cafile=certificate)
            until("nginx", lambda: fetch(f"{url}/readyz", context=context)[0] == 200)
            self.assertIn("<title", call(f"{url}/", context=context))
            headers = {"Host": "example.org", "Origin": "https://example.org", "X-Forwarded-Host": "other.example"}
            key = SECRETS["PLENUM_API_KEY"]
            made = call(f"{url}/v1/sessions", key, {"title": "Proxied"}, headers=headers, context=context)
            self.assertRegex(made["join_url"], r"^https://example\.org/qa/#invite=")
            for transport in ("ws", "sse"):
                flags = ["--transport", transport, "--audience", 10, "--seconds", 1, "--ca-cert", certificate]
                run("plenum", "load", "--url", url, *flags, env=SECRETS)

    def test_the_docs_make_certificates_that_the_link_accepts(self):
        folder = scratch()
        run("bash", "-euc", block_with("deploying", "plenum-link-ca"), cwd=folder)

        def start(program, *flags):
            tls = ["--link-ca", "ca.pem", "--link-cert", f"{program}.pem", "--link-key", f"{program}.key"]
            return Process(program, *ANY_PORTS, *tls, *flags, env=SECRETS, cwd=folder).ready()

        redis = shared_fleet().members["redis-1"]["address"]
        with (
            start("plenum-rpc-node", "--redis", redis) as node,
            start("plenum-gateway", "--nodes", node.address("link")) as gateway,
        ):
            session = Session(f"http://{gateway.address('public')}")
            session.ask("Is the link private?")
            self.assertEqual(session.texts(), ["Is the link private?"])
