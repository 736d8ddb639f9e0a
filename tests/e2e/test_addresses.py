"""Buffer device addresses."""

import pytest

from marks import assert_marks_found
from scenario import ADDRESSED, ONE_TIME, SIZE, STORAGE, USAGE, V12, Scenario, with_extensions

START = with_extensions(
    """#version 450
layout(local_size_x = 64) in;
#define i gl_GlobalInvocationID.x
layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float v[]; };
layout(buffer_reference, buffer_reference_align = 8) buffer Table { Floats rows[]; };
""",
    "EXT_buffer_reference",
    "EXT_buffer_reference_uvec2",
)
PUSHED = START + "layout(push_constant) uniform P { Floats x; Floats y; }; void main() { %s }"
COPY = "y.v[i] = 2 * x.v[i];"


def buffers(bench, *more):
    scenario = Scenario(bench, V12 + "bufferDeviceAddress")
    for name in ("x", "y", "idle", *more):
        scenario.storage(name, 2 * SIZE, usage=USAGE | ADDRESSED)
    return scenario


def run(scenario, source, *addresses, table=None, times=1):
    scenario.layouts([(0, STORAGE, 1, 0)], push_bytes=16).program("scale", source)
    scenario.begin(cmd="cmd", usage=ONE_TIME).bind_pipeline(cmd="cmd", pipeline="scale")
    scenario.push(
        cmd="cmd", layout="layout", data="00" * (16 - 8 * len(addresses)), addresses=addresses
    )
    if table:
        scenario.bound((table, 0, None)).bind_sets(cmd="cmd", layout="layout", sets=["set"])
    for _ in range(times):
        scenario.dispatch(cmd="cmd", groups=[4, 1, 1])
    return scenario.end(cmd="cmd").submit(cmds=["cmd"]).print()


def addressed(info):
    return [binding for binding in info["bindings"] if binding["set"] is None]


@pytest.mark.parametrize(
    "source",
    [
        PUSHED % COPY,
        PUSHED % "y.v[i] += x.v[i];",
        START + "layout(push_constant) uniform P { uvec2 x; uvec2 y; }; "
        "Floats at(uvec2 a) { return Floats(a); } void main() { at(y).v[i] = at(x).v[i]; }",
    ],
    ids=["plain", "in place", "uvec2"],
)
def test_addresses_in_push_constants(both, source):
    info = both.capture(run(buffers(both), source, ("x", 64), ("y", 128)))
    assert len(addressed(info)) == 2 and info["written_bytes"] == SIZE
    both.vkreplay("run", "cap", "--iterations", 2, "--placements", 2)


def test_addresses_in_a_bound_buffer_and_one_that_is_copied_out(both):
    source = (
        START + "layout(binding = 0) buffer B { Floats x; Floats y; Floats copy; }; "
        "void main() { y.v[i] = x.v[i] + 1; if (i == 0) copy = x; }"
    )
    scenario = buffers(both, "table").store_address(memory="table memory", at=0, of=("x", 4))
    info = both.capture(
        run(scenario.store_address(memory="table memory", at=8, of=("y", 0)), source, table="table")
    )
    assert len(addressed(info)) == 2 and info["written_bytes"] == SIZE + 8


def test_a_table_of_pointers(both):
    source = (
        START.replace("align = 4", "align = 8")
        + "layout(push_constant) uniform P { Table table; Floats y; }; "
        "void main() { y.v[i] = table.rows[i % 2].v[i]; }"
    )
    scenario = buffers(both, "table", "z")
    for at, name in [(32, "x"), (40, "z")]:
        scenario.store_address(memory="table memory", at=at, of=(name, 16))
    assert len(addressed(both.capture(run(scenario, source, ("table", 32), ("y", 0))))) == 4


