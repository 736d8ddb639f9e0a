"""Installing, the quickstart, and generated files."""

import json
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
    assert "byte for byte" not in out and "The costliest shapes" in out
    # On a busy machine, the application may not confirm the gain that replay finds.
    result = json.loads(built("quickstart-tuned/optimize.json").read_text())
    assert {one["basis"] for one in result["changes"] + result["rejected"]} == {"equivalent"}


def test_the_generated_tables_are_current(newest):
    """The tables may come from a newer vk.xml than the pinned one, but lack nothing of it."""
    newest.execute(
        sys.executable,
        ROOT / "scripts/generate_vulkan_tables.py",
        CONDA / "share/vulkan/registry/vk.xml",
        CONDA / "include/spirv/unified1/spirv.h",
        newest.folder,
        env={"LD_LIBRARY_PATH": ""},
    )
    for committed in (ROOT / "common/vulkan/generated").iterdir():
        texts = [(newest.folder / committed.name).read_text(), committed.read_text()]
        pinned_version, version = (int(re.search(r"vk.xml (\d+)", text)[1]) for text in texts)
        assert version >= pinned_version
        if version == pinned_version:
            assert texts[0] == texts[1]
        pinned, ours = ({lasting_part(line) for line in text.splitlines()[1:]} for text in texts)
        assert pinned <= ours


def lasting_part(row):
    """Returns a row without what Khronos changes: dependencies, operands, and promoted names."""
    if opcode := re.match(r' +\{\d+,(?= "[\w*]*", "Op)', row):
        return opcode[0]
    if extension := re.match(r' +\{"VK_\w+", (true|false)', row):
        return extension[0]
    if features := re.match(r' +\{"VkPhysicalDevice\w+", (\d+), -?\d+, "[^"]*", (.*)', row):
        return features.groups()
    return re.sub(r'(EXT|KHR|NV)(", SpirvRule)', r"\2", row)


def test_the_byte_store_example_gives_identical_outputs(newest):
    newest.env["PATH"] = f"{CONDA}/bin:{newest.env['PATH']}"
    benchmark = [sys.executable, ROOT / "scripts/benchmark", "--vkreplay", built("bin/vkreplay")]
    done = newest.execute(*benchmark, "--llama", ".", "--work", ".", "byte-stores")
    assert done.out.count("bit-exact") == 2 and "imported" in done.out


def test_the_packages_tarball_works_where_it_is_unpacked(system):
    system.execute("cpack", "-G", "TGZ", "--config", built("CPackConfig.cmake"), "-B", "packages")
    system.execute("tar", "-xf", *system.folder.glob("packages/*.tar.gz"))
    (prefix,) = system.folder.glob("vkreplay-*")
    programs = [prefix / "bin/vkreplay", prefix / "bin/vkreplay-example"]
    assert "bit-exact" in system.execute(programs[0], "capture", "-o", "cap", "--", programs[1]).out
    man = system.execute(
        "groff", "-man", "-ww", "-Tascii", "-P-cbu", prefix / "share/man/man1/vkreplay.1"
    )
    assert "--hash-outputs" in man.out and man.err == ""
    complete = (
        'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _vkreplay; echo "${COMPREPLY[@]}"'
    )
    for words, offered in [
        (["co"], "compare"),
        (["run", "cap", "--ite"], "--iterations"),
        (["try", "--", "ls", "--"], ""),
    ]:
        script = prefix / "share/bash-completion/completions/vkreplay"
        assert (
            system.execute("bash", "-c", complete, script, "vkreplay", *words).out.strip()
            == offered
        )


def test_help_has_two_tiers_and_every_option_is_in_the_docs(system):
    docs = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    overview = system.vkreplay("--help").out
    jobs = ["Make it faster", "Find what is wrong", "Work on one shader"]
    assert re.findall(r"^(\w.*):$", overview, re.M)[:3] == jobs
    commands = re.findall(r"^  ([a-z]+) ", overview, re.M)
    assert len(commands) > 20
    everything = system.vkreplay("--help-all").out
    for command in commands:
        brief, full = (system.vkreplay(command, tier).out for tier in ("--help", "--help-all"))
        assert brief.split("\n\n")[1].startswith(f"Example:\n  vkreplay {command}")
        assert full in everything and f"`{command}" in docs
        common, options = (re.findall(r"^  (?:-\w,)?(--[\w-]+)", t, re.M) for t in (brief, full))
        assert len(set(common) - {"--help", "--help-all", "--json"}) <= 12
        assert set(common) <= set(options) and [name for name in options if name not in docs] == []
