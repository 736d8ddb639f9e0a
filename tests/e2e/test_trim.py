"""Trimmed captures, hashed outputs, shared blobs and packs."""

import io
import json
import random
import shutil
import tarfile

import pytest

from harness import edit_json, system_driver
from scenario import SIZE, Scenario, shader, with_extensions

MB = 1 << 20
NOISE = b"".join(random.Random(n).randbytes(3) + b"\x3f" for n in range(1009)).hex()
XY = [("x", 0, None), ("y", 0, None)]
FAR = "y[i + 300000] = x[i + 700000] * push.factor;"


def large(bench, body=FAR, size=5 * MB, x=NOISE):
    scenario = Scenario(bench).storage("x", size, x).storage("y", size, NOISE).layouts()
    return scenario.program("scale", shader(body)).bound(*XY)


def verdict(bench, body, status):
    spirv = bench.compile("variant", shader(body))
    return bench.json("check", "cap", "--spirv", spirv, status=status)["captures"][0]["check"]


@pytest.mark.parametrize(
    "body", [FAR, "y[i + 300000] += x[i + 700000];"], ids=["apart", "in place"]
)
def test_only_what_is_touched_is_kept(both, body):
    info = both.capture(large(both, body).submitted(2, 2), "--occurrence", 1)
    assert info["trimmed"] and info["memory_bytes"] == 10 * MB and info["written_bytes"] == SIZE
    assert info["kept_bytes"] <= 16384 and info["size_on_disk_bytes"] < 30000
    both.vkreplay("run", "cap", "--iterations", 2, "--placements", 2, "--dump-outputs", "out")
    assert (both.folder / "out/set0-binding1.bin").stat().st_size == 5 * MB
    assert verdict(both, body.replace("x[i + 700000]", "-(-x[700000 + i])"), 0)["runs"] >= 3


def test_the_shader_still_has_its_whole_ranges(system):
    system.capture(large(system, "y[i * 4000] = x.length() + y.length();").submitted())
    assert system.json("check", "cap")["captures"][0]["check"]["verdict"] == "bit-exact"


def test_a_variant_that_touches_dropped_bytes_is_told_so(system):
    system.shared_capture(large(system).submitted())
    for body, status, words in [
        (FAR.replace("700000", "100000"), 1, "reads memory such as byte 400000 of set 0 binding 0"),
        # The output is right with the filler bytes, but it might not be with the application's.
        (FAR + "if (x[5] == 1.5) y[i + 300000] = 0;", 3, "reads memory such as byte 20 of"),
        (FAR + "y[9] = 1;", 1, "writes to memory such as byte 36 of set 0 binding 1"),
        (FAR + "y[9] = uintBitsToFloat(0xC5C5C5C5);", 1, "writes to memory such as byte 36"),
    ]:
        reason = verdict(system, body, status)["reason"]
        assert words in reason and "--no-trim" in reason
    assert not system.capture(large(system).submitted(), "--no-trim", "--force")["trimmed"]
    verdict(system, FAR + "if (x[5] == -1.5) y[i + 300000] = 0;", 0)


def test_reads_that_cannot_be_followed_show_when_the_dropped_bytes_change(system):
    system.shared_capture(large(system).submitted())
    # Reads are not recorded at all in a shader that may use a device address.
    more = "layout(buffer_reference) buffer F { float v; };"
    never = "if (push.factor < 0) y[0] = F(uvec2(i)).v;"
    for factor, status in [("0 * int(x[i] > 0)", 0), ("int(x[i] > 0)", 3)]:
        source = shader(f"{FAR} y[i + 300000] += {factor}; {never}", more)
        source = with_extensions(source, "EXT_buffer_reference", "EXT_buffer_reference_uvec2")
        done = system.vkreplay(
            "check", "cap", "--spirv", system.compile("v", source), status=status
        )
        assert ("depends on memory" if status else "each of four values") in done.out


@pytest.mark.parametrize("layout", ["column_major", "row_major"])
def test_reads_of_matrices_are_followed(system, layout):
    more = f"layout(binding = 0, {layout}) readonly buffer M {{ mat2x3 m[]; }};"
    source = shader("y[i] = m[9000 + i][i % 2].z + m[50000][1][i % 3] + m[i + 700][0].x;", more)
    scenario = Scenario(system).storage("x", 5 * MB, NOISE).storage("y").layouts()
    info = system.capture(scenario.program("scale", source).bound(*XY).submitted())
    assert info["trimmed"] and info["kept_bytes"] < 65536
    further = source.replace("].x;", "].x + int(m[30000][0].x == 5);")
    done = system.vkreplay("check", "cap", "--spirv", system.compile("v", further), status=3)
    assert "reads memory such as" in done.out


