"""Reads a program's commands and options back from what --help prints."""
import re
import subprocess
import sys
from dataclasses import dataclass
from typing import Iterator


@dataclass
class Option:
    letter: str
    name: str
    value: str
    help: str

    @property
    def spellings(self) -> list[str]:
        return [f"-{self.letter}"] * bool(self.letter) + [f"--{self.name}"]

    @property
    def choices(self) -> list[str]:
        return self.value.split("|") if re.fullmatch(r"[a-z]+(\|[a-z]+)+", self.value) else []

    @property
    def is_path(self) -> bool:
        return bool(re.search("FILE|DIR|PATH|SOCKET|PATTERN", self.value))


@dataclass
class Command:
    title: str  # as it is typed
    summary: str
    usage: str
    details: str
    options: list[Option]
    example: str

    @property
    def name(self) -> str:
        """Empty for the program itself."""
        return self.title.partition(" ")[2]

    @property
    def verbs(self) -> list[str]:
        """The fixed words that the first operand may be."""
        forms = self.usage.removeprefix(self.title).replace("[OPTIONS]", "").split(" | ")
        matches = (re.match(r"[ \[]*([a-z|]+)", form) for form in forms)
        return [word for match in matches if match for word in match[1].split("|")]

    @property
    def takes_container(self) -> bool:
        """An existing one, whose id can be completed."""
        return " ID" in self.usage and self.name not in ("create", "run")


def section(text: str, title: str) -> str:
    match = re.search(rf"^{title}:[ \n](.*?)(\n\n|\Z)", text, re.MULTILINE | re.DOTALL)
    return match[1] if match else ""


def read_option(line: str) -> Option:
    # A value's name has a capital or a bar in it, and ends at the first space.
    match = re.fullmatch(r" +(?:-(\w), )?--(\S+) ((?:[^ ]*[A-Z|][^ ]*)?) +(.*)", line) or \
        re.fullmatch(r" +(?:-(\w), )?--(\S+)() +(.*)", line)
    if not match:
        sys.exit(f"cannot read this option: {line}")
    return Option(*(part or "" for part in match.groups()))


def read_commands(words: list[str]) -> Iterator[Command]:
    """The program that `words` run, and then each of its commands."""
    text = subprocess.check_output([*words, "--help"], text=True)
    heading, _usage, third, *_ = text.split("\n\n")
    title, summary = heading.split(" - ", 1)
    yield Command(title, summary, section(text, "Usage").strip(),
                  "" if re.match(r"\w+:\n", third) else third,
                  list(map(read_option, section(text, "Options").splitlines())),
                  section(text, "Example").strip())
    for line in section(text, "Commands").splitlines():
        yield from read_commands([*words, line.split()[0]])
