"""Scripts and agents that were written for a release keep working.

tests/golden has a recording of the last release's interface, in a folder of that name:

    flags.txt       every command's options and positional arguments
    mcp-tools.txt   every MCP tool's parameters
    json/NAME.txt   the exit status, keys and types of the JSON in each case of test_NAME below

The build must still have everything that was recorded. It may add commands, optional parameters
and keys. A recording is never edited: if a test here fails, the program is what has to change.

To record a new release, build it and name a new folder. Once that passes, it has all that the
folder before it had, so delete that one:

    RECORD_RELEASE=1.2.0 python3 -m pytest tests/e2e/test_released.py --build=build --no-skips

A file under json/ has one line for each object in the output, with its path and its keys:

    $.variants[] = label: string, rounds: absent|integer, interval: array|null, interval[]: float

"[]" stands for the items of an array. "|" joins what was found in different items. A literal, such
as "bit-exact" or 1, is a value that must not change either.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections import defaultdict

import pytest

import harness
from harness import ROOT, built, edit, edit_json
from scenario import ONE_TIME, Scenario, shader, with_extensions
from steps import Steps
from test_addresses import COPY, PUSHED, buffers, run
from test_faults import under
from test_images import READ_ONLY, RGBA8, SAMPLE, Picture
from test_optimize import application, described
from test_stats import HUNGRY, need_chosen_chip, newer_radv, on_shim

GOLDEN = ROOT / "tests/golden"
NEW_RELEASE = os.environ.get("RECORD_RELEASE")


def recordings(name, make_text):
    """Each release's text of that file. While recording, the new release's is written first."""
    if NEW_RELEASE:
        path = GOLDEN / NEW_RELEASE / name
        assert not path.exists(), f"{path} exists, and a release is recorded only once"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(make_text())
    found = {
        release.name: (release / name).read_text()
        for release in sorted(GOLDEN.iterdir())
        if (release / name).exists()
    }
    assert found, f"no release has recorded {name}"
    return found


def assert_no_problems(problems):
    if problems:
        pytest.fail("\n".join(["The released interface has changed:", *problems]), pytrace=False)


# Options and parameters. Both are described by lines of the form "OWNER NAME: TRAITS".


def parameters_text(parameters):
    return "".join(f"{name}: {traits}\n" for name, traits in parameters.items())


def parse_parameters(text):
    return dict(line.split(": ", 1) for line in text.splitlines())


def changed_parameters(recorded, found):
    problems = [
        f"{name} was '{traits}' and is '{found.get(name, 'gone')}'"
        for name, traits in recorded.items()
        # A program that gives a parameter still works once it is optional.
        if found.get(name) not in (traits, traits.replace(", required", ""))
    ]
    return problems + [
        f"{name} is new and required"
        for name, traits in found.items()
        if "required" in traits and name not in recorded and name.rpartition(" ")[0] in recorded
    ]


def listed_commands(bench):
    return re.findall(r"^  ([a-z][\w-]*)  ", bench.vkreplay("--help").out, re.M)


def options_in_help(bench, *command):
    """The name of a value or of a positional argument is help text, so it is left out."""
    owner = " ".join(["vkreplay", *command])
    found, heading, position = {owner: "command"}, "", 0
    for line in bench.vkreplay(*command, "--help-all").out.splitlines():
        heading = line if line[:1].strip() else heading
        if not re.match(r"  \S", line) or heading.startswith(("Example", "Subcommands")):
            continue
        # The description starts in column 30, or on the next line if the option is longer.
        names, *words = (line[:30] if line[29:30] == " " else line).split()
        required = ", required" if "REQUIRED" in line else ""
        if names.startswith("-"):
            kind = "value" if set(words) - {"REQUIRED"} else "flag"
            found.update({f"{owner} {name}": kind + required for name in names.split(",")})
        elif heading.startswith("Positionals"):
            position += 1
            found[f"{owner} #{position}"] = ("values" if "..." in words else "value") + required
    return found


def accepts_twice(bench, options):
    """Whether a command takes each of these options twice. With --help, it only parses them."""
    words = []
    for name, traits in options.items():
        _, *command, option = name.split()
        words += 2 * [option, *["1"] * traits.startswith("value")]
    return bench.vkreplay(*command, *words, "--help", status=None).returncode == 0


def released_options(bench, found):
    """Help does not say which options may be repeated, so a recording tries each."""

    def repeats(name, traits):
        return " -" in name and traits.startswith("value") and accepts_twice(bench, {name: traits})

    def with_repeats():
        return parameters_text({n: t + ", repeats" * repeats(n, t) for n, t in found.items()})

    return [parse_parameters(text) for text in recordings("flags.txt", with_repeats).values()]


def test_options_stay_in_the_parser_the_man_page_and_the_completion(system):
    commands = listed_commands(system)
    found = {"vkreplay": "command"}
    for option in ("-h", "--help", "--version"):
        assert "vkreplay" in system.vkreplay(option).out
        found[f"vkreplay {option}"] = "flag"
    for command in (*commands, "man-page", "bash-completion"):
        found.update(options_in_help(system, command))
    man_page = system.vkreplay("man-page").out.replace("\\-", "-").replace("\\&", "")
    sections = dict(re.findall(r"^\.SS (\S+)\n(.*?)(?=^\.S[SH] )", man_page, re.M | re.S))
    system.write("completion", system.vkreplay("bash-completion").out)

    def completions(*words):
        script = """source ./completion; COMP_WORDS=(vkreplay "$@"); COMP_CWORD=$#
        _vkreplay; printf '%s\\n' "${COMPREPLY[@]}" """
        return system.execute("bash", "-c", script, "-", *words).out.split()

    for recorded in released_options(system, found):
        plain = {name: traits.removesuffix(", repeats") for name, traits in recorded.items()}
        assert_no_problems(changed_parameters(plain, found))
        released = {name.split()[1] for name in recorded if name.count(" ") == 2}
        for command in released - {"man-page", "bash-completion"}:
            own = {n: t for n, t in recorded.items() if n.startswith(f"vkreplay {command} -")}
            repeated = {name: traits for name, traits in own.items() if "repeats" in traits}
            assert not repeated or accepts_twice(system, repeated), repeated
            names = {name.split()[2] for name in own} - {"-h"}
            assert command in completions("") and names <= set(completions(command, "-"))
            assert names - {"--help", "--json"} <= set(re.findall(r"-[\w-]+", sections[command]))


class McpClient:
    def __init__(self, bench, *options):
        self.process = bench.start(built("bin/vkreplay"), "mcp", *options, stdin=subprocess.PIPE)

    def request(self, method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(message), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate(timeout=60)


def schema_parameters(name, schema, required=False):
    traits = ["|".join(choice["type"] for choice in schema.get("anyOf", [schema]))]
    traits += [f"minimum {schema['minimum']}"] if "minimum" in schema else []
    traits += [f"one of {schema['enum']}"] if "enum" in schema else []
    found = {name: ", ".join(traits + ["required"] * required)}
    for key, inner in schema.get("properties", {}).items():
        found.update(schema_parameters(f"{name} {key}", inner, key in schema.get("required", [])))
    for key, suffix in [("items", "[]"), ("additionalProperties", " *")]:
        if isinstance(schema.get(key), dict):
            found.update(schema_parameters(name + suffix, schema[key]))
    return found


def test_mcp_tools_keep_their_parameters(system):
    with McpClient(system, "--all-tools") as client:
        tools = client.request("tools/list")["result"]["tools"]
    found = {}
    for tool in tools:
        found.update(schema_parameters(tool["name"], tool["inputSchema"]))
        found[tool["name"]] += f", readOnlyHint {json.dumps(tool['annotations']['readOnlyHint'])}"
    for text in recordings("mcp-tools.txt", lambda: parameters_text(found)).values():
        assert_no_problems(changed_parameters(parse_parameters(text), found))


# The shape of JSON: for the path of each object, the types that each of its keys has.

TYPE_NAMES = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "float",
    str: "string",
    list: "array",
    dict: "object",
}
# Keys whose values are recorded too. A verdict on time is not among them, since timing decides it.
ENUMERATIONS = re.compile(
    r"^\$\.version$|\.(schema|format|result_of|check\.verdict|status|exit_status|isError|kind|match"
    r"|origin|mode|route|hint|attribute|paired_by|marked_by|element_type|type|broken_limits\[\]"
    r"|conditions\.(caches|queue)|runs?(\[\])?\.command|error\.code)$"
)
# Objects whose keys come from the driver or the environment.
FOREIGN_KEYS = re.compile(r"\.(statistics\.driver|application\.environment)$")


def shape_of(document):
    objects = defaultdict(list)

    def visit(value, path, key, types):
        is_member = ENUMERATIONS.search(f"{path}.{key}") and not isinstance(value, (list, dict))
        types[key].add(json.dumps(value) if is_member else TYPE_NAMES[type(value)])
        if isinstance(value, list):
            for item in value:
                visit(item, path, key + "[]", types)
        elif isinstance(value, dict) and not FOREIGN_KEYS.search(f"{path}.{key}"):
            visit_object(value, f"{path}.{key}")

    def visit_object(value, path):
        objects[path].append(types := defaultdict(set))
        for key, inner in value.items():
            visit(inner, path, key, types)

    visit_object(document, "$")
    return {
        path: {
            key: set().union(*(one.get(key, set() if "[]" in key else {"absent"}) for one in found))
            for key in dict.fromkeys(key for one in found for key in one)
        }
        for path, found in objects.items()
    }


def cases_text(cases):
    lines = []
    for title, shape in cases.items():
        lines.append(f"== {title}")
        for path, keys in shape.items():
            described = (f"{key}: {'|'.join(sorted(types))}" for key, types in keys.items())
            lines += [f"{path} = {', '.join(described)}"] if keys else []
        lines.append("")
    return "\n".join(lines)


def parse_cases(text):
    cases = {}
    for line in filter(None, text.splitlines()):
        if line.startswith("== "):
            shape = cases[line[3:]] = {}
        else:
            path, described = line.split(" = ", 1)
            pairs = (one.split(": ") for one in described.split(", "))
            shape[path] = {key: set(types.split("|")) for key, types in pairs}
    return cases


def changed_keys(recorded, found, timing_decides=()):
    """Each key in `timing_decides` may be null or not. Notes come and go with timing too."""
    problems = []
    for path, keys in recorded.items():
        for key, before in keys.items():
            name, now = f"{path}.{key}", found.get(path, {}).get(key, set())
            if key == "notes[]" or name.removesuffix("[]") in timing_decides and "[]" in key:
                kept = now <= before
            elif name in timing_decides:
                values = [types - {"null"} for types in (before, now)]
                kept = now and "absent" not in now - before
                kept = kept and (values[0] == values[1] or not all(values))
            elif "absent" in before:
                kept = before - {"absent"} <= now
            else:
                kept = before == now
            if not kept:
                was, got = ("|".join(sorted(types)) or "gone" for types in (before, now))
                problems.append(f"{name} was {was} and is {got}")
    return problems


@pytest.mark.parametrize(
    "after, problem",
    [
        ({"n": 1, "list": [{"kind": "if", "t": 0.5, "new": 1}], "new": None}, None),
        ({"n": 1, "list": [{"kind": "if", "t": None}]}, None),
        ({"n": 1.0, "list": [{"kind": "if", "t": 0.5}]}, "$.n was integer and is float"),
        ({"n": None, "list": [{"kind": "if", "t": 0.5}]}, "$.n was integer and is null"),
        ({"n": 1, "list": [{"kind": "if", "t": 1}]}, "$.list[].t was float and is integer"),
        ({"n": 1, "list": [{"kind": "if"}]}, "$.list[].t was float and is gone"),
        ({"n": 1, "list": [{"kind": "If", "t": 0.5}]}, '$.list[].kind was "if" and is "If"'),
        (
            {"n": 1, "list": [{"kind": "if", "t": 0.5}, {"t": 0.5}]},
            '$.list[].kind was "if" and is "if"|absent',
        ),
    ],
)
def test_the_comparison_allows_new_keys_and_no_other_change(after, problem):
    before = shape_of({"n": 1, "list": [{"kind": "if", "t": 0.5}]})
    recorded = parse_cases(cases_text({"case": before}))["case"]
    problems = changed_keys(recorded, shape_of(after), ["$.list[].t"])
    assert problems == ([problem] if problem else [])


class Cases:
    """Collects the JSON of one test's cases, to compare it with what the releases gave."""

    def __init__(self, bench, inputs):
        self.bench, self.folder = bench, bench.folder
        self.shapes, self.timing_decides = {}, {}
        shutil.copytree(inputs, self.folder, dirs_exist_ok=True)
        # Other tests validate the same Vulkan calls, so here validation would only cost time.
        del bench.env["VK_INSTANCE_LAYERS"]

    def add(self, title, document, timing_decides=()):
        assert title not in self.shapes
        self.shapes[title] = shape_of(document)
        self.timing_decides[title] = timing_decides

    def run(self, line, timing_decides=(), on_amd_shim=False, newer=()):
        """Runs a command with --json. A word such as @app stands for that application.

        `newer` has options that a release lacks, and that make the command act as it did then.
        """
        command, *words = line.split()
        applications = json.loads((self.folder / "applications.json").read_text())
        words = [part for word in words for part in applications.get(word, [word])]
        env = on_shim(self.bench) if on_amd_shim else None
        done = self.bench.vkreplay(command, "--json", *newer, *words, status=None, env=env)
        title = line + " (on the drm-shim)" * on_amd_shim
        self.add(title, json.loads(done.out), timing_decides)
        self.shapes[title] = {"process": {"exit": {str(done.returncode)}}, **self.shapes[title]}
        return done.out

    def compare(self, name):
        problems = []
        releases = recordings(f"json/{name}.txt", lambda: cases_text(self.shapes))
        for release, text in releases.items():
            for title, recorded in parse_cases(text).items():
                assert title in self.shapes, f"the case '{title}' of {release} is not run"
                changes = changed_keys(recorded, self.shapes[title], self.timing_decides[title])
                if changes:
                    problems += [f"{title} ({release})", *(f"  {one}" for one in changes)]
        assert_no_problems(problems)