@pytest.mark.parametrize("command", ["branches", "sanitize"])
def test_an_instrumented_variant_gets_the_whole_check(system, command):
    system.capture(large(system).submitted(2, 2), "--occurrence", 1, "--no-trim")
    idle = system.compile("idle", shader("if (i > 999) " + FAR))
    assert system.json(command, "cap", "--spirv", idle, status=1)["check"]["verdict"] == "differs"
    system.vkreplay("trim", "cap")
    nosy = system.compile("nosy", shader(FAR + "if (x[5] == 1.5) y[i + 300000] = 0;"))
    assert "--no-trim" in system.vkreplay(command, "cap", "--spirv", nosy, status=3).out


def test_a_large_output_is_compared_whole(system):
    body = "for (uint n = i; n < y.length(); n += 256) y[n] = x[n] * 2;"
    system.capture(large(system, body, 9 * MB).submitted())
    last = 9 * MB // 4 - 1
    (mismatch,) = verdict(system, body + f"if (i == 255) y[{last}] = 0;", 1)["mismatches"]
    assert (mismatch["differing"], mismatch["first"]["index"]) == (1, last)
    assert mismatch["compared"] == last + 1


def test_trim_takes_what_the_layer_made_alone(system):
    system.execute(*large(system).submitted().command(), env=system.layer_env(output="cap"))
    system.vkreplay("source", "cap")
    (first,) = system.json("trim", "cap")["captures"]
    assert first["trimmed"] and first["size_on_disk_bytes"] < first["size_before_bytes"]
    blobs = sorted((system.folder / "cap/blobs").iterdir())
    assert len(blobs) == 2 and "bit-exact" in system.vkreplay("trim", "cap").out
    assert sorted((system.folder / "cap/blobs").iterdir()) == blobs
    system.vkreplay("compare", "cap", "--edited", "--iterations", 1)


def test_keys_that_a_user_added_are_kept(system):
    system.shared_capture(large(system).submitted(), "--no-trim")
    file = system.folder / "cap/capture.json"
    edit_json(file, lambda capture: capture.update(ticket={"number": 7}))
    assert system.json("trim", "cap")["captures"][0]["trimmed"]
    assert json.loads(file.read_text())["ticket"] == {"number": 7}


def test_a_capture_that_does_not_replay_is_left_whole(system):
    system.shared_capture(large(system).submitted(), "--no-trim")
    edit_json(system.folder / "cap/capture.json", lambda capture: capture.update(groups=[3, 1, 1]))
    (result,) = system.json("trim", "cap", status=1)["captures"]
    assert not result["trimmed"] and "not trimmed" in result["notes"][0]


def test_hashed_outputs_check_as_well_as_stored_ones(both):
    info = both.capture(large(both).submitted(), "--hash-outputs")
    assert info["outputs_hashed"] and len(list((both.folder / "cap/blobs").iterdir())) == 1
    verdict(both, FAR.replace("* push.factor", "* 2"), 0)
    # Replaying the captured shader has recreated the output, so differences can be shown.
    assert verdict(both, FAR.replace("push.factor", "3"), 1)["mismatches"][0]["differing"] == 256
    for change in ({"push_constants": "00004040"}, {"groups": [0, 1, 1]}):
        edit_json(both.folder / "cap/capture.json", lambda capture: capture.update(change))
        assert "another hash" in both.vkreplay("check", "cap", "--rtol", 9, status=1).out


