"""Every command's options, read from the release's help and each tried on the release."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from scene import Json, Scene, write

# A value that each kind of argument takes, by the name that the help gives it.
EXAMPLES = {
    "DIR": "some/folder",
    "FILE": "some/file",
    "N": "2",
    "NAME": "aws",
    "NAME=NAMESPACE/NAME": "acme=example/acme",
    "NAME=VALUE": "name=value",
    "NAME=VALUE|FILE": "name=value",
    "NAME@VERSION": "aws@6.46.0",
    "PROVIDER": "aws",
    "REQUIREMENT": ">=7.0.0",
    "RUN": "20261225T120000.000000Z-1",
    "TARGET": "some/state.tfstate",
    "TIME": "30s",
    "VERSION": "1.5.7",
}

# Values that the help does not show: aliases, other cases and other forms.
UNLISTED = {
    "--disable": ["*", "aws,gcp"],
    "--enable": ["*", "aws,gcp"],
    "--format": ["JSON"],
    "--jobs": ["1", "1024"],
    "--lock-timeout": ["0", "100ms", "1h5m"],
    "--provider": ["aws@latest", "aws@v6.46.0"],
    "--provider-source": ["acme=registry.example.com/example/acme"],
    "--terraform-version": ["v1.5.7"],
    "schema NAME": ["feature-flags"],
}

ARGUMENT = re.compile(
    r"(?:(?P<short>-\w), )?(?P<long>--[\w-]+)?(?P<optional>\[=)? ?"
    r"(?:[<\[](?P<value>[^>\]]+)[>\]]+)?(?P<many>\.\.\.)?"
)


def entries(help_text: str, is_wanted: Callable[[str], bool]) -> list[str]:
    """The entries under the wanted headings, each joined into one line."""
    found, heading = [], ""
    for line in help_text.splitlines():
        if re.fullmatch(r"\w[\w ]*:", line):
            heading = line
        elif is_wanted(heading) and re.match(r"  \S|      --", line):
            found.append(line.strip())
        elif is_wanted(heading) and line.startswith(" "):
            found[-1] += "  " + line.strip()
    return found


def describe(scene: Scene, command: str, entry: str) -> Json:
    def accepts(words: str) -> bool:
        return scene.run(f"{command} {words} --help").returncode == 0

    parts = ARGUMENT.match(entry)
    assert parts, "every part of the pattern is optional"
    long, value = parts["long"], parts["value"]
    words = " ".join(entry.split())
    argument: Json = {"name": long or value}
    if value:
        listed = re.search(r"\[possible values: ([^]]+)]", words)
        values = listed[1].split(", ") if listed else [EXAMPLES[value]]
        argument["values"] = values + UNLISTED.get(long or f"{command} {value}", [])
    # A default in words, such as "the last", is only a description.
    if default := re.search(r"\[default: ([^] ]+)]", words):
        argument["default"] = default[1]
    if parts["optional"]:
        argument["value_is_optional"] = True
    if not long:
        argument["repeats"] = bool(parts["many"])
        return argument
    given = f"={argument['values'][0]}" if value else ""
    argument["repeats"] = bool(value) and accepts(f"{long}{given} {long}{given}")
    has_one_dash = accepts(long[1:] + given)
    aliases = [parts["short"]] if parts["short"] else []
    argument["aliases"] = aliases + ([long[1:]] if has_one_dash else [])
    return argument


def commands(scene: Scene, command: str = "") -> Iterator[tuple[str, list[Json]]]:
    help_text = scene.run(f"{command} -h", exits=0).stdout
    listed = entries(help_text, lambda heading: heading not in ("", "Commands:"))
    yield command, [describe(scene, command, entry) for entry in listed]
    for entry in entries(help_text, lambda heading: heading == "Commands:"):
        if (name := entry.split()[0]) != "help":
            yield from commands(scene, f"{command} {name}".strip())


def record(program: Path, path: Path) -> None:
    blocks = []
    for command, arguments in commands(Scene(program)):
        lines = ",\n".join(f"    {json.dumps(argument)}" for argument in arguments)
        blocks.append(f'  "{command}": [\n{lines}\n  ]')
    write(path, "{\n" + ",\n".join(blocks) + "\n}\n")