# REPEATS changes only the time, and BIAS the output.
MAIN = shader(
    """float v = x[i], s = v;
for (int n = 0; n < REPEATS; ++n) s = sin(s);
if (i < 16) v += 1;
if (i % 32 == 0) v += 2;
if (i > 1000) { if (v > 0) v = 0; }
switch (i % 4) { case 0: v += 3; break; case 1: case 2: v += 4; break; default: v -= 1; }
y[i] = v * push.factor + BIAS + (s > LIMIT ? 1 : 0);""",
    """layout(constant_id = 0) const int REPEATS = 2;
layout(constant_id = 1) const float BIAS = 0;
#ifndef LIMIT
#define LIMIT 1000
#endif""",
)
VARIANTS = {
    "main.comp": MAIN,
    "broken.comp": "#version 450\nvoid main() { mistake }",
    "nan.comp": shader("y[i] = i == 0 ? x[i] / (x[i] - x[i]) : sqrt(-x[i]);"),
    "hungry.comp": HUNGRY,
    # Whatever lies out of bounds, the output is the same.
    "stray.comp": shader(
        "float a[3] = {1, 2, 3}; y[i] = min(a[i == 77 ? 3 : 0], -1e30) + min(x[i + 1], -1e30);"
    ),
    "oversized.comp": shader("s[i] = x[i]; barrier(); y[i] = s[0];", "shared float s[1 << 16];"),
    # The compiler gives `a` room for one element, so that it overlaps `b`.
    "layout.comp": shader(
        "y[i] = a[0] + b;",
        "layout(constant_id = 2) const int N = 1;"
        "layout(binding = 0) readonly buffer L { float a[N + 1], b; };",
    ),
}
# With fewer than six samples there is no interval, so the verdict is "unsure" whatever the times.
FEW = "--iterations 2"