@pytest.fixture
def shared_weights(system):
    body = "float sum = 0; for (uint n = i; n < x.length(); n += 64) sum += x[n]; y[i] = sum;"
    noise = b"".join(random.Random(n).randbytes(3) + b"\x3f" for n in range(MB // 4)).hex()
    scenario = large(system, body, MB, noise)
    for groups in (1, 2, 3):
        scenario.submitted(groups=groups)
    system.shared_capture(scenario, "--each", output="set")
    return system


def test_a_set_has_shared_weights_once_and_each_capture_stands_alone(shared_weights):
    bench = shared_weights
    assert int(bench.execute("du", "-sb", "set").out.split()[0]) < 1.2 * MB
    assert bench.json("pack", "set")["size_bytes"] < 1.2 * MB
    shutil.copytree(next((bench.folder / "set").iterdir()), bench.folder / "alone")
    shutil.rmtree(bench.folder / "set")
    bench.vkreplay("check", "alone")
    paths = [capture["path"] for capture in bench.json("check", "set.vkr")["captures"]]
    assert len(paths) == 3 and all(path.startswith("set.vkr/") for path in paths)
    assert bench.json("info", paths[1])["groups"] == [2, 1, 1]


def test_one_capture_that_crashes_costs_no_other_its_check(shared_weights):
    bench = shared_weights
    (sorted((bench.folder / "set").iterdir())[1] / "shader.spv").write_bytes(b"")
    verdicts = [one["check"]["verdict"] for one in bench.json("check", "set", status=2)["captures"]]
    assert verdicts == ["bit-exact", "not-checked", "bit-exact"]


def test_every_command_opens_a_pack(system):
    system.capture(large(system).submitted(), "--no-trim", output="é" * 60)
    system.vkreplay("pack", "é" * 60, "-o", "my pack.vkr")
    assert "already exists" in system.vkreplay("pack", "é" * 60, "-o", "my pack.vkr", status=2).err
    system.env["TMPDIR"] = str(system.write("tmp/keep", "").parent)
    quick = ["--iterations", 1]
    for command in (
        ["info"],
        ["run", *quick],
        ["stats", "--driver", system_driver("radeon"), "--target", "navi21"],
        ["branches"],
        ["sanitize"],
        ["history"],
    ):
        result = system.json(command[0], "my pack.vkr", *command[1:])
        assert ".vkreplay-" not in json.dumps(result)
    compared = system.json("compare", "my pack.vkr", "--groups", 4, *quick)
    assert compared["path"] == "my pack.vkr" and "unpack" in compared["notes"][-1]
    system.vkreplay("trim", "my pack.vkr")
    assert system.json("info", "my pack.vkr")["trimmed"]
    assert system.json("source", "my pack.vkr")["path"] == "my pack"
    system.vkreplay("compare", "my pack", *quick)
    assert [path.name for path in (system.folder / "tmp").iterdir()] == ["keep"]
    # A pack with long names opens in tar, and an archive that tar made opens as a pack.
    system.vkreplay("pack", "é" * 60)
    system.execute("tar", "-C", "tmp", "-xf", "é" * 60 + ".vkr")
    system.execute("tar", "-C", "tmp", "-cf", "again.tar", "é" * 60)
    system.vkreplay("check", "again.tar")


@pytest.mark.parametrize(
    "name, kind, link, words",
    [
        ("../out", tarfile.REGTYPE, "", "outside"),
        ("cap/link", tarfile.SYMTYPE, "..", "neither a file nor a folder"),
        ("cap/link", tarfile.LNKTYPE, "../secret", "outside"),
    ],
)
def test_a_pack_writes_nothing_outside_its_folder(system, name, kind, link, words):
    entry = tarfile.TarInfo(name)
    entry.type, entry.linkname = kind, link
    with tarfile.open(system.folder / "bad.vkr", "w") as pack:
        pack.addfile(entry, io.BytesIO())
    assert words in system.vkreplay("unpack", "bad.vkr", status=2).err
    assert not (system.folder / "bad").exists()


def test_a_pack_that_is_cut_short(system):
    system.shared_example()
    system.vkreplay("pack", "cap")
    path = system.folder / "cap.vkr"
    path.write_bytes(path.read_bytes()[:-5000])
    assert "cap.vkr is damaged: it is cut short" in system.vkreplay("info", path, status=2).err


def test_a_pack_is_rewritten_where_it_is_and_never_packs_itself(system):
    system.shared_capture(large(system).submitted(), "--no-trim")
    assert "folder that it packs" in system.vkreplay("pack", "cap", "-o", "cap/c.vkr", status=2).err
    system.vkreplay("pack", "cap")
    pack = system.folder / "cap.vkr"
    pack.chmod(0o600)
    (system.folder / "link.vkr").symlink_to(pack)
    system.vkreplay("trim", "link.vkr")
    assert (system.folder / "link.vkr").is_symlink() and pack.stat().st_mode & 0o777 == 0o600
    assert system.json("info", pack)["trimmed"]
