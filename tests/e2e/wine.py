"""Runs the Windows build under Wine, from its zip, on lavapipe with Linux's validation layer."""

import os
import shutil
import subprocess
import zipfile

from harness import ROOT, Bench, built, need

WINE = ROOT / ".deps/wine"
BUILD = ROOT / "build-windows"
PROGRAMS = WINE / "root/usr/lib/wine"
# These are Linux's. Debian has none of them for Windows.
LINUX_PROGRAMS = ("glslc", "glslangValidator", "spirv-cross", "tar", "ln")


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


class Machine:
    """A Wine prefix with one of the loaders of scripts/windows/wine.sh, and vkreplay unpacked."""

    def __init__(self, folder, loader):
        need(list(BUILD.glob("*.zip")), "the zip that `scripts/test.sh --windows` builds")
        (archive,) = BUILD.glob("*.zip")
        with zipfile.ZipFile(archive) as opened:
            opened.extractall(folder / "Program Files (é, 着)")
        (self.installation,) = (folder / "Program Files (é, 着)").iterdir()
        for name in ("programs", "temp"):
            (folder / name).mkdir()
        for name in LINUX_PROGRAMS:
            shutil.copy(BUILD / "tests/linux_program.exe", folder / f"programs/{name}.exe")
        self.prefix = folder / "prefix"
        # Direct3D needs a display. Xvfb chooses a free one, and prints its number.
        display = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp"]
        self.display = subprocess.Popen(display, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.env = {
            "WINEPREFIX": str(self.prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "vulkan-1=n;mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
            "WINE_D3D_CONFIG": "renderer=no3d",
            "WINEPATH": windows_path(folder / "programs"),
            "LC_ALL": "C.UTF-8",
            "DISPLAY": f":{int(self.display.stdout.readline())}",
        }
        self.prefix.mkdir()
        # Wine's services would otherwise start with each test's first program, and hold its output.
        self.quietly("wineserver", "--persistent=600")
        self.quietly("wine64", "wineboot", "--init")
        shutil.copy(WINE / loader / "vulkan-1.dll", self.prefix / "drive_c/windows/system32")
        for name in ("TEMP", "TMP"):
            value = ["/v", name, "/d", windows_path(folder / "temp"), "/f"]
            self.quietly("wine64", "reg", "add", r"HKCU\Environment", *value)

    def quietly(self, program, *arguments):
        silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        env = {**os.environ, **self.env}
        subprocess.run([PROGRAMS / program, *arguments], env=env, check=True, timeout=300, **silent)

    def shut_down(self):
        self.quietly("wineserver", "--kill")
        self.display.terminate()
        self.display.communicate()
        shutil.rmtree(self.prefix, ignore_errors=True)  # It takes 800 MB.


class WindowsBench(Bench):
    """vkreplay() runs the Windows program, and `linux` is the Linux build in the same folder."""

    def __init__(self, folder, machine, stack="system"):
        super().__init__(folder, stack)
        self.linux = Bench(folder, stack)
        self.machine = machine
        self.program = machine.installation / "bin/vkreplay.exe"
        self.env.update(machine.env)

    def start(self, *command, **more):
        """Wine runs a command that starts with a Windows program, or with the player."""
        player = BUILD / "tests/player.exe"
        command = [player if word == built("tests/player") else word for word in command]
        is_for_wine = str(command[0]).endswith(".exe")
        return super().start(*[PROGRAMS / "wine64"] * is_for_wine, *command, **more)

    def vkreplay(self, *arguments, **options):
        return self.execute(self.program, *arguments, **options)

    def with_fault(self, fault, at=0):
        """Wine keeps Linux's VK_ variables from Windows programs, and gives them these."""
        self.env.update(
            FAULT=fault, FAULT_AT=str(at), WINEVK_INSTANCE_LAYERS="VK_LAYER_VKREPLAY_faults"
        )
        self.env.update(WINEVK_ADD_LAYER_PATH=windows_path(BUILD / "tests/layers"))
        return self