def make_applications(bench):
    main = Scenario(bench).usual(MAIN, glslc=["-g"], constants=[3])
    main.program("other", shader("y[i] = -x[i];"))
    # The submission that is captured is not timed, so there is a second one.
    for _ in range(2):
        main.begin(cmd="cmd", usage=ONE_TIME).label(cmd="cmd", text="pass")
        main.work().work(groups=2).work(pipeline="other")
        main.label(cmd="cmd").end(cmd="cmd").submit(cmds=["cmd"])
    plain = Scenario(bench).usual().submitted()
    image = Picture(bench).filled("in", SAMPLE, READ_ONLY).view(id="view", image="in", format=RGBA8)
    image.sampler(id="sampler").sampling(
        "y[i] = textureLod(t, p / 16.0, 0).r;",
        "layout(binding = 0) uniform sampler2D t;",
        ("view", "sampler", READ_ONLY),
    )
    refused = under(bench, "no-staging", plain, validation="")
    then_refused = f'"$@"; {shlex.join(map(str, refused))}'
    return {
        "@app": main.command(),
        "@plain": plain.command(),
        "@image": image.submitted().command(),
        "@addresses": run(buffers(bench), PUSHED % COPY, ("x", 0), ("y", 0)).command(),
        "@making-a-nan": Steps(bench).rounds("double root total", 3).command(),
        "@without-a-barrier": Steps(bench).rounds("double+ root").command(),
        "@losing-the-device": under(bench, "lost", plain, validation=""),
        "@without-staging-memory": refused,
        "@partly-refused": ["sh", "-c", then_refused, "-", *main.command()],
        "@failing": ["sh", "-c", '"$@"; exit 7', "-", *plain.command()],
        "@killed": ["sh", "-c", '"$@"; kill -KILL $$', "-", *plain.command()],
    }


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """The captures and files that the cases share. Each test works on a copy."""
    bench = harness.Bench(tmp_path_factory.mktemp("released"), "system")
    del bench.env["VK_INSTANCE_LAYERS"]
    folder, applications = bench.folder, make_applications(bench)
    bench.write("applications.json", json.dumps(applications, default=str))
    for name, text in VARIANTS.items():
        bench.write(name, text)
    bench.vkreplay("capture", "-o", "set", "--each", "--", *applications["@app"])
    bench.vkreplay("capture", "-o", "plain", "--no-profile", "--", *applications["@plain"])
    for name in ("image", "addresses"):
        bench.vkreplay("capture", "-o", name, "--", *applications[f"@{name}"])
    bench.vkreplay("capture", "-o", "lost", "--", *applications["@losing-the-device"])
    shutil.copytree(folder / "set/scale-4x1x1", folder / "cap")
    bench.vkreplay("source", "cap", "--file", "main.comp")
    edit(folder / "cap/source/main.comp", "i > 1000", "i > 2000")
    bench.vkreplay("pack", "cap")
    shutil.copytree(folder / "cap", folder / "damaged/whole")
    shutil.copytree(folder / "plain", folder / "damaged/unreadable")
    bench.write("damaged/unreadable/capture.json", "{")
    # Its replay cannot give the stored outputs.
    shutil.copytree(folder / "plain", folder / "contradicted")
    edit_json(folder / "contradicted/capture.json", lambda c: c.update(push_constants="00004040"))
    return folder


