"""The source code keeps to the table of folders in docs/architecture.md.

The table has the columns | Folder | Holds | May include | JSON |.

Folder       One folder in backquotes. A subfolder with no row of its own belongs to it.
May include  Folders of earlier rows, in backquotes. What those may include counts too.
JSON         Who may include the JSON library, directly or through a header: nobody if the cell is
             empty, the whole folder if it says "yes", and otherwise the files in backquotes.

Two rules are not in the table. No command includes another, and only common/os/ calls the
operating system.
"""

import posixpath
import re
from dataclasses import dataclass

import pytest

from harness import ROOT

SOURCE_FOLDERS = ("common", "layer", "replay")
SOURCE_SUFFIXES = (".h", ".cpp", ".inc", ".hpp", ".c", ".cc")
COLUMNS = ["Folder", "Holds", "May include", "JSON"]
COMMANDS = "replay/commands/"
OS_FOLDER = "common/os/"
JSON_HEADERS = {"common/json/json.h", "nlohmann/json.hpp"}
OS_HEADER = re.compile(
    r"(sys|linux|asm|bits|net|netinet|arpa|mach|android)/.*|csignal|fstream|filesystem"
    r"|(alloca|dirent|direct|dlfcn|elf"
    r"|endian|execinfo|fcntl|fnmatch|ftw|getopt|glob|grp|io|libgen|link|malloc|netdb|poll|process"
    r"|pthread|pty|pwd|sched|semaphore|signal|spawn|strings|syslog|termios|ucontext|unistd|utime"
    r"|windows|wordexp)\.h"
)
# POSIX and GNU functions that glibc declares in standard headers, or in headers that those include.
OS_FUNCTIONS = """
    setenv unsetenv putenv clearenv secure_getenv mkdtemp mkstemp mkostemp realpath posix_memalign
    getloadavg on_exit gmtime_r localtime_r ctime_r asctime_r timegm strptime tzset nanosleep
    clock_gettime clock_getres clock_nanosleep renameat renameat2 fdopen fileno popen pclose dprintf
    fmemopen open_memstream flockfile fseeko ftello strerror_r strsignal strdup strndup strtok_r
    strcasecmp strncasecmp memmem memrchr getpid getppid gettid getuid geteuid gethostname getcwd
    sysconf usleep isatty readlink unlink fsync ftruncate dup2 pipe2 fork execv execve execvp _exit
    syscall sigaction sched_yield pthread_[a-z_]+
""".split()
OS_CALL = re.compile(
    rf"(?<![\w.>:])(?:::)?(?:({'|'.join(OS_FUNCTIONS)})\s*\(|(program_invocation_\w+|environ)\b)"
)
# A digit separator, as in 40'000, comes first so that it does not start a character literal.
COMMENT_OR_LITERAL = re.compile(
    r"""\b\d[\w']*|//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""",
    re.S,
)


@dataclass
class Row:
    may_include: set  # Folders, with its own and those that it reaches through others.
    json_files: set  # Paths of files or folders.
    json_everywhere: bool


def table_cells(markdown):
    lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in markdown.splitlines()]
    if COLUMNS not in lines:
        return []
    below = [*lines[lines.index(COLUMNS) + 2 :], []]
    return below[: below.index([])]


def read_table(markdown):
    """Returns the rows by folder, and what is wrong with the table itself."""
    rows, problems = {}, []
    for cells in table_cells(markdown):
        if len(cells) != len(COLUMNS) or not re.fullmatch(r"`[\w/]+/`", cells[0]):
            problems.append(f"the row {cells[0]} needs four cells, and one folder in the first")
            continue
        folder = cells[0].strip("`")
        listed, json_names = (re.findall("`(.+?)`", cell) for cell in cells[2:])
        if folder in rows:
            problems.append(f"{folder} has two rows")
        if cells[3] not in ("", "yes") and not json_names:
            problems.append(f'the JSON cell of {folder} must be empty, "yes" or file names')
        may_include = {folder}
        for other in listed:
            if other in rows:
                may_include |= rows[other].may_include
            else:
                problems.append(f"{folder} lists {other}, which is not in an earlier row")
        rows[folder] = Row(may_include, {folder + name for name in json_names}, cells[3] == "yes")
    return rows, problems if rows else [f"there is no table with the columns {COLUMNS}"]


