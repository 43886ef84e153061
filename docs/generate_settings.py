"""Prints the settings page with fresh tables: python docs/generate_settings.py --write updates it."""

import sys
from collections import defaultdict
from inspect import Parameter
from pathlib import Path

from connectors.cli import COMMANDS, build_app

PAGE = Path(__file__).with_name("settings.md")
MARKER = "<!-- The rest comes from the code: python docs/generate_settings.py --write -->\n"


def default_of(argument) -> str:
    value = argument.field_info.default
    if argument.required:
        return "required"
    return "" if value is False or value in (None, (), Parameter.empty) else f"`{value}`"


def tables() -> str:
    app = build_app()
    groups = defaultdict(lambda: defaultdict(list))
    for command in COMMANDS:
        for argument in app[command].assemble_argument_collection(parse_docstring=True):
            if argument.show and argument.name.startswith("--") and not argument.children:
                meaning = " ".join(argument.parameter.help.split())
                if choices := argument.get_choices():
                    meaning += " One of " + ", ".join(f"`{choice}`" for choice in choices) + "."
                group = argument.parameter.group[0].name.replace("Parameters", "General")
                groups[group][argument.name, default_of(argument), meaning].append(command)
    lines = []
    for group, options in groups.items():
        lines += ["", f"## {group}", "", "| Option | Commands | Default | Meaning |", "|---|---|---|---|"]
        for (name, default, meaning), commands in options.items():
            lines.append(f"| `{name}` | {', '.join(commands)} | {default} | {meaning} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    page = PAGE.read_text().partition(MARKER)[0] + MARKER + tables()
    if "--write" in sys.argv:
        PAGE.write_text(page)
    else:
        print(page, end="")