@pytest.fixture
def cases(system, inputs):
    return Cases(system, inputs)


@pytest.fixture
def newest_cases(newest, inputs):
    if newest.is_gpu:
        pytest.skip("the releases were recorded on lavapipe")
    return Cases(newest, inputs)


def test_capture(cases):
    cases.run("capture -o one -- @app")
    cases.run("capture -o top --top 2 --hash-outputs -- @app")
    cases.run("capture -o unproved --no-validate --no-profile -- @plain")
    cases.run("capture -o failing -- @failing")
    cases.run("capture -o killed -- @killed")
    cases.run("capture -o device-lost -- @losing-the-device")
    cases.run("capture -o some --each -- @partly-refused")
    cases.run("capture -o none -- @without-staging-memory")
    cases.run("capture -o none --name absent -- @app")
    cases.run("capture -o none --device absent -- @plain")
    cases.run("capture -o cap -- @app")
    cases.compare("capture")


def test_info(cases):
    behavior = "VK_PIPELINE_ROBUSTNESS_{}_BEHAVIOR_DEVICE_DEFAULT"
    robustness = dict.fromkeys(["storage_buffers", "uniform_buffers"], behavior.format("BUFFER"))
    robustness["images"] = behavior.format("IMAGE")

    def make_unusual(capture):
        del capture["queue"]
        capture["device"]["extensions"] = ["VK_EXT_custom_border_color"]
        capture["pipeline"].update(
            robustness=robustness,
            flags=["VK_PIPELINE_CREATE_2_DISPATCH_BASE_BIT"],
            stage_flags=["VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT"],
        )
        capture["views"][0]["sampler"].update(
            max_anisotropy=2.0,
            compare="VK_COMPARE_OP_LESS",
            border="VK_BORDER_COLOR_FLOAT_CUSTOM_EXT",
            border_bits=[0, 0, 0, 0],
            border_format="VK_FORMAT_R8G8B8A8_UNORM",
        )

    shutil.copytree(cases.folder / "image", cases.folder / "unusual")
    edit_json(cases.folder / "unusual/capture.json", make_unusual)
    for path in ("cap", "cap.vkr", "damaged", "unusual", "image", "addresses", "lost", "absent"):
        cases.run(f"info {path}")
    cases.run("info --no-such-option")
    cases.compare("info")