WIDE = with_extensions(
    START.replace("460", "450"), "EXT_shader_explicit_arithmetic_types_int64"
).replace("align = 4", "align = 8")
# Each is a shader, the addresses in its push constants, those in the buffer "table" by their
# offsets, and the number of buffers that it reaches. Only data points to the buffer "idle".
LOOKALIKES = {
    "pushed": (
        "layout(push_constant) uniform P { uvec2 key; Floats y; }; "
        "void main() { y.v[i] = key.x % 65521; }",
        [("y", 0), ("y", 0)],
        {},
        1,
    ),
    "bound": (
        "struct Row { uint64_t key; uint64_t to; }; layout(binding = 0) buffer B { Row rows[]; }; "
        "void main() { Row row = rows[i % 2]; Floats(row.to).v[i] = float(row.key % 65521); }",
        [],
        {0: ("idle", 0), 8: ("y", 0), 16: ("y", 8), 24: ("y", 0)},
        1,
    ),
    "list": (
        "layout(buffer_reference) buffer Node; "
        "layout(buffer_reference, buffer_reference_align = 8) buffer Node "
        "{ uint64_t key; Node next; Node copy; }; "
        "layout(push_constant) uniform P { Node node; Floats y; }; "
        "void main() { Node at = node; for (int n = 0; n < 3; ++n, at = at.next) "
        "y.v[i] += float(at.key % 65521); if (i == 0) node.copy = at; }",
        [("table", 64), ("y", 0)],
        {64: ("y", 0), 72: ("table", 0), 0: ("idle", 0), 8: ("table", 32), 40: ("table", 64)},
        2,
    ),
}


def with_table(bench, body, pushed, stored):
    scenario = buffers(bench, "table")
    scenario.script["features"] += ("VkPhysicalDeviceFeatures.shaderInt64",)
    for at, target in stored.items():
        scenario.store_address(memory="table memory", at=at, of=target)
    return run(scenario, WIDE + body, *pushed, table="table")


def capture_unchecked(bench, scenario, output="cap", *options, status=0):
    """The application's results depend on its addresses, so two runs cannot be compared."""
    command = ["capture", "--json", "-o", output, *options, "--", *scenario.command()]
    return bench.vkreplay(*command, status=status)


@pytest.mark.parametrize("kind", LOOKALIKES)
def test_data_that_looks_like_an_address_is_left_alone(newest, kind):
    *case, reached = LOOKALIKES[kind]
    capture_unchecked(newest, with_table(newest, *case))
    assert len(addressed(newest.json("info", "cap"))) == reached
    newest.vkreplay("trim", "cap")
    result = newest.json("run", "cap", "--iterations", 2, "--placements", 2)
    assert result["check"]["verdict"] == "bit-exact"


def test_bytes_that_are_both_an_address_and_data_are_refused_by_name(newest):
    body = (
        "layout(binding = 0) buffer B { uint64_t unused; uint64_t both; }; "
        "void main() { Floats(both).v[i] = float(both % 65521); }"
    )
    done = capture_unchecked(newest, with_table(newest, body, [], {8: ("y", 0)}), status=3)
    assert "at byte 8 of set 0 binding 0 is a device address or data" in done.text


def test_an_address_that_one_step_stores_is_followed_by_the_next(newest):
    scenario = buffers(newest, "table")
    scenario.store_address(memory="table memory", at=8, of=("y", 0))
    head = (
        START + "layout(push_constant) uniform P { uvec2 key; uvec2 given; }; "
        "layout(binding = 0) buffer B { uvec2 to; uvec2 stored_key; }; "
    )
    scenario.layouts([(0, STORAGE, 1, 0)], push_bytes=16).bound(("table", 0, None))
    scenario.program("store", head + "void main() { if (i == 0) to = given; }")
    use = "void main() { Floats(to).v[i] = (key.x ^ stored_key.x / 7) % 65521; }"
    scenario.program("use", head + use)
    scenario.begin(cmd="cmd", usage=ONE_TIME).bind_sets(cmd="cmd", layout="layout", sets=["set"])
    scenario.push(cmd="cmd", layout="layout", data="", addresses=[("y", 0), ("y", 64)])
    for name in ("store", "use"):
        scenario.bind_pipeline(cmd="cmd", pipeline=name).dispatch(cmd="cmd", groups=[4, 1, 1])
    scenario.end(cmd="cmd").submit(cmds=["cmd"]).print()
    capture_unchecked(newest, scenario, "cap", "--count", 2)
    assert newest.json("run", "cap", "--iterations", 1)["check"]["verdict"] == "bit-exact"


