"""What an agent pays for the hook and the reviewer on each command and each file tool."""
import json
import subprocess
from pathlib import Path
from typing import Any

from groups import Bench, group
from measure import Row, medians, timed

COMMAND = "npm install 2>&1 | tail -20 && git status --short"
RULES = 100
TARGET_MS = 2


def end_sandboxes(paddock: str) -> None:
    for name in subprocess.check_output([paddock, "list", "--quiet"], text=True).split():
        if name.startswith("agent-"):
            subprocess.run([paddock, "delete", "--force", name], check=True)


@group("agents")
def agents(bench: Bench) -> None:
    """the hook's and the reviewer's own time, with 100 rules of each kind"""
    workspace = bench.directory("workspace")
    rules = [f"tool{number} run" for number in range(RULES)]

    def save(path: Path, content: dict[str, Any]) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content))
        return path

    def add_row(work: str, request: dict[str, Any], program: str, *words: str) -> None:
        command, path = [bench.programs[program], *words], save(bench.scratch / "input", request)
        answer = subprocess.check_output(command, cwd=workspace, input=path.read_bytes())
        if b'"deny"' in answer:
            raise RuntimeError(f"{work}: {answer.decode()}")
        sample = timed(command, cwd=workspace, stdin=path)
        runs = max(3, round(200 * bench.results.effort))
        seconds = medians([sample], runs, 1, 0)[0]
        bench.results.rows.append(Row(work, seconds * 1000, target=TARGET_MS))

    save(Path.home() / ".config/paddock/permissions.json", {"allow": rules, "block": rules})
    save(Path.home() / ".claude/settings.json",
         {"permissions": {"deny": [f"Bash({rule} *)" for rule in rules]}})
    start = {"session_id": "bench", "cwd": str(workspace), "hook_event_name": "UserPromptSubmit"}
    subprocess.run([bench.programs["paddock-hook"], "codex"], input=json.dumps(start).encode(),
                   check=True)
    for harness, tool in (("claude", "Bash"), ("codex", "Bash"), ("cursor", "Shell")):
        for work, first_line in (("no grant", ""), ("a grant", "# paddock: --allow-host @npm\n")):
            add_row(f"hook for {harness}, {work}",
                    {"session_id": "bench", "cwd": str(workspace), "tool_name": tool,
                     "tool_input": {"command": first_line + COMMAND}}, "paddock-hook", harness)
    # The first call starts the sandbox, in which the later ones open the file.
    (workspace / "main.c").write_text("int main;\n")
    (workspace / ".env").write_text("API_TOKEN=sk-live-0123456789abcdefghij\n")
    try:
        for work, tool, name in (("Read of a file", "Read", "main.c"),
                                 ("Edit of a file", "Edit", "main.c"),
                                 ("Read of .env", "Read", ".env")):
            add_row(f"hook for claude, {work}",
                    {"session_id": "bench", "cwd": str(workspace), "tool_name": tool,
                     "tool_input": {"file_path": str(workspace / name)}}, "paddock-hook", "claude")
    finally:
        end_sandboxes(bench.paddock)
    add_row("reviewer, built-in rules", {"command": COMMAND, "grants": {"allowHost": ["@npm"]}},
            "paddock-review")
