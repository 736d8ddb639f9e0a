"""The MCP server: with the official client, and line by line."""

import json
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from harness import ROOT, built, need, system_driver

MODULES = ROOT / ".deps/node/node_modules"


def test_the_sdks_client_completes_the_loop(system):
    need(MODULES.exists(), "the MCP SDK, from npm")
    programs = [built("bin/vkreplay"), "work", built("bin/vkreplay-example")]
    client = ROOT / "tests/programs/mcp_client.cjs"
    system.execute("node", client, *programs, system_driver("radeon"), env={"NODE_PATH": MODULES})
    assert list((system.folder / "work").iterdir()) == []


def test_the_sdks_client_of_the_stateless_revision(system):
    need((MODULES / "@modelcontextprotocol/client").exists(), "the MCP client, from npm")
    programs = [built("bin/vkreplay"), "work", built("bin/vkreplay-example")]
    client = ROOT / "tests/programs/mcp_stateless_client.cjs"
    system.execute("node", client, *programs, env={"NODE_PATH": MODULES})


class Server:
    def __init__(self, bench):
        self.process = bench.start(
            built("bin/vkreplay"), "mcp", "--workspace", "work", stdin=subprocess.PIPE
        )

    def send(self, line):
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())

    def call(self, tool, **arguments):
        params = {"name": tool, "arguments": arguments}
        answer = self.send(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        )
        return answer["result"]["structuredContent"]

    def refusal(self, tool, **arguments):
        return self.call(tool, **arguments)["error"]["message"]


@pytest.fixture
def server(system):
    server = Server(system)
    server.call("capture", application=[str(built("bin/vkreplay-example"))], output="cap")
    server.call("recover_source", capture="cap")
    yield server
    assert server.process.communicate(timeout=30)[0] == "" and server.process.returncode == 0


@pytest.fixture
def empty_server(system):
    server = Server(system)
    yield server
    assert server.process.communicate(timeout=30)[0] == "" and server.process.returncode == 0


def test_each_request_is_answered_in_its_own_revision(empty_server):
    def request(method, params=(), **meta):
        meta = {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}
        message = {"id": 1, "method": method, "params": {"_meta": meta, **dict(params)}}
        return empty_server.send(json.dumps(message))

    newest = {"protocolVersion": "2026-07-28", "clientCapabilities": {}}
    found = request("server/discover", **newest)["result"]
    assert {"2026-07-28", "2025-11-25", "2024-11-05"} <= set(found["supportedVersions"])
    assert found["_meta"]["io.modelcontextprotocol/serverInfo"]["name"] == "vkreplay"
    listed = request("tools/list", **newest)["result"]
    for result in (found, listed):
        assert result["resultType"] == "complete" and {"ttlMs", "cacheScope"} <= set(result)
    assert request("tools/list")["result"] == {"tools": listed["tools"]}
    call = {"name": "list_captures"}
    assert request("tools/call", call, **newest)["result"]["resultType"] == "complete"
    assert "resultType" not in request("tools/call", call)["result"]
    assert request("ping")["result"] == {} and request("ping", **newest)["error"]["code"] == -32601
    # The stateless revision has no handshake, so a handshake cannot choose it.
    started = request("initialize", {"protocolVersion": "2026-07-28"})["result"]
    assert started["protocolVersion"] == "2025-11-25"

    error = request("tools/call", call, **{**newest, "protocolVersion": "2099-01-01"})["error"]
    assert error["code"] == -32022
    assert error["data"] == {"supported": found["supportedVersions"], "requested": "2099-01-01"}
    for key, value in newest.items():
        assert request("tools/list", **{key: value})["error"]["code"] == -32602
        assert request("tools/list", **{**newest, key: 1})["error"]["code"] == -32602
    for meta in (None, 1, []):
        assert request("server/discover", {"_meta": meta})["error"]["code"] == -32602


def test_the_default_list_is_short_and_one_tool_gives_the_rest(server):
    tools = server.send('{"id": 1, "method": "tools/list"}')["result"]["tools"]
    assert len(json.dumps(tools, separators=(",", ":"))) <= 25_000
    listed = {tool["name"]: tool["inputSchema"] for tool in tools}
    assert {"optimize", "apply", "find", "capture", "edit_source", "compare"} <= set(listed)
    rest = server.call("more_tools")["tools"]
    assert {"check", "pgo", "delete_capture"} <= set(rest) and not set(rest) & set(listed)

    # A client that validates a call must let the unlisted parameters pass.
    assert "iterations" not in listed["compare"]["properties"]
    assert "additionalProperties" not in listed["compare"]
    assert "iterations" in server.call("more_tools", name="compare")["inputSchema"]["properties"]
    result = server.call("more_tools", name="run", arguments={"capture": "cap", "iterations": 2})
    assert result["check"]["verdict"] == "bit-exact"
    assert "capture is missing" in server.refusal("more_tools", name="run", arguments={})
    assert "name is missing" in server.refusal("more_tools", arguments={})
    for name in ("absent", "more_tools"):
        assert "no other tool" in server.refusal("more_tools", name=name, arguments={})


