"""Filtered egress, against a plain relay and a direct connection. All of it is on loopback."""
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from groups import Bench, group
from measure import Command, Failed, Rival, Row, Sample, medians, output
from traffic import BLOCKS, CONNECTIONS

NAME = "server.test"


def start(stack: ExitStack, *command: str) -> "subprocess.Popen[bytes]":
    process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
    stack.callback(process.kill)
    return process


def start_relay(stack: ExitStack, server_port: int) -> int:
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port: int = placeholder.getsockname()[1]
    start(stack, "socat", f"TCP-LISTEN:{port},bind=127.0.0.1,fork,reuseaddr,backlog=4096",
          f"TCP:127.0.0.1:{server_port}")
    for _ in range(500):
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                return port
        time.sleep(0.01)
    raise Failed("socat does not listen")


def prepare_workspace(bench: Bench) -> Path:
    """It has the programs for both ends of the traffic. NAME leads to loopback from now on."""
    workspace = bench.directory("workspace")
    for name in ("traffic.py", "tls_traffic.py"):
        shutil.copy(Path(__file__).with_name(name), workspace)
    (bench.scratch / "hosts").write_text(f"127.0.0.1 localhost {NAME}\n")
    output("mount", "--bind", bench.scratch / "hosts", "/etc/hosts")
    return workspace


def start_server(stack: ExitStack, *command: str) -> int:
    """Returns its port."""
    server = start(stack, *command)
    assert server.stdout
    return int(server.stdout.readline())


@group("network", root=True)
def network(bench: Bench) -> None:
    """egress: throughput, the cost of a connection, and 1,000 at once"""
    workspace = prepare_workspace(bench)
    traffic = ["python3", str(workspace / "traffic.py")]

    def client(wrapper: Command, *words: object) -> Sample:
        return lambda: float(output(*wrapper, *traffic, *map(str, words), cwd=workspace))

    with ExitStack() as stack:
        port = start_server(stack, *traffic, "serve")
        relay = start_relay(stack, port)
        sandbox = bench.sandbox("--allow-host", NAME, "--allow-host", f"localhost:{port}")
        for way, *proxy in (("CONNECT", "proxy"), ("no proxy",)):
            for work in ("download", "upload"):
                bench.results.compare(
                    f"{work} {BLOCKS} MB, {way}", client(sandbox, work, NAME, port, *proxy),
                    Rival("socat", client([], work, NAME, relay), 1 / 0.8), runs=5, spaced=False)
            inside, direct = medians([client(sandbox, "connect", NAME, port, *proxy),
                                      client([], "connect", NAME, port)], 3, 1, 0)
            bench.results.rows.append(Row(f"added to a connection, {way}",
                                          (inside - direct) * 1000 / CONNECTIONS, target=1))
            bench.results.compare(f"{CONNECTIONS:,} connections held, {way}",
                                  client(sandbox, "hold", NAME, port, *proxy), runs=3, spaced=False)
