"""The two ways to install Plenum, each tried away from the checkout."""

import hashlib
import os
import re
import shutil
import unittest
from pathlib import Path
from urllib.parse import urljoin

from rig import ANY_PORTS, PROGRAMS, ROOT, Process, call, run, scratch

BUILD_SECONDS = 3600
ABSENT = ("node", "nodejs", "npm", "npx", "protoc")


def path_without(names):
    folder = scratch()
    for each in filter(Path.is_dir, map(Path, os.environ["PATH"].split(os.pathsep))):
        for program in each.iterdir():
            if program.name not in names and not (folder / program.name).is_symlink():
                (folder / program.name).symlink_to(program.absolute())
    return str(folder)


class Release(unittest.TestCase):
    def check_live_session(self, plenum, examples):
        """As a new user would: no settings, in an empty folder, following the link that it prints."""
        home = scratch()
        with Process(plenum, *ANY_PORTS, cwd=home) as server:
            url, key = server.expect(r"(http://\S+)/create#key=(\w+)\n").groups()
            for page in ("", "create", "present", "projector"):
                scripts = re.findall(r'src="([^"]+\.js)"', call(f"{url}/{page}"))
                self.assertTrue(scripts)
                for script in scripts:
                    # A debug build would have read this from the checkout.
                    served = call(urljoin(f"{url}/", script)).encode()
                    self.assertTrue(served in plenum.read_bytes(), f"{script} is not built in: is it a release build?")
            shown = run(examples / "session.sh", env={"PLENUM_URL": url, "PLENUM_API_KEY": key})
            self.assertIn("Does curl work?", shown)
            run(plenum, "load", "--url", url, "--scenario", "event", "--audience", 20, "--seconds", 3, cwd=home)
            self.assertEqual(server.stop(), 0)

    def test_the_unpacked_archive_runs_a_live_session(self):
        out, programs = scratch(), {"PLENUM_BIN_DIR": os.environ.get("PLENUM_RELEASE_DIR", "")}
        archive = Path(run(ROOT / "deploy/release", out, env=programs, timeout=BUILD_SECONDS).strip())
        digest = hashlib.sha256(archive.read_bytes()).hexdigest()
        self.assertEqual(Path(f"{archive}.sha256").read_text().split(), [digest, archive.name])
        run("tar", "-xzf", archive, cwd=out)
        top = out / archive.name.removesuffix(".tar.gz")
        for program in PROGRAMS:
            self.assertRegex(run(top / "bin" / program, "--version"), rf"^{program} \d")
            self.assertTrue((top / f"deploy/systemd/{program}.service").is_file())
        self.check_live_session(top / "bin/plenum", top / "examples")

    def test_cargo_install_from_git_needs_no_node_and_no_protoc(self):
        home, path = scratch(), path_without(ABSENT)
        self.assertEqual([name for name in ABSENT if shutil.which(name, path=path)], [])
        install = ["cargo", "install", "--locked", "--git", ROOT.as_uri(), "--root", home, "plenum"]
        run("env", "-u", "PROTOC", *install, env={"PATH": path}, cwd=home, timeout=BUILD_SECONDS)
        self.check_live_session(home / "bin/plenum", ROOT / "examples")