def folder_of(path, rows):
    return max((folder for folder in rows if path.startswith(folder)), key=len, default=None)


def includes_of(path, sources):
    """A file of the project is given by its path from the root, however it is included."""
    found = []
    for name in re.findall(r'^[ \t]*#[ \t]*include[ \t]*["<](.+?)[">]', sources[path], re.M):
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
        found.append(beside if beside in sources else posixpath.normpath(name))
    return found


def check_folders(rows, includes):
    for path, names in includes.items():
        folder = folder_of(path, rows)
        if folder is None:
            yield f"{path} is in no row of the table"
            continue
        for name in names:
            is_ours = name.split("/")[0] in (*SOURCE_FOLDERS, "tests")
            if is_ours and folder_of(name, rows) not in rows[folder].may_include:
                yield f"{path} includes {name}, which the row of {folder} does not allow"


def check_commands(includes):
    for path, names in includes.items():
        for name in names:
            is_own = posixpath.splitext(name)[0] == posixpath.splitext(path)[0]
            if path.startswith(COMMANDS) and name.startswith(COMMANDS) and not is_own:
                yield f"{path} includes another command, {name}"


def route_to_json(path, includes):
    """The shortest chain of includes from the file to the JSON library, or None."""
    routes, seen = [[path]], {path}
    for route in routes:
        for name in includes.get(route[-1], []):
            if name in JSON_HEADERS:
                return [*route[1:], name]
            if name not in seen:
                seen.add(name)
                routes.append([*route, name])
    return None


def check_json(rows, includes):
    for path in includes:
        row = rows.get(folder_of(path, rows))
        if row and not row.json_everywhere and not path.startswith(tuple(row.json_files)):
            if route := route_to_json(path, includes):
                yield f"{path} may not use JSON, and includes {' -> '.join(route)}"
    for row in rows.values():
        for named in sorted(row.json_files):
            if not any(path.startswith(named) for path in includes):
                yield f"the JSON column names {named}, which does not exist"


def check_operating_system(sources, includes):
    for path, text in sources.items():
        if path.startswith(OS_FOLDER):
            continue
        used = [f"<{name}>" for name in includes[path] if OS_HEADER.fullmatch(name)]
        calls = OS_CALL.findall(COMMENT_OR_LITERAL.sub(" ", text))
        for name in used + sorted({function or variable for function, variable in calls}):
            yield f"{path} uses {name}, which belongs in {OS_FOLDER}"


def find_violations(markdown, sources):
    """`sources` has the text of each source file, by its path from the root."""
    rows, problems = read_table(markdown)
    if problems:
        return problems
    includes = {path: includes_of(path, sources) for path in sources}
    return [
        *check_folders(rows, includes),
        *check_commands(includes),
        *check_json(rows, includes),
        *check_operating_system(sources, includes),
    ]


def read_sources(root):
    return {
        path.relative_to(root).as_posix(): path.read_text()
        for folder in SOURCE_FOLDERS
        for path in sorted((root / folder).rglob("*"))
        if path.suffix in SOURCE_SUFFIXES
    }


def test_the_source_code_keeps_to_the_table():
    violations = find_violations((ROOT / "docs/architecture.md").read_text(), read_sources(ROOT))
    if violations:
        pytest.fail("\n".join(violations), pytrace=False)