@pytest.mark.parametrize("filler", [" ", "x"])
def test_the_server_answers_after_a_line_that_is_too_long(system, filler):
    process = Server(system).process
    ping = '{"id": 1, "method": "ping"}'
    text = f"{filler * (16 << 20)} {ping}\n\n{ping}\n"
    refusal, answer = map(json.loads, process.communicate(text, timeout=60)[0].splitlines())
    assert refusal["error"]["code"] == -32600 and answer["result"] == {}


def test_the_pages_of_a_patch_make_the_whole_patch(system, server):
    for name in ("a", "b"):
        shutil.copytree(system.folder / "work/cap", system.folder / "work/set" / name)
    for folder, text in [
        ("cap", "é€" * 9000 + '\n"\\\t\1' * 5000),
        ("set/a", "// a\n" * 5000),
        ("set/b", "// b\n" * 5000),
    ]:
        system.write(f"work/{folder}/source/long {folder[-1]}.glsl", text)
    for capture in ("cap", "set"):
        count = server.call("get_patch", capture=capture)["pages"]
        pages = [server.call("get_patch", capture=capture, page=n + 1) for n in range(count)]
        whole = system.vkreplay("source", f"work/{capture}", "--patch").out
        assert count > 2 and "".join(page["patch"] for page in pages) == whole
        assert f"1 to {count}" in server.refusal("get_patch", capture=capture, page=count + 1)


def test_edits_and_deletions_stay_in_the_workspace(system, server):
    outside = system.capture_example()
    secret = system.write("secret", "kept")
    system.write("work/notes/todo", "kept")
    (system.folder / "work/link").symlink_to(outside)
    (system.folder / "work/cap/source/link").symlink_to(secret)
    for path in ("../cap", str(outside), "link", ".", "", "cap/..", "notes", "cap/source"):
        assert server.refusal("delete_capture", capture=path)
    for file in (
        "../../../secret",
        str(secret),
        "link",
        "../capture.json",
        ".vkreplay/recipe.json",
    ):
        assert server.refusal("edit_source", capture="cap", file=file, new_text="lost")
        assert server.refusal("read_source", capture="cap", file=file)
    assert "inside the workspace" in server.refusal(
        "capture", application=["true"], output="../cap", force=True
    )
    assert secret.read_text() == (system.folder / "work/notes/todo").read_text() == "kept"
    system.vkreplay("check", "cap", "work/cap")
    assert [one["path"] for one in server.call("list_captures")["captures"]] == ["cap"]


def test_wrong_calls_are_explained(server):
    for line, code in [
        ("{", -32700),
        ("[]", -32600),
        ('{"id": 1, "method": "no"}', -32601),
        ('{"id": 1, "method": "tools/call"}', -32602),
    ]:
        assert server.send(line)["error"]["code"] == code
    assert server.refusal("run") == "capture is missing"
    assert "iterations must be of the type integer" in server.refusal(
        "run", capture="cap", iterations="2"
    )
    assert "may have: edited," in server.refusal(
        "compare", capture="cap", variants=[{"edit": True}]
    )
    assert "--help matches none" in server.refusal("run", capture="cap", device="--help")
    edit = {"capture": "cap", "file": "matvec.comp", "new_text": ""}
    assert "more than once" in server.refusal("edit_source", old_text="sum", **edit)
    assert "not in" in server.refusal("edit_source", old_text="absent", **edit)
    # The application must not read the protocol's input, nor write to its output.
    failed = server.call("profile", application=["sh", "-c", "cat; echo oops; exit 1"])
    assert "oops" in failed["last_output"]


def test_long_files_come_in_pages_and_long_results_are_shortened(server):
    text = "".join(f"// line {n}\n" for n in range(9000))
    server.call("edit_source", capture="cap", file="long.glsl", new_text=text)
    read, line = [], 1
    while line:
        page = server.call("read_source", capture="cap", file="long.glsl", first_line=line)
        read.append(page["text"])
        line = page["next_line"]
    assert "".join(read) == text and len(read) > 3
    patch = server.call("get_patch", capture="cap")
    assert patch["shortened"] == ["patch"] and len(json.dumps(patch)) < 41000


def test_a_replay_says_when_its_driver_is_set_up_otherwise(server):
    notes = server.call("run", capture="cap", iterations=1)["notes"]
    assert "changed since the capture" not in str(notes)
    other = server.call("run", capture="cap", iterations=1, environment={"RADV_DEBUG": "nocache"})
    assert "RADV_DEBUG was unset, and is nocache" in other["notes"][0]
    assert "changed since the capture" in other["notes"][0]


def test_cancelling_ends_what_the_application_started(system, server):
    arguments = {"application": ["sh", "-c", "sh -c 'echo $$ > pid; exec sleep 300'; true"]}
    call = {"id": 7, "method": "tools/call", "params": {"name": "profile", "arguments": arguments}}
    print(json.dumps(call), file=server.process.stdin, flush=True)
    file = system.folder / "work/pid"
    wait_until(lambda: file.exists() and file.read_text())
    cancel = {"method": "notifications/cancelled", "params": {"requestId": 7}}
    print(json.dumps(cancel), file=server.process.stdin, flush=True)
    wait_until(lambda: not is_running(int(file.read_text())))


def wait_until(condition):
    for _ in range(600):
        if condition():
            return
        time.sleep(0.1)
    pytest.fail("it did not happen within a minute")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False
