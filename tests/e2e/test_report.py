"""`report`, as headless Chromium sees it."""

import html
import re
import shutil
import struct
import zlib

import pytest

from harness import built, edit, edit_json, need, system_driver

HOSTILE = "</td><script>document.title='ran'</script><img src=x>\x1b[2J&amp;"


def chromium(bench, *options):
    need(shutil.which("chromium"), "Chromium")
    basics = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
    ]
    page = (bench.folder / "report.html").as_uri()
    env = {"VK_INSTANCE_LAYERS": "", "HOME": bench.folder}
    return bench.execute(
        "chromium", *basics, f"--user-data-dir={bench.folder}/browser", *options, page, env=env
    ).out


def corner_brightness(path):
    """Reads the first pixel, which is the same under every PNG filter."""
    data, at, packed = path.read_bytes(), 8, b""
    while at < len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        packed += data[at + 8 :][:size] if kind == b"IDAT" else b""
        at += size + 12
    return zlib.decompress(packed)[1]


def save(bench, name, *command, status=0):
    bench.write(name, bench.vkreplay(*command, "--json", status=status).out)
    return name


def test_a_report_shows_the_whole_loop_in_light_and_dark(system):
    example = built("bin/vkreplay-example")
    system.vkreplay("profile", "-o", "profile.json", "--", example)
    system.vkreplay("capture", "-o", "cap", "--", example)
    system.vkreplay("source", "cap")
    edit(
        system.folder / "cap/source/matvec.comp",
        "return sum * weights[block].scale;",
        "return sum * weights[block].scale + float(block / 128 % 100 > 70);",
    )
    system.vkreplay(
        "compare",
        "cap",
        "--edited",
        "--vs",
        "--spec",
        "ROWS=1",
        "--groups",
        1024,
        "--iterations",
        40,
        status=1,
    )
    system.vkreplay(
        "tune",
        "cap",
        "--spec",
        "THREADS=16,32,64",
        "--spec",
        "ROWS=1,2,4",
        "--groups",
        "1024/ROWS",
        "--nmse",
        1e-10,
        "--iterations",
        6,
    )
    amd = ["--driver", system_driver("radeon"), "--target", "navi21", "--target", "polaris10"]
    stats = save(system, "amd.json", "stats", "cap", "--edited", "--isa-diff", *amd)
    assert system.json("report", "profile.json", "cap", stats)["notes"] == []

    page = chromium(system, "--dump-dom")
    for part in [
        "8 dispatches of 1 shape",
        "distribution of times",
        "map of mismatches",
        "--spec ROWS",
        "navi21 (gfx1030)",
        "VGPRs",
        "ISA diff of --edited",
        "+  return sum",
        "4 trips, uniform",
    ]:
        assert part in page
    assert not re.search(r"src=|url\(|https?:|<script|href=\"[^#]", page)
    for name, options, low, high in [
        ("light", [], 240, 255),
        ("dark", ["--blink-settings=preferredColorScheme=0"], 0, 40),
    ]:
        chromium(system, f"--screenshot={name}.png", "--window-size=1280,4200", *options)
        assert low <= corner_brightness(system.folder / f"{name}.png") <= high


def test_names_and_source_stay_text(system):
    system.vkreplay("capture", "-o", "cap", "--", built("bin/vkreplay-example"))
    system.vkreplay("source", "cap")
    edit(system.folder / "cap/source/matvec.comp", "// y = W x", "// " + HOSTILE)
    edit_json(
        system.folder / "cap/capture.json",
        lambda capture: capture.update(name=HOSTILE, notes=[HOSTILE]),
    )
    system.vkreplay("compare", "cap", "--iterations", 1)
    system.vkreplay("report", "cap", save(system, "lines.json", "branches", "cap", "--edited"))
    page = chromium(system, "--dump-dom")
    assert "<title>vkreplay report" in page and not re.search("<script|<img|\x1b", page)
    assert html.unescape(page).count(HOSTILE.replace("\x1b", "\\x1b")) >= 6


def test_results_of_several_machines_are_merged(system, newest):
    system.shared_example()
    files = [
        save(system, "a.json", "check", "cap"),
        save(newest, "b.json", "check", "cap", "--groups", 3, status=1),
    ]
    system.vkreplay("report", *files, env={"VK_DRIVER_FILES": "absent"})
    heading, row = re.findall("<tr>.*?</tr>", (system.folder / "report.html").read_text())
    assert heading.count("llvmpipe") == 2 and re.findall("<b .*?>(.*?)<", row) == [
        "bit-exact",
        "differs",
    ]


@pytest.mark.parametrize(
    "text, words",
    [
        ("{}", "neither a profile nor"),
        ('{"schema": 2, "result_of": "run"}', "newer"),
        ('{"schema": 1, "result_of": "run"}', "cannot be shown"),
        ("", "bad.json"),
    ],
)
def test_a_file_that_is_no_result_is_named(system, text, words):
    system.write("bad.json", text)
    said = system.vkreplay("report", "bad.json", status=2).err
    assert words in said and "bad.json" in said and not (system.folder / "report.html").exists()


def test_a_result_is_not_overwritten_by_a_slip(system):
    system.shared_example()
    name = save(system, "a.json", "check", "cap")
    assert "is there" in system.vkreplay("report", "-o", name, "cap", status=2).err


def test_variants_and_broken_limits_stand_apart_in_the_first_table(system):
    system.shared_example()
    for name, status, command in [
        ("own", 0, ["check", "cap"]),
        ("variant", 1, ["check", "cap", "--groups", 1]),
        ("limit", 1, ["stats", "cap", "--target", "navi21", "--max-vgprs", 1]),
    ]:
        system.write(f"{name}.json", system.vkreplay(*command, "--json", status=status).out)
    system.vkreplay("report", "own.json", "variant.json", "limit.json")
    table = (system.folder / "report.html").read_text().split("</table>")[0]
    assert "with --groups 1,1,1" in table and "breaks a limit" in table


def test_a_target_needs_no_replay_and_its_driver_replays_nothing(system):
    system.shared_example()
    system.vkreplay("report", "cap", "--target", "bogus", status=2)
    target = ["--target", "navi21", "--driver", system_driver("radeon")]
    for options, replayed in [([], True), (["--no-replay"], False)]:
        assert system.json("report", "cap", *target, *options)["notes"] == []
        page = (system.folder / "report.html").read_text()
        assert "VGPRs" in page and ("<h3>Replay" in page) == replayed
