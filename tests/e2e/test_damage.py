"""Captures travel in bug reports, so nothing in one is trusted."""

import json
import os
import shutil
from pathlib import Path

import pytest

import harness
from harness import edit_json


@pytest.fixture
def capture(system):
    return shutil.copytree(harness.ROOT / "tests/samples/capture-v1", system.folder / "cap")


def blob_of(capture):
    return sorted((capture / "blobs").iterdir())[0]


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def link(path):
    outside = Path(str(path).split("/cap/")[0]) / "outside"
    path.rename(outside)
    path.symlink_to(outside)


def pipe(path):
    path.unlink()
    os.mkfifo(path)


def assert_refused(bench, *words):
    for command in ("info", "run", "check"):
        text = bench.vkreplay(command, "cap", status=2).text
        assert all(word in text for word in words), text


@pytest.mark.parametrize(
    "harm, cause", [(halve, ""), (os.unlink, "No such file"), (link, "symbolic link"), (pipe, "")]
)
@pytest.mark.parametrize("part", ["capture.json", "shader.spv", "blob"])
def test_a_damaged_file_is_named(system, capture, part, harm, cause):
    path = blob_of(capture) if part == "blob" else capture / part
    harm(path)
    assert_refused(system, path.name, cause)


def test_one_wrong_bit_is_found_in_every_binary_file(system, capture):
    for path in [capture / "shader.spv", *(capture / "blobs").iterdir()]:
        flip(path)
        assert_refused(system, path.name, "damaged")
        flip(path)


def test_a_linked_folder_is_not_followed(system, capture):
    link(capture / "blobs")
    assert_refused(system, "blobs is a symbolic link")


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda c: c.update(version=3), "format version 3"),
        (lambda c: c.pop("groups"), "groups is missing"),
        (lambda c: c.update(groups=[1, -1, 1]), "groups[1]"),
        (
            lambda c: c["regions"][0]["before"][0].update(blob="../../../etc/passwd"),
            "before[0].blob",
        ),
        (lambda c: c["regions"][0].update(size_bytes=2**62), "above the limit"),
        (lambda c: c["regions"][0].update(before=[]), "covers 0 of"),
        (lambda c: c["views"][0].update(offset=2**35), "past the end"),
        (lambda c: c["views"][0].update(region=9), "not there"),
        (lambda c: c["views"][0].update(element=2**31), "above the limit"),
        (lambda c: c["views"][0].update(type="VK_DESCRIPTOR_TYPE_MAGIC"), "MAGIC"),
    ],
)
def test_a_wrong_description_is_named(system, capture, change, cause):
    edit_json(capture / "capture.json", change)
    assert_refused(system, "capture.json", cause)


def test_a_description_that_lost_a_binding_is_refused(system, capture):
    edit_json(capture / "capture.json", lambda c: c["views"].pop())
    assert_refused(system, "shader.spv uses set 0 binding 1")


def test_nesting_is_bounded(system, capture):
    (capture / "capture.json").write_text("[" * 1000000)
    assert_refused(system, "capture.json is nested")


def test_a_small_capture_cannot_claim_all_memory(system, capture):
    def inflate(document):
        region, step = document["regions"][0], 16 << 20
        region["size_bytes"] = 4000 * step
        region["before"] = [
            {**region["before"][0], "offset": n * step, "size_bytes": step} for n in range(4000)
        ]
        region["after"] = region["before"]

    edit_json(capture / "capture.json", inflate)
    done = system.vkreplay("run", "cap", status=None)
    # Only a machine with more than twice that much memory goes on to read the blobs.
    assert (done.returncode, "of host memory" in done.err) in [(3, True), (2, False)]
    assert "damaged" in system.vkreplay("info", "cap", status=2).err


def test_a_damaged_member_does_not_drop_out_of_a_set(system, capture):
    shutil.copytree(capture, system.folder / "set/good")
    (shutil.copytree(capture, system.folder / "set/bad") / "capture.json").unlink()
    assert len(system.json("check", "set", status=2)["captures"]) == 2


def test_names_cannot_drive_the_terminal(system, capture):
    edit_json(capture / "capture.json", lambda c: c.update(name="\x1b]0;owned\x07\x9b2J"))
    assert "\\x1b]0;owned\\x07\\x9b2J" in system.vkreplay("info", "cap").out


def test_a_description_saved_again_by_an_editor_opens(system, capture):
    text = json.dumps(
        json.loads((capture / "capture.json").read_text()), indent="\t", sort_keys=True
    )
    (capture / "capture.json").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    system.vkreplay("check", "cap")
