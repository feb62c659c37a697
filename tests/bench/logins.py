"""What --secret costs a start and a request. All of it is on loopback.

The rival is `srt`, of npm's @anthropic-ai/sandbox-runtime, which also opens TLS to fill in a token.
"""
import json
import os
from contextlib import ExitStack
from pathlib import Path

from groups import Bench, group
from measure import Command, Rival, Row, Sample, medians, output, timed
from network import NAME, prepare_workspace, start_server
from tls_traffic import MEGABYTES

TOKEN = "ghp_Zq7BenchmarkW3kX9vB2nM5cL8hJ4gF6dS1a"


def write_json(path: Path, content: object) -> str:
    path.write_text(json.dumps(content))
    return str(path)


def make_certificate(bench: Bench) -> str:
    """Has every program trust it, and returns the server's file."""
    key, certificate = bench.scratch / "key.pem", bench.scratch / "certificate.pem"
    output("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
           "-nodes", "-subj", f"/CN={NAME}", "-addext", f"subjectAltName=DNS:{NAME}",
           "-keyout", key, "-out", certificate)
    key.write_text(key.read_text() + certificate.read_text())
    os.environ.update(SSL_CERT_FILE=str(certificate), NODE_EXTRA_CA_CERTS=str(certificate))
    return str(key)


def srt_command(bench: Bench, port: int) -> Command:
    settings = write_json(bench.scratch / "srt.json", {
        "network": {"allowedDomains": [NAME, f"127.0.0.1:{port}"], "deniedDomains": [],
                    "tlsTerminate": {}},
        "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []},
        "credentials": {"envVars": [{"name": "TOKEN", "mode": "mask", "injectHosts": [NAME]}]}})
    return [bench.programs["srt"], "--settings", settings, "--"]


def compare_starts(bench: Bench) -> None:
    def start(*options: str, workspace: str = "plain") -> Sample:
        return timed([*bench.sandbox("--allow-host", NAME, *options), "true"],
                     cwd=bench.directory(workspace))

    unused = write_json(bench.scratch / "unused.json",
                        {"secrets": {"UNSET": {"hosts": [NAME], "optional": True}}})
    empty = write_json(bench.scratch / "empty.json", {})
    bench.results.compare("start, with a secret that has no value", start("--policy", unused),
                          Rival("no secret", start("--policy", empty), 1.05))
    (bench.directory("dotenv") / ".env").write_text(f"TOKEN={TOKEN}\n")
    bench.results.compare("start, with a secret in the .env", start(workspace="dotenv"),
                          Rival("no secret", start()))
    bench.results.compare("start, with --secret",
                          start("--secret", f"TOKEN={NAME}", workspace="dotenv"),
                          Rival("no secret", start()))


@group("secrets", root=True)
def secrets(bench: Bench) -> None:
    """--secret: the start, the first and later requests, and throughput"""
    workspace = prepare_workspace(bench)
    traffic = ["python3", str(workspace / "tls_traffic.py")]
    compare_starts(bench)
    os.environ["TOKEN"] = TOKEN

    with ExitStack() as stack:
        port = start_server(stack, *traffic, "serve", make_certificate(bench))
        loopback = ("--allow-host", f"localhost:{port}")
        filled = bench.sandbox("--secret", f"TOKEN={NAME}", *loopback)
        tunnel = bench.sandbox("--env", "TOKEN", "--allow-host", NAME, *loopback)

        def client(wrapper: Command, work: str) -> Sample:
            return lambda: float(output(*wrapper, *traffic, work, NAME, str(port), cwd=workspace))

        def srt(work: str) -> list[Rival]:
            if "srt" not in bench.programs:
                return []
            return [Rival("sandbox-runtime", client(srt_command(bench, port), work), 0.5)]

        for work, title, most in (("first", "the first request", 5), ("later", "a later one", 0.3)):
            runs = max(3, round(15 * bench.results.effort))
            inside, direct = medians([client(filled, work), client([], work)], runs, 1, 0)
            bench.results.rows.append(Row(f"added to {title}", (inside - direct) * 1000,
                                          target=most))
            bench.results.compare(title, client(filled, work),
                                  Rival("a plain tunnel", client(tunnel, work)), *srt(work),
                                  runs=15, spaced=False)
        for work in ("download", "upload"):
            bench.results.compare(f"{work} {MEGABYTES} MB", client(filled, work),
                                  Rival("a plain tunnel", client(tunnel, work), 2), *srt(work),
                                  runs=7, spaced=False)
