"""The OCI commands, against crun and runc on the same bundle."""
import json
import os
import platform
import statistics
from pathlib import Path
from typing import Any, Callable, Optional

from groups import TESTS, Bench, group
from measure import Command, Rival, Row, Sample, output, peak_megabytes, timed
from sandboxes import bubblewrap, repository

PODMAN_PROFILE = Path("/usr/share/containers/seccomp.json")
CGROUPS = Path("/sys/fs/cgroup")
V2_CONTROLLERS = CGROUPS / "cgroup.controllers"
Config = dict[str, Any]


def podman_seccomp() -> Config:
    """What podman makes of its profile for a container with none of the capabilities it names."""
    profile = json.loads(PODMAN_PROFILE.read_text())
    machine = platform.machine()
    arch = {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine)
    native = f"SCMP_ARCH_{machine.upper()}"
    return {
        "defaultAction": profile["defaultAction"],
        "defaultErrnoRet": profile["defaultErrnoRet"],
        "architectures": [native, *(name for row in profile["archMap"]
                                    if row["architecture"] == native
                                    for name in row["subArchitectures"])],
        "syscalls": [
            {key: rule[key] for key in ("names", "action", "args", "errnoRet") if rule.get(key)}
            for rule in profile["syscalls"]
            if "caps" not in rule["includes"] and arch in rule["includes"].get("arches", [arch])
        ],
    }


def make_bundle(bench: Bench, name: str, *args: str,
                edit: Callable[[Config], None] = lambda config: None) -> Path:
    bundle = bench.directory(name)
    output(bench.paddock, "spec", *(["--rootless"] if os.geteuid() else []), cwd=bundle)
    config = json.loads((bundle / "config.json").read_text())
    config["root"]["path"] = str(bench.busybox_root())
    config["process"].update(terminal=False, args=args)
    if V2_CONTROLLERS.exists() and "+EBPF" not in crun_version(bench):
        config["linux"].pop("resources", None)
    edit(config)
    (bundle / "config.json").write_text(json.dumps(config))
    return bundle


def crun_version(bench: Bench) -> str:
    """Some builds of crun cannot apply device rules on v2; then no runtime is given any."""
    return output(bench.programs["crun"], "--version") if "crun" in bench.programs else "+EBPF"


def runtimes(bench: Bench, *names: str) -> dict[str, str]:
    return {name: bench.programs[name] for name in ("paddock", *names) if name in bench.programs}


def against_runtimes(bench: Bench, work: str, sample: Callable[[str, str], Sample],
                     peers: tuple[str, ...] = ("crun", "runc"), target: float = 0.5,
                     runs: int = 100, spaced: bool = True, floor: Optional[Sample] = None) -> None:
    """`sample` takes a runtime's path and its name, which serves as a container's id."""
    samples = {name: sample(path, name) for name, path in runtimes(bench, *peers).items()}
    subject = samples.pop("paddock")
    rivals = [Rival(name, peer, target if name == "crun" else None)
              for name, peer in samples.items()]
    bench.results.compare(work, subject, *rivals, runs=runs, spaced=spaced, floor=floor)


def compare_run(bench: Bench, work: str, bundle: Path, floor: Optional[Sample] = None) -> None:
    against_runtimes(bench, work, lambda runtime, name: timed([runtime, "run", name], cwd=bundle),
                     floor=floor)


def floor_of_run(bench: Bench, name: str) -> list[str]:
    """The command for the default bundle's floor. Empty unless root has cgroup v1."""
    if os.geteuid() or V2_CONTROLLERS.exists():
        return []
    os.environ["FLOOR_CPUS"] = (CGROUPS / "cpuset/cpuset.cpus").read_text()
    return [bench.programs["floor"], "run", name, str(bench.busybox_root()),
            *(path.parent.name for path in CGROUPS.glob("*/tasks") if not path.parent.is_symlink())]


@group("run-v1", root=True, cgroups="v1")
@group("run-v2", root=True, cgroups="v2")
@group("run-rootless")
def run(bench: Bench) -> None:
    """`run` of `true`"""
    limits = os.geteuid() == 0 and \
        (not V2_CONTROLLERS.exists() or "memory" in V2_CONTROLLERS.read_text())

    def as_podman(config: Config) -> None:
        config["linux"]["seccomp"] = podman_seccomp()
        if limits:
            config["linux"].setdefault("resources", {}).update(
                memory={"limit": 1 << 28}, pids={"limit": 2048},
                cpu={"quota": 200000, "period": 100000})

    floor = floor_of_run(bench, "floor")
    compare_run(bench, "run, default bundle", make_bundle(bench, "plain", "true"),
                timed(floor) if floor else None)
    if PODMAN_PROFILE.exists():
        compare_run(bench, "run, podman's seccomp profile" + " and limits" * limits,
                    make_bundle(bench, "podman", "true", edit=as_podman))


