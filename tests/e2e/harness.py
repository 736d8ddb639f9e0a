"""Runs our programs through a real loader and driver, with Khronos validation on."""

import fcntl
import glob
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CONDA = ROOT / ".deps/conda"
LAYER = "VK_LAYER_VKREPLAY_capture"
VALIDATION = "VK_LAYER_KHRONOS_validation"
COMPLAINT = re.compile(r"Validation Error|VUID-|SYNC-HAZARD|Sanitizer|runtime error:")
settings = {}


def configure(build, no_skips, gpu=None):
    settings["gpu"] = gpu
    settings["build"] = Path(build).resolve()
    settings["no_skips"] = no_skips
    cache = (settings["build"] / "CMakeCache.txt").read_text()
    settings["sanitized"] = bool(re.search(r"^VKREPLAY_SANITIZE:STRING=.", cache, re.M))


def built(path):
    return settings["build"] / path


def need(condition, what):
    if not condition:
        (pytest.fail if settings["no_skips"] else pytest.skip)(f"needs {what}")


def system_driver(name):
    found = glob.glob(f"/usr/share/vulkan/icd.d/{name}_icd*.json")
    need(found, f"Mesa's {name} driver")
    return sorted(found)[-1]


def newest_driver():
    need((CONDA / "bin/llama-bench").exists(), "micromamba, for llama.cpp and the newest drivers")
    return glob.glob(f"{CONDA}/share/vulkan/icd.d/lvp_icd*.json")[0]


def library(name):
    return subprocess.check_output(["c++", f"-print-file-name={name}"], text=True).strip()


