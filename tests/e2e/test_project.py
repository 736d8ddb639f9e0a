"""Installing, the quickstart, and generated files."""

import re
import sys

from harness import CONDA, ROOT, built


def test_an_installation_works_after_being_moved(system):
    system.execute("cmake", "--install", built(""), "--prefix", system.folder / "first")
    prefix = (system.folder / "first").rename(system.folder / "moved here")
    for manifest in prefix.glob("share/vulkan/*/*.json"):
        assert str(ROOT) not in manifest.read_text()
    (system.folder / "link").symlink_to(prefix / "bin/vkreplay")
    done = system.execute(
        "./link",
        "capture",
        "-o",
        "cap",
        "--",
        built("examples/matvec"),
        env={"VK_LOADER_DEBUG": "layer"},
    )
    assert "bit-exact" in done.out and f"{prefix}/share/vulkan/implicit_layer.d/" in done.err
    assert str(built("lib")) not in done.err and str(built("share")) not in done.err
    (prefix / "lib/libVkLayer_vkreplay.so").unlink()
    assert "is missing" in system.execute("./link", "doctor", status=3).out


def test_the_quickstart(system):
    out = system.execute(ROOT / "scripts/quickstart.sh", built("")).out
    assert "0 rows wrong" in out and "bit-exact" in out and "GFLOP/s" in out
    assert re.search(r"^--edited +(faster|slower|same|unsure) ", out, re.M)
    assert "byte for byte" not in out


def test_the_generated_tables_are_current(newest):
    newest.execute(
        sys.executable,
        ROOT / "scripts/generate_vulkan_tables.py",
        CONDA / "share/vulkan/registry/vk.xml",
        CONDA / "include/spirv/unified1/spirv.h",
        newest.folder,
        env={"LD_LIBRARY_PATH": ""},
    )
    for committed in (ROOT / "common/generated").iterdir():
        assert (newest.folder / committed.name).read_text() == committed.read_text()


def test_the_byte_store_example_gives_identical_outputs(newest):
    newest.env["PATH"] = f"{CONDA}/bin:{newest.env['PATH']}"
    benchmark = [sys.executable, ROOT / "scripts/benchmark", "--vkreplay", built("bin/vkreplay")]
    done = newest.execute(*benchmark, "--llama", ".", "--work", ".", "byte-stores")
    assert done.out.count("bit-exact") == 2 and "imported" in done.out
