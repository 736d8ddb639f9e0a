"""The commands of the README and the manual run as they are typed, and their links lead somewhere.

The bundled example stands in for llama.cpp, except in the fusion. `optimize` gets a short time.
"""

import json
import re
import shlex
import shutil
import sys

import pytest

import harness
from harness import CONDA, ROOT, built
from llama import bench_command
from scenario import Scenario

PAGES = {path.name: path for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}

SERVER = """
import http.server, subprocess, sys

class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        subprocess.run(COMMAND, check=True)
        self.send_response(200)
        self.end_headers()

if "-np" in sys.argv:
    http.server.HTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
subprocess.run(COMMAND, check=True)
"""


def blocks_of(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.M | re.S)


def install(bench, name, text):
    bench.write(name, text).chmod(0o755)


def run_page(bench, page):
    blocks = blocks_of(page, "sh")
    for script in [block for block in blocks if block.startswith("#!")]:
        install(bench, re.search(r"^# (\S+)$", script, re.M)[1], script)
    # CI runs the project's own scripts by itself.
    commands = "".join(block for block in blocks if not block.startswith(("#!", "scripts/")))
    path = f"{bench.folder}/stand-ins:{built('bin')}:{bench.env['PATH']}"
    return bench.execute("bash", "-ec", commands, env={"PATH": path, "PREFIX": built("")}).out


def install_stand_ins(bench):
    program = shlex.quote(str(built("bin/vkreplay")))
    shorter = f'[ "$1" = optimize ] && shift && exec {program} optimize --time-limit 10 "$@"'
    install(bench, "stand-ins/vkreplay", f'#!/bin/sh\n{shorter}\nexec {program} "$@"\n')
    install(bench, "stand-ins/llama-bench", "#!/bin/sh\nexec vkreplay-example\n")
    command = [str(word) for word in Scenario(bench).usual().submitted().command()]
    install(bench, "stand-ins/llama-server", f"#!{sys.executable}\nCOMMAND = {command}\n{SERVER}")


@pytest.fixture
def tutorial(system):
    """Runs the tutorial once for all tests, and gives each a copy of its folder and its output."""

    def run():
        (system.folder / "made").mkdir()
        return run_page(harness.Bench(system.folder / "made", "system"), "tutorial.md")

    out = system.shared("tutorial", "made", run)
    shutil.copytree(system.folder / "made", system.folder, symlinks=True, dirs_exist_ok=True)
    return out


def test_the_tutorial(system, tutorial):
    assert "occurrence 5" in tutorial and "exit status 1" in tutorial
    assert re.search(r"^--edited +\w+ .* within-tolerance", tutorial, re.M)
    assert "all GPU time" in tutorial
    assert "const float low" in (system.folder / "edit.patch").read_text()


def test_the_page_about_wrong_output(system):
    out = run_page(system, "debug.md")
    for shown in ["occurrence 5", "[100]         1e+38", "nan: matvec.comp:33", "are NaN", "PASS"]:
        assert shown in out
    assert re.findall("exit status .*", out) == ["exit status 1"] * 2


def test_the_fusion(newest):
    bench_command(newest, "IQ4_NL")
    (newest.folder / "IQ4_NL.gguf").rename(newest.folder / "model.gguf")
    shutil.copy(ROOT / "docs/examples/attention.comp", newest.folder)
    newest.env["PATH"] = f"{CONDA}/bin:{newest.env['PATH']}"
    newest.env["VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC"] = "0"
    assert "exit status 1" in run_page(newest, "fuse.md")
    variants = newest.json("history", "attention")["runs"][0]["variants"]
    assert [variant["status"] for variant in variants] == ["ok", "wrong", "suspect"]
    newest.write("plan.json", *blocks_of("fuse.md", "json"))
    options = ["--plan", "plan.json", "--nmse", 1e-10, "--quick", "--iterations", 1]
    assert newest.json("compare", "attention", *options)["variants"][0]["status"] == "ok"


OTHER_PAGES = sorted(set(PAGES) - {"tutorial.md", "debug.md", "fuse.md"})


@pytest.mark.parametrize("page", [page for page in OTHER_PAGES if blocks_of(page, "sh")])
def test_each_other_page(system, tutorial, page):
    install_stand_ins(system)
    if any("--target" in block or "doctor" in block for block in blocks_of(page, "sh")):
        harness.system_driver("radeon")
    assert run_page(system, page) != ""


def test_each_command_in_running_text_has_only_options_that_exist(system):
    text = "".join(path.read_text() for path in PAGES.values())
    commands = re.findall(r"`vkreplay ([a-z]+) ([^`]*)`", text)
    assert len(commands) > 15
    helps = {command: system.vkreplay(command, "--help-all").out for command in dict(commands)}
    for command, rest in commands:
        for word in shlex.split(rest.split(" -- ")[0]):
            if re.fullmatch(r"-[-\w]+", word) and word != "--":
                assert re.search(rf"^  (\S+,)?{word}[, ]", helps[command], re.M), (command, word)


def test_json_examples_are_json():
    blocks = [block for page in PAGES for block in blocks_of(page, "json")]
    assert blocks and all(json.loads(block) for block in blocks)


def anchors_of(path):
    prose = re.sub(r"^```.*?^```", "", path.read_text(), flags=re.M | re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_links_lead_to_one_heading_each_and_the_readme_names_every_page():
    broken = []
    for name, page in PAGES.items():
        for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or anchor and anchors_of(target).count(anchor) != 1:
                broken.append(f"{name}: {file}#{anchor}")
    assert broken == []
    index = set(re.findall(r"\(docs/([\w-]+\.md)\)", PAGES["README.md"].read_text()))
    assert index == set(PAGES) - {"README.md"}
