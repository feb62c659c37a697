"""The list of groups, and what a group has to work with."""
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from measure import Command, Results, output

TESTS = Path(__file__).resolve().parent.parent


@dataclass
class Bench:
    """One group's run. It has its own scratch directory, home and namespaces."""
    scratch: Path
    programs: dict[str, str]  # paddock's, and the peers that are installed
    results: Results

    @property
    def paddock(self) -> str:
        return self.programs["paddock"]

    def sandbox(self, *options: str) -> Command:
        return [self.paddock, "sandbox", *options, "--"]

    def tree(self, layout: str, count: int) -> Path:
        path = self.scratch / f"{layout}-{count}"
        if not path.exists():
            output(self.programs["make-tree"], layout, str(count), path)
            os.sync()
        return path

    def directory(self, name: str) -> Path:
        (self.scratch / name).mkdir(exist_ok=True)
        return self.scratch / name

    def busybox_root(self) -> Path:
        root = self.scratch / "rootfs"
        if not root.exists():
            for name in ("bin", "dev", "etc", "proc", "sys"):
                (root / name).mkdir(parents=True)
            for name in ("true", "sleep"):
                shutil.copy(self.programs["busybox"], root / "bin" / name)
        return root


@dataclass
class Group:
    function: Callable[[Bench], None]
    root: bool
    cgroups: str
    by_default: bool


GROUPS: dict[str, Group] = {}
Function = Callable[[Bench], None]


def group(name: str, root: bool = False, cgroups: str = "auto",
          by_default: bool = True) -> Callable[[Function], Function]:
    """Registers a function that adds rows. Unless `root`, it runs as an ordinary user."""
    def register(function: Function) -> Function:
        GROUPS[name] = Group(function, root, cgroups, by_default)
        return function
    return register
