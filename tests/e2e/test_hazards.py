"""`find hazard`: accesses that no barrier keeps apart."""

import pytest

from scenario import HEAD, ONE_TIME, SIZE, STORAGE_IMAGE, floats
from steps import Steps, kernel
from test_addresses import PUSHED, buffers
from test_find import CHAIN, find
from test_images import FROM, GENERAL, PLACE, RGBA8, STORE, Picture


@pytest.fixture
def system(system):
    """Validation is off, because it rightly reports what these applications do."""
    system.env["VK_INSTANCE_LAYERS"] = ""
    return system


def doubts(bench, scenario):
    """Returns why the dispatches that could not be judged were skipped."""
    return [one["reason"] for one in find(bench, "hazard", scenario, status=3)["skipped"]]


EVEN = kernel("if (i % 2 == 0) b[i] = a[i];", "a", "b")
ODD = kernel("c[i] = b[i | 1];", "b", "c")


@pytest.mark.parametrize(
    "words, later, earlier, reason",
    [
        ("double+ root", "root", "double", "reads 1024 bytes that double wrote"),
        ("double+ other+ root", "root", "double", "no barrier"),
        ("double+ root", "root", "double", "SHADER_WRITE to COMPUTE_SHADER with SHADER_READ"),
        ("root+ double", "double", "root", "writes 1024 bytes that root read"),
        ("total+ other", "other", "total", "writes 1024 bytes that total wrote"),
    ],
)
def test_a_hazard_is_captured_as_a_pair(system, words, later, earlier, reason):
    found = find(system, "hazard", Steps(system).rounds(CHAIN).rounds(words))["found"]
    assert (found["name"], found["earlier"]["name"]) == (later, earlier) and reason in found[
        "reason"
    ]
    assert [step["name"] for step in system.json("info", "found")["steps"]] == [earlier, later]


def test_hazards_go_by_the_bytes_that_are_touched_and_that_barriers_cover(system):
    assert find(system, "hazard", Steps(system, even=EVEN, odd=ODD).rounds("even+ odd"), status=0)
    for size, status in [(SIZE, 0), (SIZE - 8, 1)]:
        scenario = (
            Steps(system).start().run("double+").buffer_barrier(cmd="cmd", buffer="b", size=size)
        )
        result = find(system, "hazard", scenario.run("root").finish(), status=status)
    assert (
        "reads 8 bytes" in result["found"]["reason"]
        and "does not cover" in result["found"]["reason"]
    )
    scenario = (
        Steps(system).start().transfer(cmd="cmd", data=floats(1), to="a", size=4, barrier=False)
    )
    found = find(system, "hazard", scenario.run("double").finish(), output="copy")["found"]
    assert found["earlier"] is None and "a copy or a fill wrote" in found["reason"]
    scenario = Steps(system).start().run("double+").end(cmd="cmd").submit(cmds=["cmd"], wait="none")
    scenario.begin(cmd="next", usage=1).run("root", cmd="next").end(cmd="next").submit(
        cmds=["next"]
    )
    assert find(system, "hazard", scenario, output="across")["found"]["name"] == "root"


GRID = kernel("if (i < 3) b[i] = i == 0 ? 4 : 1;", "", "b").replace("float b", "uint b")


def test_an_indirect_grid_needs_a_barrier_for_indirect_reads(system):
    def after(barrier, then=""):
        scenario = barrier(Steps(system, grid=GRID).start().run("grid+")).run("other+")
        scenario.script["steps"][-1]["indirect"] = "b"
        return scenario.run(then).finish()

    assert find(system, "hazard", after(lambda one: one.barrier(cmd="cmd")), status=0)
    for_shaders = after(lambda one: one.buffer_barrier(cmd="cmd", buffer="b", size=SIZE))
    found = find(system, "hazard", for_shaders)["found"]
    assert "reads 12 bytes that grid wrote, from its indirect buffer" in found["reason"]
    overwritten = after(lambda one: one.barrier(cmd="cmd"), "grid")
    found = find(system, "hazard", overwritten, output="later")["found"]
    assert "writes 12 bytes that other read" in found["reason"]


def halves(bench, loaded_row):
    """The pipeline "store" writes rows 0 to 7 of an image, and "load" reads 8 of its rows."""
    scenario = Picture(bench).filled("image", STORE | FROM, GENERAL)
    scenario.view(id="view", image="image", format=RGBA8)
    declared = "layout(binding = 0, rgba8) %s uniform image2D t;"
    scenario.sampling(
        f"y[i] = imageLoad(t, ivec2(p.x, {loaded_row} + p.y % 8)).x;",
        declared % "readonly",
        ("view", None, GENERAL),
        binding=(0, STORAGE_IMAGE, 1, 0),
    )
    store = "void main() { if (p.y < 8) imageStore(t, p, vec4(0.5)); }"
    scenario.program("store", HEAD + PLACE + declared % "writeonly" + store)
    return scenario.begin(cmd="cmd", usage=ONE_TIME)