def test_run(cases):
    cases.run("run cap --iterations 8 --flops 1e3 --bytes 1e3 --placements 2 --dump-outputs out")
    cases.run(f"run plain {FEW} --mode stateless --flush-mb 1 --isa out.s --rgp out.rgp")
    cases.run(f"run plain {FEW} --counters --caches cold")
    cases.run(f"run cap.vkr {FEW} --spec BIAS=1 --caches app")
    cases.run(f"run cap {FEW} --edited --no-validate")
    cases.run(f"run damaged {FEW}")
    cases.run("run cap --glsl broken.comp")
    cases.run("run cap --device absent")
    cases.compare("run")


def test_frames(newest_cases):
    newest_cases.run(f"run plain {FEW} --frames 2")
    newest_cases.compare("frames")


def test_check(cases):
    shutil.copy(cases.bench.driver, cases.folder / "driver.json")
    cases.run("check cap.vkr image lost --driver driver.json --junit out.xml")
    cases.run("check damaged absent contradicted")
    cases.run("check cap --spec BIAS=1e-4 --atol 1e-3")
    cases.run("check cap --glsl nan.comp")
    cases.run("check cap --glsl broken.comp")
    cases.run("check addresses --groups 1")
    cases.compare("check")


def test_compare(cases):
    cases.run(f"compare cap {FEW}")
    cases.run(f"compare cap {FEW} --spec BIAS=1 --max-slowdown 5")
    cases.run(f"compare cap {FEW} broken.comp")
    cases.run(f"compare cap {FEW} stray.comp --vs --spirv absent.spv --vs --edited")
    cases.run(f"compare cap {FEW} --subgroup-size 128 --max-slowdown 5")
    cases.run(f"compare cap {FEW} layout.comp --no-validate --max-slowdown 5 --isa-diff")
    cases.run(
        "compare cap.vkr --iterations 8 --spec BIAS=1e-4 --nmse 1e-6 --max-slowdown 1e12",
        timing_decides=["$.variants[].reason"],
    )
    cases.run(f"compare plain {FEW} --groups 4")
    cases.run(f"compare set {FEW} --spec REPEATS=1")
    cases.run(f"compare damaged {FEW} --groups 4")
    cases.run("compare plain")
    cases.compare("compare")


