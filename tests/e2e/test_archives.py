"""Captures in archives that other programs made."""

import tarfile
import zipfile

import pytest

NAME = "é" * 60


def tar_writer(mode, tar_format):
    def write(folder, path):
        with tarfile.open(path, mode, format=tar_format) as archive:
            archive.add(folder, NAME)

    return write


def write_zip(folder, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, f"{NAME}/{file.relative_to(folder)}")


WRITERS = {
    "cap.tar.gz": tar_writer("w:gz", tarfile.GNU_FORMAT),
    "cap.tar.xz": tar_writer("w:xz", tarfile.GNU_FORMAT),
    "pax.tar": tar_writer("w", tarfile.PAX_FORMAT),
    "cap.zip": write_zip,
}


@pytest.mark.parametrize("name", WRITERS)
def test_check_opens_an_archive_and_notices_a_cut(system, name):
    system.shared_example()
    system.env["LC_ALL"] = "C"
    path = system.folder / name
    WRITERS[name](system.folder / "cap", path)
    system.vkreplay("check", name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])
    assert f"{name} is damaged: it is cut short" in system.vkreplay("info", name, status=2).err


def test_macos_metadata_is_left_out(system):
    system.shared_example()
    write_zip(system.folder / "cap", system.folder / "mac.zip")
    with zipfile.ZipFile(system.folder / "mac.zip", "a") as archive:
        for name in ("__MACOSX/", f"__MACOSX/{NAME}/._shader.spv", f"._{NAME}", f"{NAME}/._blobs"):
            archive.writestr(name, "")
    system.vkreplay("unpack", "mac.zip")
    assert (system.folder / "mac/capture.json").exists()
    assert not list((system.folder / "mac").rglob("._*"))


def test_an_archive_that_expands_too_far_is_refused(system):
    with zipfile.ZipFile(system.folder / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open("cap/capture.json", "w") as entry:
            for _ in range(320):
                entry.write(bytes(1 << 20))
    assert "big.zip unpacks to more than" in system.vkreplay("info", "big.zip", status=2).err
