"""The docs and the deployment files name only what the programs have."""

import re
import unittest

import flags
from manual import page
from rig import PROGRAMS, ROOT, run

SCRIPT_VARIABLES = {"PLENUM_BIN_DIR"}
PAGES = [ROOT / f"docs/{name}.md" for name in ("configuration", "deploying", "monitoring", "runbook")]
FILES = [ROOT / "Dockerfile", *PAGES] + [
    path
    for folder in ("deploy", "examples")
    for path in (ROOT / folder).rglob("*")
    if path.is_file() and path.suffix != ".pyc" and not path.name.startswith(".")
]
# A program at the start of a line, a path, a list or a code span, or after a variable; and the rest of its command.
INVOCATION = r"(?:^(?:\w+=\S+ )?|[/\[`(])(plenum(?:-gateway|-rpc-node)?,? [^`\n]*)"
COMMANDS = [command for program in PROGRAMS for command in flags.commands(program)]


def flag_names(*command):
    return {flag.name for flag in flags.flags_of(*command)}


class Configuration(unittest.TestCase):
    def test_the_reference_is_what_help_says(self):
        self.maxDiff = None
        self.assertEqual(flags.PAGE.read_text(), flags.current_page(), "run tests/deploy/flags.py to rewrite it")

    def test_the_reference_misses_no_flag_or_secret(self):
        text = page("configuration")
        for program in PROGRAMS:
            for name in re.findall(r"--[a-z][\w-]+|PLENUM_\w+", flags.help_of(program)):
                self.assertIn(name.removesuffix("_FILE"), text)
            for name in flags.variables_of(program):
                self.assertIn(name.removesuffix("_FILE"), text)

    def test_each_server_flag_has_the_variable_named_after_it(self):
        for program in PROGRAMS:
            for flag in flags.flags_of(program):
                if flag.name not in flags.EVERYWHERE:
                    self.assertEqual(flag.variable, "PLENUM_" + flag.name[2:].upper().replace("-", "_"))

    def test_every_variable_in_a_file_exists(self):
        known = SCRIPT_VARIABLES.union(*(flags.variables_of(*command) for command in COMMANDS))
        for path in FILES:
            with self.subTest(path):
                self.assertEqual(set(re.findall(r"PLENUM_[A-Z_]+", path.read_text())) - known, set())

    def test_every_flag_given_to_a_program_is_its_own(self):
        uses = 0
        for path in FILES:
            text = path.read_text().replace("\\\n", " ")
            for line in re.findall(INVOCATION, text, re.MULTILINE):
                words = tuple(re.split(r"[, ]+", line))
                command = max((each for each in COMMANDS if words[: len(each)] == each), key=len)
                used = set(re.findall(r" (--[a-z][\w-]+)", line))
                uses += len(used)
                self.assertEqual(used - flag_names(*command), set(), f"{path}: {line}")
        self.assertGreater(uses, 5)

    def test_every_flag_that_the_docs_mention_exists(self):
        fleet_help = run(ROOT / "deploy/local-fleet", "start", "--help")
        known = set(re.findall(r"--[\w-]+", fleet_help)).union(*(flag_names(*command) for command in COMMANDS))
        for path in PAGES:
            self.assertEqual(set(re.findall(r"`(--[a-z][\w-]+)", path.read_text())) - known, set(), path)

    def test_each_unit_sets_only_its_own_program_s_variables(self):
        for program in PROGRAMS:
            unit = (ROOT / f"deploy/systemd/{program}.service").read_text()
            self.assertRegex(unit, rf"ExecStart=/usr/local/bin/{program}\s")
            self.assertEqual(set(re.findall(r"PLENUM_\w+", unit)) - flags.variables_of(program), set())

    def test_each_program_prints_its_version_and_completions(self):
        version = re.search(r'^version = "(.*)"', (ROOT / "Cargo.toml").read_text(), re.MULTILINE)[1]
        self.assertIn(f"newTag: {version}\n", (ROOT / "deploy/kubernetes/kustomization.yaml").read_text())
        for program in PROGRAMS:
            self.assertEqual(run(program, "--version"), f"{program} {version}\n")
            for shell in ("bash", "elvish", "fish", "powershell", "zsh"):
                self.assertIn("admin-listen", run(program, "--completions", shell))

    def test_bash_completes_a_flag(self):
        for program in PROGRAMS:
            script = f"""source <({program} --completions bash)
                function=$(complete -p {program} | sed 's/.*-F \\([^ ]*\\).*/\\1/')
                COMP_WORDS=({program} --admin-l) COMP_CWORD=1
                $function {program} --admin-l {program}
                echo "${{COMPREPLY[@]}}" """
            self.assertEqual(run("bash", "-c", script), "--admin-listen\n", program)

    def test_links_in_the_operator_s_docs_lead_somewhere(self):
        for path in [*PAGES, ROOT / "examples/README.md"]:
            for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
                target = path.parent / (file or path.name)
                with self.subTest(f"{path.name}: {file}#{anchor}"):
                    self.assertTrue(target.exists())
                    if anchor:
                        headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                        self.assertIn(anchor, [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings])