def test_tune_and_history(cases):
    cases.run("history cap")
    cases.run(f"tune cap {FEW} --spec REPEATS=1,2 --spec BIAS=0,1 -D LIMIT=500 --push factor=2")
    cases.run(f"tune cap {FEW} --spec BIAS=1")
    cases.run(f"tune cap {FEW} --subgroup-size 128")
    cases.run(f"tune damaged {FEW} --spec REPEATS=1")
    variants = ["main.comp", "broken.comp", "--vs", "--edited", "--spec", "BIAS=1"]
    cases.bench.vkreplay("compare", "cap", *FEW.split(), *variants, status=2)
    cases.bench.write("cap/history/0003.json", "{}")
    for line in ("cap --show 1", "cap --show 2", "cap --show 9", "cap/capture.json", "damaged"):
        cases.run(f"history {line}")
    cases.compare("tune_and_history")


def test_winners(newest_cases):
    """Each winner does a small fraction of the work, and is sampled until that is clear."""
    bench = newest_cases.bench
    # Unrolled, all but one of the array's elements are dead.
    body = """float a[64];
[[dont_unroll]] for (int n = 0; n < N; ++n) a[n] = sin(sin(sin(sin(x[i % 256] + n))));
y[i % 256] = a[0];"""
    source = shader(body, "layout(constant_id = 0) const int N = 64;")
    source = with_extensions(source, "EXT_control_flow_attributes")
    scenario = Scenario(bench).usual(source, glslc=["-g"]).submitted(groups=512)
    bench.vkreplay("capture", "-o", "slow", "--", *scenario.command())
    # Candidates are screened for one second, which a busy machine may spend on too few samples.
    screening = [f"$.candidates[].{key}" for key in ("interval", "reason", "time_ns.interval")]
    newest_cases.run("tune slow --spec N=1 --budget 60", timing_decides=screening)
    newest_cases.run("pgo slow --budget 60")
    newest_cases.compare("winners")


def test_try(cases):
    cases.run(f"try cap {FEW} --edited --rounds 6 -- @app")
    cases.run(f"try set {FEW} --spec REPEATS=1 --rounds 1 --light --no-wall-time -- @app")
    cases.run(f"try cap {FEW} --spec BIAS=1 -- @app")
    cases.run(f"try cap {FEW} --edited -- @plain")
    cases.run("try cap --edited")
    cases.compare("try")


def test_branches(cases):
    cases.run("branches cap --overhead")
    cases.run("branches cap --spec BIAS=1")
    cases.run("branches plain")
    cases.run("branches damaged")
    cases.compare("branches")


