"""`paddock sandbox` and the commands around it, against bubblewrap, Codex and no sandbox."""
import json
import time
from pathlib import Path
from typing import Callable, Optional

from groups import Bench, group
from measure import Command, Rival, Row, Sample, output, timed, timed_inside

DENY = ("--deny", "*.key")

# Each leaves the tree as it found it.
WORK = {
    "git status": "git status --porcelain",
    "grep -r": "grep -r --include='*.c' value_7 p*",
    "a build": "for file in p0/m0/d[0-3]/f*.c; do cc -O1 -c -o out.o $file; done; rm out.o",
    "a test run": "for _ in {1..20}; do python3 -c 'import json, unittest'; done",
}


def repository(tree: Path) -> Path:
    """Commits the ordinary files."""
    if not (tree / ".git").exists():
        (tree / ".gitignore").write_text("*.key\n")
        git = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com",
               "-c", "gc.auto=0"]
        output(*git, "init", cwd=tree)
        time.sleep(1.1)  # git rereads every file that is no older than its index
        output(*git, "add", "-A", cwd=tree)
        output(*git, "commit", "-m", "Start", cwd=tree)
    return tree


def bubblewrap(bench: Bench, workspace: Path, target: float, *options: str) -> list[Rival]:
    if "bwrap" not in bench.programs:
        return []
    command: Command = [
        bench.programs["bwrap"], "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/",
        "--dev", "/dev", "--proc", "/proc", "--bind", workspace, workspace, *options, "true"]
    name = "bubblewrap, a bind each" if options else "bubblewrap, no policy"
    return [Rival(name, timed(command, cwd=workspace), target)]


@group("sandbox")
def start_up(bench: Bench) -> None:
    """`sandbox -- true`: the default policy, and 1,000 denied files"""
    small = repository(bench.tree("large", 200))
    (small / ".env").write_text("TOKEN=1\n")
    rivals = bubblewrap(bench, small, 1)
    if "codex" in bench.programs:
        codex = [bench.programs["codex"], "sandbox", "-c", "sandbox_mode=workspace-write", "true"]
        rivals.append(Rival("Codex", timed(codex, cwd=small), 0.1))
    bench.results.compare("sandbox -- true, small repository",
                          timed([*bench.sandbox(), "true"], cwd=small), *rivals)

    tree = bench.tree("scattered", 1000)
    binds = [word for key in tree.rglob("*.key") for word in ("--ro-bind", "/dev/null", str(key))]
    bench.results.compare("sandbox -- true, 1,000 scattered denied",
                          timed([*bench.sandbox(*DENY), "true"], cwd=tree),
                          *bubblewrap(bench, tree, 0.02, *binds), runs=9)


def private_megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("Private_Dirty")) / 1024


@group("named")
def named(bench: Bench) -> None:
    """a command in a named sandbox"""
    for label, tree in (("small", bench.tree("large", 200)),
                        ("10,000 denied", bench.tree("scattered", 10000))):
        command = [*bench.sandbox(*DENY, "--name", tree.name), "true"]
        bench.results.compare(f"named sandbox, {label}", timed(command, cwd=tree),
                              *bubblewrap(bench, tree, 0.6))


@group("helper", root=True)
def helper(bench: Bench) -> None:
    """the memory of an idle helper, which only root may read"""
    output(*bench.sandbox(*DENY, "--name", "idle"), "true", cwd=bench.tree("large", 200))
    record = next(Path("/run/paddock").rglob("state.json"))
    pid = json.loads(record.read_text())["keeper"]["pid"]
    bench.results.rows.append(Row("an idle helper", private_megabytes(pid), target=2, unit="MB"))


def compare_work(bench: Bench, label: str, work: str, tree: Path, sandbox: Command, target: float,
                 warm_up: bool = False, floor: Optional[Sample] = None) -> None:
    bench.results.compare(f"{work}, {label}", timed_inside(sandbox, WORK[work], tree, warm_up),
                          Rival("native", timed_inside([], WORK[work], tree, warm_up), target),
                          runs=15, spaced=False, floor=floor)