class Bench:
    """A folder to work in, and the environment of one Vulkan stack."""

    def __init__(self, folder, stack):
        self.folder = folder
        self.env = {
            key: value
            for key, value in os.environ.items()
            if not key.startswith(("VK_", "VKREPLAY_", "GGML_", "PYTEST_"))
        }
        self.env.update(
            VK_INSTANCE_LAYERS=VALIDATION, NODEVICE_SELECT="1", XDG_STATE_HOME=str(folder / "state")
        )
        self.is_gpu = stack == "newest" and bool(settings["gpu"])
        if self.is_gpu:
            self.driver = settings["gpu"]
            self.env.update(VK_LAYER_VALIDATE_SYNC="1")
        elif stack == "system":
            self.driver = system_driver("lvp")
            self.env["VK_LAYER_ENABLES"] = (
                "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"
            )
        else:
            self.driver = newest_driver()
            self.env.update(
                LD_LIBRARY_PATH=f"{CONDA}/lib",
                XDG_DATA_DIRS=f"{CONDA}/share",
                VK_LAYER_VALIDATE_SYNC="1",
                VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC="1",
            )
        self.env["VK_DRIVER_FILES"] = self.driver
        if settings["sanitized"]:
            # The drivers leak, and a crash is for vkreplay to report.
            self.env["TSAN_OPTIONS"] = "ignore_noninstrumented_modules=1"
            self.env["ASAN_OPTIONS"] = "detect_leaks=0:handle_segv=0:verify_asan_link_order=0"

    def foreign(self, preload=""):
        """Returns the prefix for running a program that was built without our sanitizers."""
        if settings["sanitized"]:
            preload = f"{library('libasan.so')} libstdc++.so.6 {preload}"
        return ["env", f"LD_PRELOAD={preload}"]

    def with_fault(self, fault, at=0):
        """From now on, every process has the layer of tests/faults."""
        layers = "VK_LAYER_VKREPLAY_faults:" + self.env["VK_INSTANCE_LAYERS"]
        self.env.update(VK_ADD_LAYER_PATH=str(built("tests/layers")), VK_INSTANCE_LAYERS=layers)
        self.env.update(FAULT=fault, FAULT_AT=str(at))
        return self

    def layer_env(self, **variables):
        """Loads the layer as a user of the variables alone would."""
        folders = self.env.get("XDG_DATA_DIRS", "/usr/local/share:/usr/share")
        return {
            "XDG_DATA_DIRS": f"{built('share')}:{folders}",
            "VKREPLAY_ENABLE": "1",
            **{f"VKREPLAY_{name.upper()}": str(value) for name, value in variables.items()},
        }

    def start(self, *command, env=None, **more):
        merged = {key: value for key, value in {**self.env, **(env or {})}.items() if value}
        return subprocess.Popen(
            [str(word) for word in command],
            cwd=self.folder,
            env=merged,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            **more,
        )

    def execute(self, *command, status=0, env=None, clean=True, **more):
        process = self.start(*command, env=env, **more)
        try:
            process.out, process.err = process.communicate(timeout=900)
        finally:
            process.kill()
        process.text = process.out + process.err
        assert not (clean and COMPLAINT.search(process.text)), process.text[-6000:]
        ending = f"{process.text[-6000:]}\nexit status {process.returncode}"
        assert status is None or process.returncode == status, ending
        return process

    def vkreplay(self, *arguments, **options):
        return self.execute(built("bin/vkreplay"), *arguments, **options)

    def json(self, command, *arguments, **options):
        result = json.loads(self.vkreplay(command, "--json", *arguments, **options).out)
        assert result["schema"] == 1
        return result

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def compile(self, name, source, *flags):
        path = self.write(f"{name}.comp", source)
        self.execute(
            "glslc",
            "--target-env=vulkan1.2",
            *flags,
            path,
            "-o",
            f"{name}.spv",
            env={"LD_LIBRARY_PATH": ""},
        )
        return self.folder / f"{name}.spv"

    def capture(self, scenario, *options, output="cap"):
        """Captures, and asserts that the replay is bit-exact and the application's result
        unchanged.
        """
        alone = results_of(self.execute(*scenario.command()))
        done = self.vkreplay("capture", "--json", "-o", output, *options, "--", *scenario.command())
        assert alone and results_of(done) == alone
        for capture in json.loads(done.out)["captures"]:
            assert capture["check"]["verdict"] == "bit-exact", capture
        return self.json("info", output)

    def refusal(self, scenario, *options):
        """Asserts that a capture fails cleanly, and returns the messages."""
        alone = results_of(self.execute(*scenario.command()))
        done = self.vkreplay("capture", "-o", "cap", *options, "--", *scenario.command(), status=3)
        assert alone and results_of(done) == alone
        self.assert_nothing_left("cap")
        return done.err

    def assert_nothing_left(self, name):
        assert not (self.folder / name).exists()
        assert not list(self.folder.glob(".vkreplay*"))

    def capture_example(self, *options):
        self.vkreplay("capture", "-o", "cap", *options, "--", built("examples/matvec"))
        return self.folder / "cap"

    def shared(self, key, output, make):
        """Gives this test its own copy of the file or folder that `make()` writes as `output`.

        Of the tests with the same key and environment, only the first calls `make`. Each gets what
        it returned. Both must be plain data, with no absolute path.
        """
        identity = json.dumps([key, output, self.env], sort_keys=True, default=str)
        identity = identity.replace(str(self.folder), "")
        entry = settings["shared"] / hashlib.sha256(identity.encode()).hexdigest()
        entry.mkdir(parents=True, exist_ok=True)
        with (entry / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if (entry / "result").exists():
                copy(entry / "output", self.folder / output)
            else:
                result = json.dumps(make())
                copy(self.folder / output, entry / "output")
                (entry / "result").write_text(result)
            return json.loads((entry / "result").read_text())

    def shared_capture(self, scenario, *options, output="cap"):
        """As capture(), for a test that only needs the capture to exist."""
        key = [scenario.contents(), options]
        return self.shared(key, output, lambda: self.capture(scenario, *options, output=output))

    def shared_example(self):
        self.shared("example", "cap", lambda: self.capture_example().name)
        return self.folder / "cap"


def copy(source, target):
    (shutil.copytree if source.is_dir() else shutil.copy)(source, target)


def results_of(process):
    return re.findall(r"^result .*$", process.text, re.M)


def edit_json(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def edit(path, old, new):
    text = path.read_bytes().decode()
    assert old in text
    path.write_bytes(text.replace(old, new).encode())


def capture_arguments(hint, command):
    """Completes a result's `capture` command, which lacks the application's arguments."""
    words = shlex.split(hint)
    assert words[-3:] == ["--", Path(command[0]).name, "ARGUMENTS"]
    return [*words[1:-2], *command]
