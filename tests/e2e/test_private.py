"""What is private stays out of every file, and out of the results that --json prints."""

import json
import shutil

from harness import ROOT, edit_json, system_driver
from scenario import SIZE, Scenario, shader

SECRET = "hunter2"
FEW = ["--iterations", 1]


def files_with_secret(bench, *left_out):
    return [
        str(path.relative_to(bench.folder))
        for path in bench.folder.rglob("*")
        if path.is_file()
        and path.relative_to(bench.folder).parts[0] not in left_out
        and SECRET.encode() in path.read_bytes()
    ]


def test_no_file_has_the_arguments_the_output_or_the_home_directory(system):
    home = system.folder / f"home-{SECRET}"
    driver = system.write(f"{home.name}/driver.json", open(system_driver("lvp")).read())
    system.env.update(HOME=str(home), VK_DRIVER_FILES=str(driver), TOKEN=SECRET)
    # It prints its secret, and ends with a status that results mention.
    script = system.write(f"in-{SECRET}/app", '#!/bin/sh\necho "$1" >&2\n"$3" "$4"\nexit $2\n')
    script.chmod(0o755)
    player = Scenario(system).usual().submitted(2, 3).command()
    app, failing = (["--", script, f"--token={SECRET}", status, *player] for status in (0, 1))
    variant = system.compile(f"{home.name}/variant", shader("y[i] = push.factor * x[i];"))
    source = system.write(f"{home.name}/project/main.comp", shader())
    system.execute("git", "init", "-q", source.parent)
    system.execute(*app[1:], env=system.layer_env(profile=system.folder / "profile.log"))
    brief = ["--rounds", 1, "--no-wall-time", *FEW]
    commands = [
        (0, "profile", "-o", "p.json", "--csv", "p.csv", "--trace", "trace.json", *failing),
        (0, "profile", "-o", "q.json", "--driver", driver, "--dump-shaders", "shaders", *app),
        (0, "profile", "--log", "profile.log"),
        (2, "profile", "--", script.with_name("missing"), SECRET),
        (0, "diff", "p.json", "q.json"),
        (0, "capture", "-o", "cap", *failing),
        (0, "capture", "-o", "set", "--each", *app),
        (0, "capture", "-o", "steps", "--count", 2, *app),
        (3, "capture", "-o", "none", "--name", "absent", *failing),
        (0, "find", "nan", "-o", "found", *failing),
        (0, "info", "cap"),
        (0, "trim", "cap"),
        (0, "check", "cap", "--spirv", variant, "--junit", "junit.xml"),
        (0, "try", "cap", variant, *brief, "--keep", "kept", *app),
        (3, "try", "cap", variant, *brief, *failing),
        (0, "source", "cap", "--file", source),
        (0, "compare", "cap", variant, "--quick", *FEW),
        (0, "tune", "cap", "--push", "factor=2", "--quick", *FEW),
        (0, "pgo", "cap", "--max-candidates", 1, *FEW),
        (0, "run", "cap", "--dump-outputs", "outputs", *FEW),
        (0, "show", "cap", "--npy", "values"),
        (0, "create", "cap", "-o", "made"),
        (0, "export", "cap", "-o", "exported"),
        (0, "pack", "cap"),
        (0, "unpack", "cap.vkr", "-o", "unpacked"),
    ]
    for number, (status, command, *words) in enumerate(commands):
        result = system.vkreplay(command, "--json", *words, status=status).out
        # A result repeats the paths that vkreplay itself was given, so that scripts can use them.
        for given in (variant, source):
            result = result.replace(str(given), given.name)
        system.write(f"results/{command}-{number}.json", result)
    table = system.vkreplay("compare", "cap", variant, "--quick", "--markdown", *FEW).out
    system.write("table.md", table)
    saved = [path for name in ("profile", "try", "capture") for path in glob(system, name)]
    system.vkreplay("report", "p.json", "cap", "cap.vkr", *saved, "--no-replay")
    assert files_with_secret(system, home.name, "state") == []
    profile = json.loads((system.folder / "p.json").read_text())
    assert profile["application"]["command"] == ["app"]
    assert profile["dispatches"][0]["capture"].endswith(" -- app ARGUMENTS")
    assert "-- app ARGUMENTS" in (system.folder / "cap/history/0002.json").read_text()
    assert SECRET in system.vkreplay("profile", *app).out


def glob(bench, command):
    return sorted((bench.folder / "results").glob(f"{command}-*"))


def test_what_earlier_releases_saved_is_passed_on_without_it(system):
    command = Scenario(system).usual().submitted(2, 3).command()
    system.vkreplay("capture", "-o", "old/cap", "--", *command)
    variant = system.compile("variant", shader("y[i] = x[i] * 2;"))
    system.vkreplay("try", "old/cap", variant, *FEW, "--", *command, status=1)
    run = system.folder / "old/cap/history/0002.json"
    assert "-- player ARGUMENTS" in run.read_text()
    run.write_text(run.read_text().replace("player ARGUMENTS", f"/{SECRET}/player '-p {SECRET}'"))
    edit_json(
        system.folder / "old/cap/capture.json",
        lambda capture: capture["application"]["environment"].update(
            VK_DRIVER_FILES=f"/usr/a.json:/home/{SECRET}/b.json"
        ),
    )

    def with_secret(profile):
        profile["application"]["command"] = [f"/{SECRET}/player", SECRET]
        profile["notes"] = [f"/{SECRET}/player exited with status 1"]
        profile["dispatches"][0]["capture"] += f" {SECRET}"

    shutil.copy(ROOT / "tests/samples/profile-v1-0.1.0.json", system.folder / "old/p.json")
    edit_json(system.folder / "old/p.json", with_secret)
    failure = {"status": 3, "message": f"app failed. Its output ended with:\n{SECRET}"}
    system.write("old/failed.json", json.dumps({"schema": 1, "result_of": "try", "error": failure}))
    system.vkreplay("report", "old/p.json", "old/cap", "old/failed.json", "--no-replay")
    system.vkreplay("pack", "old/cap")
    system.vkreplay("export", "old/cap", "-o", "exported")
    for name, *words in [("history", "old/cap", "--show", 2), ("info", "old/cap")]:
        system.write(f"{name}.json", system.vkreplay(name, "--json", *words).out)
    assert files_with_secret(system, "old") == []
    assert "player ARGUMENTS" in system.vkreplay("history", "cap.vkr", "--show", 2).out


def test_pack_and_export_say_what_they_hold(system):
    system.capture(Scenario(system).usual().submitted())
    system.write("cap/todo.txt", "mine")
    packed = {one["kind"]: one for one in system.json("pack", "cap")["holds"]}
    assert packed["inputs"]["size_bytes"] >= SIZE and packed["outputs"]["size_bytes"] == SIZE
    assert packed["other-files"]["description"] == "todo.txt" and "source" not in packed
    assert packed["inputs"]["description"] in system.vkreplay("pack", "cap", "--force").out
    text = system.vkreplay("export", "cap", "-o", "first").out
    readme = (system.folder / "first/README.md").read_text()
    held = system.json("export", "cap", "-o", "second")["holds"]
    assert held[0]["size_bytes"] == (system.folder / "second/input.bin").stat().st_size
    assert all(one["description"] in text and one["description"] in readme for one in held)