@group("inside")
def inside(bench: Bench) -> None:
    """ordinary work in a sandbox with no view, on 11,000 files; 1 GB through stdout"""
    tree = repository(bench.tree("large", 11000))
    for work in WORK:
        compare_work(bench, "no view", work, tree, bench.sandbox(*DENY), 1.05,
                     floor=timed_inside([bench.programs["floor"], "confine"], WORK[work], tree))

    def piped(*wrapper: object, errors: str = "") -> Sample:
        script = f'"$@" dd if=/dev/zero bs=64k count=16k status=none {errors} | cat >/dev/null'
        return timed([bench.programs["bash"], "-o", "pipefail", "-c", script, "-",
                      *map(str, wrapper)], cwd=tree)

    bench.results.compare("1 GB through stdout", piped(*bench.sandbox()),
                          Rival("a plain pipe", piped(), 1.2), runs=9, spaced=False)
    bench.results.compare("1 GB watched for denials", piped(*bench.sandbox(), errors="2>&1"),
                          Rival("a plain pipe", piped(), 1.2), runs=9, spaced=False)


@group("view")
def view(bench: Bench) -> None:
    """the same work with the whole workspace behind a view"""
    tree = repository(bench.tree("large", 11000))
    sandbox = bench.sandbox(*DENY, "--mount-budget", "0")
    output(*sandbox, "grep", f" {tree} .* - fuse", "/proc/self/mountinfo", cwd=tree)
    for work in ("git status", "grep -r"):
        compare_work(bench, "first touch of a view", work, tree, sandbox, 4)
    compare_work(bench, "second touch of a view", "git status", tree, sandbox, 1.3, warm_up=True)
    compare_work(bench, "in a view", "a build", tree, sandbox, 1.2)


def compare_growth(bench: Bench, work: str, sample: Callable[[int], Sample], size: int) -> None:
    bench.results.compare(f"{work}: {size * 10:,}", sample(size * 10),
                          Rival(f"the same, {size:,}", sample(size), 10), runs=9, spaced=False)


@group("growth")
def growth(bench: Bench) -> None:
    """ten times the input takes at most ten times as long"""
    for name, *words in (("plan",), ("why", "read", "p0/m0/d0/f0.c"), ("describe",)):
        compare_growth(bench, f"{name}, denied files", lambda count: timed(
            [bench.paddock, name, *DENY, *words], cwd=bench.tree("scattered", count)), 2000)

    def explained(count: int) -> Sample:
        """Status 1 says that a denial was found."""
        tree, log = bench.tree("scattered", 2000), bench.scratch / f"log-{count}"
        denied = next(tree.rglob("*.key"))
        ten_lines = "cc -c main.c\n" * 9 + f"cat: {denied}: Permission denied\n"
        log.write_text(ten_lines * (count // 10))
        return timed([bench.programs["bash"], "-c", '"$@"; [ $? = 1 ]', "-",
                      bench.paddock, "explain", *DENY], cwd=tree, stdin=log)

    compare_growth(bench, "explain, lines of output", explained, 10000)

    def fed(command: Command, request: Callable[[str], object]) -> Callable[[int], Sample]:
        def sample(count: int) -> Sample:
            path = bench.scratch / f"request-{count}.json"
            path.write_text(json.dumps(request(" && ".join(["ls src"] * count))))
            return timed(command, cwd=workspace, stdin=path)
        return sample

    workspace = bench.directory("empty")
    if "paddock-review" in bench.programs:
        compare_growth(bench, "the reviewer, commands in a line", fed(
            [bench.programs["paddock-review"]],
            lambda line: {"command": line, "cwd": str(workspace)}), 500)
        compare_growth(bench, "the hook, commands in a line", fed(
            ["/usr/bin/env", f"CLAUDE_PROJECT_DIR={workspace}", bench.programs["paddock-hook"],
             "claude"],
            lambda line: {"session_id": "bench", "cwd": str(workspace), "tool_name": "Bash",
                          "tool_input": {"command": line}}), 500)
