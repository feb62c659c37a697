"""Timing commands side by side."""
import os
import shlex
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Optional, Sequence, Union

Command = Sequence[Union[str, Path]]

# Takes one measurement: seconds, unless the row has another unit.
Sample = Callable[[], float]

# Back to back, each contender has short bursts, so that it pays for its own teardown.
BURST = 5
PAUSE = 0.1


class Failed(Exception):
    """A command did not succeed, so its time would mean nothing."""


@dataclass
class Row:
    work: str
    value: float
    against: str = ""
    reference: float = 1
    target: Optional[float] = None  # the most that value / reference should be
    unit: str = "ms"
    spaced_ratio: Optional[float] = None
    floor_ratio: Optional[float] = None  # of the least that any program could do

    @property
    def ratio(self) -> float:
        return self.value / self.reference

    @property
    def missed(self) -> bool:
        return self.target is not None and max(self.ratio, self.spaced_ratio or 0) > self.target


@dataclass
class Rival:
    name: str
    sample: Sample
    target: Optional[float] = None


def output(*command: Union[str, Path], cwd: Optional[Path] = None) -> str:
    """Runs a command untimed. Its output goes to files, which a container may keep open."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        status = subprocess.call(command, cwd=cwd, stdout=out, stderr=errors)
        out.seek(0)
        errors.seek(0)
        if status:
            raise Failed(f"{shlex.join(map(str, command))[:300]}: status {status}\n{errors.read()}")
        return out.read()


def timed(*commands: Command, cwd: Optional[Path] = None, stdin: Path = Path(os.devnull),
          before: Callable[[], object] = lambda: None) -> Sample:
    """The time from spawning the first command to reaping the last. `before` is not counted."""
    argvs = [list(map(str, command)) for command in commands]
    environment = dict(os.environ)

    def sample() -> float:
        before()
        os.chdir(cwd or "/")
        with stdin.open() as source, tempfile.TemporaryFile("w+") as log:
            actions = [(os.POSIX_SPAWN_DUP2, file.fileno(), number)
                       for number, file in enumerate((source, log, log))]
            start = time.perf_counter()
            for argv in argvs:
                pid = os.posix_spawn(argv[0], argv, environment, file_actions=actions)
                status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
                if status:
                    log.seek(0)
                    raise Failed(f"{shlex.join(argv)[:300]}: status {status}\n{log.read()[-2000:]}")
            return time.perf_counter() - start
    return sample


def timed_inside(wrapper: Command, script: str, cwd: Path, warm_up: bool = False) -> Sample:
    """The time of a shell script under `wrapper`, without the wrapper's own start and end."""
    quiet = f"{{ {script}; }} | wc -c >/dev/null"
    program = f"{quiet if warm_up else ':'}; start=$EPOCHREALTIME; {quiet}; " \
        "echo $start $EPOCHREALTIME"

    def sample() -> float:
        start, end = output(*wrapper, "bash", "-eo", "pipefail", "-c", program, cwd=cwd).split()
        return float(end) - float(start)
    return sample


def peak_megabytes(command: Command, cwd: Path) -> float:
    """Through a small program, since a child's figure starts from its parent's."""
    with tempfile.NamedTemporaryFile("r") as report:
        output("time", "-f", "%M", "-o", report.name, *command, cwd=cwd)
        return int(report.read()) / 1024


def medians(samples: Sequence[Sample], runs: int, burst: int, pause: float) -> list[float]:
    taken: list[list[float]] = [[] for _ in samples]
    for turn in range(-(-runs // burst)):
        for place in range(len(samples)):
            index = (turn + place) % len(samples)
            for _ in range(burst):
                time.sleep(pause)
                taken[index].append(samples[index]())
    return [statistics.median(values) for values in taken]


@dataclass
class Results:
    effort: float  # scales the number of runs
    rows: list[Row] = field(default_factory=list)

    def compare(self, work: str, subject: Sample, *rivals: Rival, runs: int = 100,
                spaced: bool = True, floor: Optional[Sample] = None) -> None:
        """Adds a row for each rival, from one interleaved run after a warm-up."""
        samples = [subject, *(rival.sample for rival in rivals), *([floor] if floor else [])]
        runs = max(3, round(runs * self.effort))
        for sample in samples:
            sample()
        close = medians(samples, runs, BURST if runs >= 4 * BURST else 1, 0)
        apart = medians(samples, max(3, runs // 4), 1, PAUSE) if spaced else None
        if not rivals:
            self.rows.append(Row(work, close[0] * 1000))
        for index, rival in enumerate(rivals, 1):
            self.rows.append(Row(work, close[0] * 1000, rival.name, close[index] * 1000,
                                 rival.target, "ms", apart[0] / apart[index] if apart else None,
                                 close[-1] / close[index] if floor else None))
