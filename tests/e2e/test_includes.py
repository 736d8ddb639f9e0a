"""An edit to an included file counts wherever that file is compiled."""

import signal

import pytest

from harness import built, edit
from scenario import ONE_TIME, Scenario, shader, with_extensions

QUICK = ["--iterations", 1]
MAIN = "project/src/a.comp"


def including(body):
    more = '#include "gain.h"\nlayout(constant_id = 0) const int N = 1;'
    return with_extensions(shader(body, more), "GOOGLE_include_directive")


SOURCE = including("y[i] = x[i] * gain + N / 1000;")


def recover(bench, capture, main):
    flags = "--flags=--target-env=vulkan1.2 -Iproject/lib"
    bench.vkreplay("source", capture, "--file", main, flags)


@pytest.fixture
def project(system):
    system.write("project/.git/HEAD", "")
    system.write("project/lib/gain.h", '#include "deep/base.h"\nconst float gain = base;\n')
    system.write("project/lib/deep/base.h", "const float base = 3.0;\n")
    system.write(MAIN, SOURCE)
    return system


@pytest.fixture
def bench(project):
    project.shared_capture(Scenario(project).usual(SOURCE, glslc=["-Iproject/lib"]).submitted())
    recover(project, "cap", MAIN)
    return project


def test_an_edit_counts_in_the_users_tree_and_in_the_capture(bench):
    own, copy = (bench.folder / root / "lib/deep/base.h" for root in ("project", "cap/source"))
    check = ["check", "cap", "--glsl", MAIN]
    bench.vkreplay(*check)
    for file in (own, copy):
        edit(file, "3.0", "4.0")
        bench.vkreplay(*check, status=1)
        edit(file, "4.0", "3.0")
    edit(own, "3.0", "4.0")
    edit(copy, "3.0", "5.0")
    assert "edited in different ways" in bench.vkreplay(*check, status=2).text


def test_a_new_include_is_found_and_kept_in_the_history(bench):
    bench.write("project/lib/new.h", "const float other = 3.0;\n")
    bench.write("project/lib/gain.h", '#include "new.h"\nconst float gain = other;\n')
    bench.vkreplay("compare", "cap", "--glsl", MAIN, *QUICK)
    assert "other = 3.0" in (bench.folder / "cap/history/0001.json").read_text()


def test_a_file_outside_the_tree_is_told_where_its_includes_are(bench):
    bench.write("else/where/b.comp", SOURCE)
    result = bench.json("check", "cap", "--glsl", "else/where/b.comp")
    assert "the copies in cap/source" in str(result)


def test_watch_sees_an_edit_to_an_include(bench):
    process = bench.start(built("bin/vkreplay"), "compare", "cap", MAIN, "--watch", *QUICK)
    try:
        next(line for line in process.stderr if "waiting for a change" in line)
        edit(bench.folder / "project/lib/deep/base.h", "3.0", "4.0")
        next(line for line in process.stderr if "waiting for a change" in line)
    finally:
        process.terminate()
    assert "differ" in process.communicate(timeout=60)[0]


@pytest.mark.parametrize("included", ["project/lib/deep/base.h", "project/src/gain.h"])
def test_tune_does_not_resume_after_an_edit_to_an_include(bench, included):
    if "src" in included:
        bench.write(included, "const float gain = 3.0;\n")
    command = ["tune", "cap", "--glsl", MAIN, "--spec", "N=1..26", *QUICK]
    process = bench.start(built("bin/vkreplay"), *command)
    assert "12 of 26" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert "resumes" in process.communicate(timeout=60)[1]
    edit(bench.folder / included, "3.0", "4.0")
    assert bench.json(*command, status=1)["resumed"] == 0


@pytest.fixture
def pair(project):
    """A set of two shaders, whose copies of gain.h have different paths in source/."""
    other = including("y[i] = x[i] + gain;")
    project.write("project/lib/b.comp", other)
    scenario = Scenario(project).usual(SOURCE, glslc=["-Iproject/lib"])
    scenario.program("plus", other, glslc=["-Iproject/lib"])
    for name in ("scale", "plus"):
        scenario.recorded(2.0, usage=ONE_TIME, pipeline=name).submit(cmds=["cmd"]).print()
    project.vkreplay("capture", "-o", "set", "--each", "--", *scenario.command())
    recover(project, "set/scale-4x1x1", MAIN)
    recover(project, "set/plus-4x1x1", "project/lib/b.comp")
    project.first = project.folder / "set/scale-4x1x1/source/lib"
    project.second = project.folder / "set/plus-4x1x1/source"
    return project


def test_an_edit_reaches_each_shader_that_includes_the_file(pair):
    pair.write(pair.first / "new.h", "const float other = 4.0;\n")
    pair.write(pair.first / "gain.h", '#include "new.h"\nconst float gain = other;\n')
    captures = pair.json("check", "set", "--edited", status=1)["captures"]
    assert [one["check"]["verdict"] for one in captures] == ["differs"] * 2


def test_a_sets_patch_has_each_file_once_and_no_conflict(pair):
    for folder in (pair.first, pair.second):
        edit(folder / "deep/base.h", "3.0", "4.0")
    edit(pair.second / "b.comp", "x[i] + gain", "gain + x[i]")
    patch = pair.vkreplay("source", "set", "--patch").out
    assert patch.count("diff --git") == 2 and patch.count("+const float base") == 1

    def assert_refused():
        done = pair.vkreplay("source", "set", "--patch", status=2)
        assert done.out == "" and "is edited in one way" in done.err

    edit(pair.second / "deep/base.h", "4.0", "5.0")
    assert_refused()
    pair.vkreplay("check", "set", "--edited", status=2)
    (pair.second / "deep/base.h").unlink()
    assert_refused()
    pair.write(pair.second / "deep/base.h", "const float base = 4.0;\n")
    pair.write(pair.first / "new.h", "one")
    pair.write(pair.second / "new.h", "another")
    assert_refused()