TABLE = """Text before the table.

| Folder | Holds | May include | JSON |
|---|---|---|---|
| `common/base/` | Errors | | |
| `common/os/` | Files | `common/base/` | |
| `common/json/` | JSON | `common/os/` | yes |
| `layer/` | The layer | `common/json/` | |
| `layer/hooks/` | Entry points | `layer/` | |
| `replay/results/` | Results | `common/json/` | `write.cpp`, `write.h` |
| `replay/commands/` | Commands | `replay/results/`, `common/os/` | |

| Another | table |
|---|---|
"""
TREE = {
    "common/base/error.h": "#include <string>",
    "common/base/generated/table.inc": "",
    "common/os/files.h": '#include "common/base/generated/table.inc"',
    "common/os/files.cpp": '#include <unistd.h>\nvoid set() { setenv("A", "1", 1); }',
    "common/json/json.h": "#include <nlohmann/json.hpp>",
    "common/json/fwd.h": "#include <nlohmann/json_fwd.hpp>",
    "layer/device.h": '#include "common/base/error.h"\n#include <vulkan/vk_layer.h>',
    "layer/hooks/queue.h": '#include "layer/device.h"',
    "replay/results/run.h": '#include "common/json/fwd.h"',
    "replay/results/write.h": '#include "common/json/json.h"',
    "replay/results/write.cpp": '#include "replay/results/write.h"',
    "replay/commands/info.h": "",
    "replay/commands/run.h": '#include "replay/results/run.h"',
    "replay/commands/run.cpp": """#include "replay/commands/run.h"
// #include <unistd.h> for setenv(3)
void run() { os::setenv("fork()"); child.fork(); my_getpid(); /* usleep(1) */ }""",
}


def test_a_tree_that_keeps_the_rules_passes(tmp_path):
    for path, text in {**TREE, "replay/CMakeLists.txt": "", "tests/app.cpp": ""}.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    assert read_sources(tmp_path) == TREE
    assert find_violations(TABLE, TREE) == []


@pytest.mark.parametrize(
    "path, text, complaint",
    [
        ("replay/new/a.cpp", "", "is in no row"),
        ("common/base/a.cpp", '#include "common/os/files.h"', "row of common/base/ does not"),
        ("common/base/a.cpp", '#  include "../os/files.h"', "row of common/base/ does not"),
        ("common/base/generated/a.h", "#include <common/os/files.h>", "row of common/base/"),
        ("layer/a.cpp", '#include "replay/results/run.h"', "row of layer/ does not"),
        ("layer/a.cpp", '#include "layer/hooks/queue.h"', "row of layer/ does not"),
        ("layer/a.cpp", '#include "tests/app/player.h"', "row of layer/ does not"),
        ("replay/commands/info.cpp", '#include "replay/commands/run.h"', "another command"),
        ("replay/commands/info.h", '#include "run.h"', "another command"),
        ("layer/a.cpp", "#include <nlohmann/json.hpp>", "may not use JSON"),
        ("replay/results/run.cpp", '#include "common/json/json.h"', "may not use JSON"),
        (
            "replay/commands/info.cpp",
            '#include "replay/results/write.h"',
            "includes replay/results/write.h -> common/json/json.h",
        ),
        ("layer/a.cpp", "#include <unistd.h>", "uses <unistd.h>"),
        ("layer/a.cpp", "#include <sys/mman.h>", "uses <sys/mman.h>"),
        ("layer/a.cpp", "#include <csignal>", "uses <csignal>"),
        ("layer/a.cpp", 'int n = 1\'000; ::unsetenv("A"); char c = \'c\';', "uses unsetenv"),
        ("layer/a.cpp", 'f("http://", gmtime_r(&now, &parts));', "uses gmtime_r"),
        ("layer/a.cpp", "return program_invocation_short_name;", "uses program_invocation"),
    ],
)
def test_a_file_that_breaks_a_rule_is_named(path, text, complaint):
    (violation,) = find_violations(TABLE, {**TREE, path: text})
    assert violation.startswith(path) and complaint in violation


@pytest.mark.parametrize(
    "old, new, complaint",
    [
        ("May include", "Uses", "there is no table"),
        ("| Errors | |", "| Errors | `layer/` |", "lists layer/, which is not in an earlier row"),
        ("| `layer/hooks/` |", "| `layer/` |", "layer/ has two rows"),
        ("| `layer/hooks/` |", "| `layer/a/`, `layer/b/` |", "one folder in the first"),
        ("| yes |", "| some |", "the JSON cell of common/json/"),
        ("`write.h`", "`write.h`, `gone.cpp`", "replay/results/gone.cpp, which does not exist"),
    ],
)
def test_a_mistake_in_the_table_is_named(old, new, complaint):
    (violation,) = find_violations(TABLE.replace(old, new), TREE)
    assert complaint in violation