def test_an_address_that_is_copied_between_two_steps(newest):
    scenario = buffers(newest).storage("table", usage=USAGE | 3).storage("from", usage=USAGE | 3)
    for name, at in [("table", 0), ("from", 32), ("from", 40)]:
        scenario.store_address(memory=f"{name} memory", at=at, of=("y", at))
    source = (
        START + "layout(binding = 0) buffer B { Floats to; uvec2 key; }; "
        "void main() { to.v[i] = key.x % 65521; }"
    )
    scenario.layouts([(0, STORAGE, 1, 0)]).bound(("table", 0, None)).program("scale", source)
    scenario.begin(cmd="cmd", usage=ONE_TIME).work()
    scenario.transfer(cmd="cmd", source="from", source_offset=32, to="table", size=16).work()
    capture_unchecked(newest, scenario.end(cmd="cmd").submit(cmds=["cmd"]), "cap", "--count", 2)
    assert newest.json("run", "cap", "--iterations", 1)["check"]["verdict"] == "bit-exact"


def test_variants_are_checked_and_none_follows_a_stray_address(newest):
    newest.capture(
        run(buffers(newest), PUSHED % COPY, ("x", 0), ("y", 0), times=2), "--occurrence", 1
    )
    bodies = ["y.v[i] = x.v[i] + x.v[i];", "if (i > 0) " + COPY, COPY + "y.v[i + 100000000] = 1;"]
    files = [newest.compile(f"v{n}", PUSHED % body) for n, body in enumerate(bodies)]
    same, part, stray = newest.json("compare", "cap", *files, "--iterations", 2, status=1)[
        "variants"
    ]
    assert same["check"]["verdict"] == "bit-exact" and "leaves 4 of" in part["check"]["reason"]
    assert "would follow the address 0x" in stray["error"]["message"]


def test_a_disguised_address_is_refused_before_it_is_followed(newest):
    source = (
        START + "layout(binding = 0) buffer B { uvec2 hidden; }; "
        "void main() { Floats(hidden ^ uvec2(0, 0x55550000)).v[i] = 1; }"
    )
    scenario = buffers(newest, "table").store_address(
        memory="table memory", at=0, of=("y", 0), xor=0x5555 << 48
    )
    done = newest.vkreplay(
        "capture", "-o", "cap", "--", *run(scenario, source, table="table").command(), status=3
    )
    assert "lies in no buffer of the capture" in done.out and "crashed" not in done.text
    newest.assert_nothing_left("cap")


def test_a_buffer_beyond_the_budget_is_refused_by_name(newest):
    source = START + "layout(binding = 0) buffer B { Floats y; }; void main() { y.v[i] = 1; }"
    scenario = buffers(newest, "table").store_address(memory="table memory", at=0, of=("y", 0))
    newest.env["VKREPLAY_STAGING_MB"] = "0"
    assert "VKREPLAY_STAGING_MB" in newest.refusal(run(scenario, source, table="table"))


def test_sanitize_checks_the_alignment_of_addresses_and_races_through_them(newest):
    wide = "layout(buffer_reference, buffer_reference_align = 16) buffer Wide { vec4 v; };"
    source = PUSHED.replace("void main", wide + "\nvoid main")
    body = "y.v[i] = length(Wide(uvec2(x) + uvec2(%d, 0)).v);"
    newest.capture(run(buffers(newest), source % (body % 16), ("x", 0), ("y", 0)))
    assert newest.json("sanitize", "cap")["findings"] == []
    assert_marks_found(newest, source % (body % 4 + " // alignment\n"))
    assert_marks_found(newest, source % "y.v[i % 128] = i; // race\n")