def finished(scenario):
    return scenario.end(cmd="cmd").submit(cmds=["cmd"]).print()


@pytest.mark.parametrize("loaded_row, status", [(8, 0), (7, 1)])
def test_only_the_texels_that_are_loaded_count(system, loaded_row, status):
    scenario = halves(system, loaded_row).work(pipeline="store", barrier=False).work()
    assert find(system, "hazard", finished(scenario), status=status)["examined"] == 2


def test_a_copy_to_an_image_is_found_if_it_is_whole_and_else_in_doubt(system):
    def after_copy(rows):
        scenario = halves(system, 0)
        scenario.copy_texels(cmd="cmd", image="image", source="image texels", extent=[16, rows, 1])
        return finished(scenario.work())

    [reason] = doubts(system, after_copy(4))
    assert "a transfer of texels" in reason
    assert "a copy or a fill wrote" in find(system, "hazard", after_copy(16))["found"]["reason"]


@pytest.mark.parametrize("read_at, status", [(SIZE, 0), (SIZE - 4, 1)])
def test_only_the_bytes_that_are_read_through_an_address_count(system, read_at, status):
    scenario = buffers(system).layouts([], push_bytes=16)
    scenario.program("copy", PUSHED % "y.v[i] = 2 * x.v[i];")
    scenario.begin(cmd="cmd", usage=ONE_TIME).bind_pipeline(cmd="cmd", pipeline="copy")
    for addresses in ([("x", 0), ("y", 0)], [("y", read_at), ("idle", 0)]):
        scenario.push(cmd="cmd", layout="layout", data="", addresses=addresses)
        scenario.dispatch(cmd="cmd", groups=[4, 1, 1], barrier=False)
    assert find(system, "hazard", finished(scenario), status=status)["examined"] == 2


def test_dispatches_that_were_not_captured_are_in_another_run(system):
    kernels = {"root": kernel("c[i] = a[i] + b[i];", "ab", "c")}
    scenario = Steps(system, size=2 << 20, **kernels).start()
    scenario.run("double root " * 3 + "double+ root")
    command = scenario.finish().command()
    done = system.vkreplay("find", "hazard", "-o", "found", "--", *command, status=1)
    assert "running again" in done.err and "occurrence 3" in done.out


COMPUTE, VERTEX_INPUT = 0x800, 0x4
READ, WRITE = 0x20, 0x40


@pytest.mark.parametrize(
    "masks, later, reason",
    [
        ([COMPUTE, WRITE, VERTEX_INPUT, 0x4], "root", "is for other stages"),
        ([COMPUTE, WRITE, COMPUTE, READ], "double", "does not cover that memory or that access"),
    ],
)
def test_a_wrong_barrier_is_told_from_a_missing_one(system, masks, later, reason):
    scenario = Steps(system).start().run("double+").exact_barrier(cmd="cmd", masks=masks)
    assert reason in find(system, "hazard", scenario.run(later).finish())["found"]["reason"]


def test_an_event_is_only_for_the_work_before_it_was_set(system):
    def with_event(before, after):
        scenario = Steps(system).start().run(before).set_event(cmd="cmd", event="event").run(after)
        scenario.exact_barrier(cmd="cmd", event="event", masks=[COMPUTE, WRITE, COMPUTE, READ])
        return scenario.run("root").finish()

    assert find(system, "hazard", with_event("double+", "other+"), status=0)
    assert "event" in find(system, "hazard", with_event("other+", "double+"))["found"]["reason"]


def test_a_copy_after_the_last_dispatch_is_compared_with_it(system):
    scenario = Steps(system).start().run("double+")
    scenario.transfer(cmd="cmd", source="b", to="c", size=16, barrier_before=False)
    found = find(system, "hazard", scenario.finish())["found"]
    assert found["name"] == "double" and "after it reads 16 bytes that it wrote" in found["reason"]


@pytest.mark.parametrize("at, status", [(8, 1), (SIZE + 8, 0)])
def test_the_host_must_wait_before_it_writes_what_a_dispatch_reads(system, at, status):
    scenario = Steps(system, size=2 * SIZE).start().run("double").end(cmd="cmd")
    scenario.submit(cmds=["cmd"], wait="none").host_writes("a", 5, at=at).wait_idle()
    found = find(system, "hazard", scenario.host_writes("a", 6), status=status)["found"]
    assert status == 0 or "the host writes 4 bytes that it reads, from byte 8" in found["reason"]


def test_another_queue_leaves_a_doubt_if_it_uses_the_same_bytes_without_a_wait(system):
    system.with_fault("two-queues")

    def after_copy(source, to, wait):
        scenario = Steps(system).copies(source, to, wait=wait)
        return scenario.on_other_queue(lambda other: other.rounds("double"))

    for harmless in [("d", "a", "fence"), ("a", "d", "none")]:
        assert find(system, "hazard", after_copy(*harmless), status=0)["examined"] == 1
    for source, to in ["da", "bd"]:
        [reason] = doubts(system, after_copy(source, to, "none"))
        assert "another queue may be using the same bytes" in reason
