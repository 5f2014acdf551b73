#!/usr/bin/env python3
"""Reads the programs' flags from `--help`. Run it to write them into docs/configuration.md."""

import functools
import re
from dataclasses import dataclass

from rig import PROGRAMS, ROOT, run

PAGE = ROOT / "docs/configuration.md"
MARK = "<!-- From here on, tests/deploy/flags.py writes this page from --help. -->\n"
SHORT_NAMES = {"plenum": "all-in-one", "plenum-gateway": "gateway", "plenum-rpc-node": "node"}
OPERATORS_COMMANDS = ("session", "queue", "backup", "restore")
EVERYWHERE = ("--help", "--version", "--completions")


@dataclass(frozen=True)
class Flag:
    name: str
    value: str
    section: str
    variable: str
    default: str
    meaning: str


def take(label, text):
    """The contents of clap's `[label: …]`, and the text without it."""
    found = re.search(rf" ?\[{label}: ([^]]*)\]", text)
    return (found[1], text.replace(found[0], "")) if found else ("", text)


def parse_flag(section, entry):
    name, value, text = re.match(r"(?:-\w, )?(--[\w-]+)(?: <(\S+)>)? ?(.*)", " ".join(entry.split())).groups()
    variable, text = take("env", text)
    default, text = take("default", text)
    choices, text = take("possible values", text)
    text = re.sub(r" - ([\w-]+): ", r"<br>`\1`: ", text.replace(" Possible values:", ":"))
    text = re.sub(r"(?<![\w`])(--[\w-]+|PLENUM_\w+|https?://\S+|X-Forwarded-\*)", r"`\1`", text)
    value = choices.replace(", ", r"\|") or value or ""
    return Flag(name, value, section, variable.rstrip("="), default, text)


@functools.cache
def help_of(*command):
    return run(*command, "--help")


def flags_of(*command):
    found = []
    for section, body in re.findall(r"^(\S.*):\n((?:(?: .*)?\n)+)", help_of(*command), re.MULTILINE):
        entries = re.split(r"^(?:  (?=-\w, )|      (?=--))", body, flags=re.MULTILINE)[1:]
        found += [parse_flag(section, entry) for entry in entries]
    return found


def commands(*command):
    """The command and all that are under it."""
    listed = re.search(r"^Commands:\n((?: .*\n)+)", help_of(*command), re.MULTILINE)
    names = re.findall(r"^  (\w+)", listed[1], re.MULTILINE) if listed else []
    return [command] + [each for name in names if name != "help" for each in commands(*command, name)]


def variables_of(*command):
    secrets = re.findall(r'"(PLENUM_\w+)"', (ROOT / "ops/src/secrets.rs").read_text())
    return {flag.variable for flag in flags_of(*command) if flag.variable} | {*secrets, *(f"{s}_FILE" for s in secrets)}


def table(title, users):
    lines = [f"\n## {title}\n", "| Flag | Variable | For | Default | Meaning |", "|---|---|---|---|---|"]
    for flag, names in users.items():
        default = flag.default if " " in flag.default or not flag.default else f"`{flag.default}`"
        usage, variable = f"{flag.name} {flag.value}".strip(), flag.variable and f"`{flag.variable}`"
        lines.append(f"| `{usage}` | {variable} | {', '.join(names)} | {default} | {flag.meaning} |")
    return "\n".join(lines) + "\n"


def reference():
    sections = {}

    def note(title, flag, user):
        if flag.name not in EVERYWHERE:
            plain = Flag(**vars(flag) | {"section": ""})
            sections.setdefault(title, {}).setdefault(plain, []).append(user)

    for program in PROGRAMS:
        for flag in flags_of(program):
            # clap carries a heading on to the next flags, which puts this one under two.
            general = flag.section == "Options" or flag.name == "--max-streams"
            note("Listeners, nodes and storage" if general else flag.section, flag, SHORT_NAMES[program])
    for command in [each for name in OPERATORS_COMMANDS for each in commands("plenum", name)]:
        inherited = flags_of(*command[:2]) if command[2:] else []
        for flag in flags_of(*command):
            if flag not in inherited:
                note("The operator's commands", flag, f"`{' '.join(command[1:])}`")
    return "".join(table(title, users) for title, users in sections.items())


def current_page():
    return PAGE.read_text().partition(MARK)[0] + MARK + reference()


if __name__ == "__main__":
    PAGE.write_text(current_page())