@group("lifecycle", root=True)
def lifecycle(bench: Bench) -> None:
    """create, start and delete as an engine calls them; exec; peak memory"""
    bundle = make_bundle(bench, "true", "true")
    against_runtimes(bench, "create, start, delete", lambda runtime, name: timed(
        [runtime, "create", "--pid-file", "pid", name], [runtime, "start", name],
        [runtime, "delete", "--force", name], cwd=bundle))

    waiting = make_bundle(bench, "sleep", "sleep", "3600")
    for name, runtime in runtimes(bench, "crun", "runc").items():
        output(runtime, "run", "--detach", f"{name}-waits", cwd=waiting)
    against_runtimes(bench, "exec", lambda runtime, name: timed(
        [runtime, "exec", f"{name}-waits", "true"]))

    peaks = {name: statistics.median(peak_megabytes([path, "run", name], bundle) for _ in range(9))
             for name, path in runtimes(bench, "crun").items()}
    if "crun" in peaks:
        bench.results.rows.append(
            Row("peak memory of run", peaks["paddock"], "crun", peaks["crun"], 1, "MB"))


def in_parallel(bench: Bench, count: int, width: int, *command: str) -> Command:
    """Runs the command for each number below `count`, which takes the place of "{}"."""
    numbers = bench.scratch / f"{count}.txt"
    numbers.write_text("".join(f"{number}\n" for number in range(count)))
    return [bench.programs["xargs"], "-a", numbers, f"-P{width}", "-I{}", *command]


@group("crowd", root=True)
def crowd(bench: Bench) -> None:
    """200 containers started 16 at a time; state, kill and list among 1,000"""
    bundle = make_bundle(bench, "true", "true")
    floor = floor_of_run(bench, "floor{}")
    against_runtimes(bench, "200 runs, 16 at a time", lambda runtime, name: timed(
        in_parallel(bench, 200, 16, runtime, "run", name + "{}"), cwd=bundle),
        peers=("crun",), runs=7, spaced=False,
        floor=timed(in_parallel(bench, 200, 16, *floor)) if floor else None)

    def without_network(config: Config) -> None:
        config["linux"]["namespaces"].remove({"type": "network"})

    waiting = make_bundle(bench, "sleep", "sleep", "3600", edit=without_network)
    for name, runtime in runtimes(bench, "crun").items():
        output(*in_parallel(bench, 1000, 4, runtime, "run", "-d", name + "{}"), cwd=waiting)
    for words in ("state {}500", "kill {}500 CONT", "list"):
        against_runtimes(bench, f"{words.split()[0]}, 1,000 containers",
                         lambda runtime, name: timed([runtime, *words.format(name).split()]),
                         peers=("crun",))


@group("mounts", root=True)
def mounts(bench: Bench) -> None:
    """`run` and `sandbox` on a host with 2,000 mounts"""
    top = bench.directory("mounts")
    output("mount", "-t", "tmpfs", "tmpfs", top)
    for doubling in range(11):
        output("mount", "--mkdir", "--rbind", top, top / str(doubling))
    compare_run(bench, "run, 2,000 mounts on the host", make_bundle(bench, "plain", "true"))
    small = repository(bench.tree("large", 200))
    bench.results.compare("sandbox -- true, 2,000 mounts on the host",
                          timed([*bench.sandbox(), "true"], cwd=small),
                          *bubblewrap(bench, small, 1), runs=30)


@group("engines", root=True)
def engines(bench: Bench) -> None:
    """`podman run --rm` and `ctr run --rm`"""
    image = "localhost/test:latest"
    commands: dict[str, tuple[str, Callable[[str, str], Command]]] = {
        "podman": ("podman", lambda path, name: ["--runtime", path, "run", "--rm", image]),
        "containerd": ("ctr",
                       lambda path, name: ["run", "--rm", "--runc-binary", path, image, name]),
    }
    for engine, (client, arguments) in commands.items():
        if client not in bench.programs:
            continue
        variables = output(TESTS / "start-engine", engine, bench.scratch / engine,
                           bench.busybox_root())
        os.environ.update(line.partition("=")[::2] for line in variables.splitlines())
        against_runtimes(bench, f"{client} run --rm", lambda runtime, name: timed(
            [bench.programs[client], *arguments(runtime, name), "true"]), target=1, runs=30)