def test_sanitize(cases):
    cases.run("sanitize cap --overhead")
    for variant in ("stray.comp", "oversized.comp", "layout.comp"):
        cases.run(f"sanitize cap --glsl {variant} --groups 4")
    cases.run("sanitize damaged")
    cases.compare("sanitize")


def test_pgo(cases):
    cases.run(f"pgo cap {FEW}")
    cases.run(f"pgo contradicted {FEW}")
    cases.run(f"pgo damaged {FEW} --max-candidates 1")
    cases.compare("pgo")


def test_source(cases):
    cases.run("source cap --patch")
    cases.run("source cap")
    cases.run("source damaged --patch")
    cases.run("source set/scale-4x1x1")
    cases.run("source plain --file main.comp")
    cases.run("source plain --assembly")
    cases.run("source plain --force")
    cases.run("source damaged --force --file main.comp")
    cases.run("source set/scale-2x1x1 -- glslc -g --target-env=vulkan1.2 main.comp -o main.spv")
    cases.compare("source")


def test_profile_and_diff(cases):
    cases.run("profile -o a.json -- @app")
    cases.run("profile --split push,sizes --light -- @app")
    cases.run("profile -- @killed")
    cases.run("profile -- true")
    shutil.copy(ROOT / "tests/samples/profile-v1.log", cases.folder)
    cases.run("profile --log profile-v1.log")

    # Fixed times, and a row for each way in which `diff` pairs rows or leaves them alone.
    profile = json.loads((cases.folder / "a.json").read_text())
    for side, time_ns in [("a", 100.0), ("b", 200.0)]:
        grid = [int(time_ns), 1, 1]
        rows = [
            {"name": "same", "shader": "1"},
            {"name": "rebuilt", "shader": f"2{side}"},
            {"name": f"renamed {side}", "shader": "3"},
            {"name": "resized", "shader": f"4{side}", "groups": grid},
            {"name": f"other {side}", "shader": "5", "groups": grid, "invocations": None},
            {"name": f"alone {side}", "shader": f"6{side}"},
        ]
        usual = {**profile["dispatches"][0], "total_ns": time_ns, "median_ns": time_ns}
        dispatches = [{**usual, **row} for row in rows]
        cases.bench.write(f"{side}.json", json.dumps({**profile, "dispatches": dispatches}))
    cases.run("diff a.json b.json")
    cases.run("diff a.json a.json")
    cases.run("diff a.json absent.json")
    cases.compare("profile_and_diff")


def test_stats(cases):
    shutil.copy(harness.system_driver("radeon"), cases.folder / "radv.json")
    cases.bench.compile("spirv/hungry", HUNGRY.replace("N = 2", "N = 60"))
    cases.bench.write("earlier.json", cases.run("stats spirv --target navi21"))
    cases.bench.compile("spirv/hungry", HUNGRY.replace("N = 2", "N = 300"))
    cases.bench.compile("spirv/new", shader())
    limits = "--max-vgprs 64 --max-spills 0 --max-vgpr-gain 1 --no-new-spills"
    cases.run(f"stats spirv --target navi21 --baseline earlier.json {limits}")
    cases.run("stats cap --target navi21 --driver radv.json hungry.comp --isa-diff --isa out.s")
    cases.run("stats cap --target navi21 --subgroup-size 16")
    cases.run("stats cap --target gfx1201")
    cases.run("stats cap --max-vgprs 64")
    cases.run("stats damaged --target navi21")
    cases.run("stats --list --target navi21")
    cases.run("stats cap --target absent")
    cases.compare("stats")


def test_drm_shim(cases):
    """RADV on the drm-shim compiles for a real GPU and runs nothing, so nothing is measured."""
    need_chosen_chip()
    (cases.folder / "radv").symlink_to(newer_radv().parent)
    cases.run("stats cap --target navi21 --driver radv/radv.json")
    cases.run("stats cap --target gfx1201 --driver radv/radv.json --isa out.s")
    for line in (
        "run cap --no-validate --counters --isa out.s --rgp out.rgp --flops 1 --bytes 1",
        "check cap",
        "compare cap",
        "profile -- @plain",
        "capture -o untimed -- @plain",
    ):
        cases.run(line, on_amd_shim=True)
    cases.compare("drm_shim")


def test_trim_pack_and_unpack(cases):
    cases.run("trim set --hash-outputs")
    cases.run("trim cap.vkr")
    cases.run("trim contradicted")
    cases.run("trim plain --device absent")
    cases.run("trim damaged")
    cases.run("pack set")
    cases.run("pack cap")
    cases.run("unpack set.vkr -o unpacked")
    cases.run("unpack cap")
    cases.compare("trim_pack_and_unpack")


def test_report_and_doctor(cases):
    cases.run("report cap --no-replay")
    cases.run("report plain --device absent")
    cases.run("report applications.json")
    cases.run("doctor")
    cases.bench.env["VKREPLAY_DISABLE"] = "1"
    cases.bench.write("driver.json", '{"file_format_version": "1.0.0", "ICD": {}}')
    cases.run("doctor --driver driver.json")
    cases.compare("report_and_doctor")


def test_create_and_show(cases):
    buffers = "--buffer 0=random:1024 --buffer 1=zeros:1024 --push factor=2 --groups 4"
    cases.run(f"create -o made --glsl main.comp {buffers}")
    cases.run("create plain -o changed --buffer 0=zeros:1024")
    cases.run("create -o none --glsl main.comp")
    for line in ("cap", "cap 1 --at 0:4 --npy values", "cap 1 --spec BIAS=1", "image", "cap 9"):
        cases.run(f"show {line}")
    cases.compare("create_and_show")


def test_sequences(cases):
    cases.run("capture -o steps --name double --count 3 --no-profile -- @making-a-nan")
    cases.run("info steps")
    cases.run("check steps")
    cases.run(f"run steps {FEW}")
    cases.run(f"compare steps --steps 0 {FEW} --groups 4 --quick")
    cases.compare("sequences")


def test_find_and_export(cases):
    # The application is stopped at the finding, unless it has already ended.
    ending = ["$.application.exit_code", "$.application.signal"]
    cases.run("find nan -o nan -- @making-a-nan", ending)
    cases.run("find hazard -o hazard -- @without-a-barrier", ending)
    cases.run("find hang -o hang -- @losing-the-device", ending)
    for kind in ("nan", "unstable", "differs"):
        cases.run(f"find {kind} -o none -- @plain")
    cases.run("find nan -o none -- true")
    cases.run("export plain -o reproducer")
    cases.run("export nan -o reduced --reduce")
    cases.run("export plain -o none --reduce")
    cases.compare("find_and_export")


def test_optimize_and_apply(cases):
    """The only candidate does the work in a small fraction of the time."""
    applications = {"@app": application(cases.bench)}
    cases.bench.write("applications.json", json.dumps(applications, default=str))
    described(cases.bench)
    line = "optimize -o tuned --description own.json --time-limit 2 --quick -- @app"
    cases.run(line, newer=["--no-rewrites"])
    cases.run("optimize -o cap -- true")
    cases.run("apply tuned -- true")
    cases.run("apply cap -- true")
    cases.compare("optimize_and_apply")


def test_mcp_results(cases):
    harness.system_driver("radeon")
    long_text = "// A comment.\n" * 9000
    calls = {
        "list_captures": {},
        "read_source, the list": {"capture": "cap"},
        "read_source, a file": {"capture": "cap", "file": "main.comp"},
        "branches": {"capture": "cap"},
        "isa": {"capture": "cap", "targets": ["navi21"]},
        "isa, with a target missing": {"capture": "cap", "targets": ["navi21", "gfx1201"]},
        "isa, with no ISA": {"capture": "cap"},
        "run": {"capture": "cap", "iterations": 2, "variant": {"spec": {"BIAS": 1}}},
        "edit_source": {"capture": "cap", "file": "long.glsl", "new_text": long_text},
        "read_source, a first page": {"capture": "cap", "file": "long.glsl"},
        "get_patch, shortened": {"capture": "cap"},
        "profile, of no Vulkan program": {"application": ["true"]},
        "delete_capture": {"capture": "cap"},
        "delete_capture, of nothing": {"capture": "cap"},
    }
    with McpClient(cases.bench) as client:
        cases.add("initialize", client.request("initialize", protocolVersion="2025-06-18"))
        cases.add("an unknown method", client.request("absent"))
        for title, arguments in calls.items():
            answer = client.request("tools/call", name=title.split(",")[0], arguments=arguments)
            content = answer["result"].pop("structuredContent")
            assert json.loads(answer["result"]["content"][0]["text"]) == content
            cases.add(title, content)
        cases.add("the message around a result", answer)
    cases.compare("mcp_results")
