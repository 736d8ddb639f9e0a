"""An application that serves requests of many lengths, as a model with two matrices does."""

import json
import random
import struct

from scenario import ONE_TIME, Scenario, floats

MOST = 8192
TILE = 4
# With one invocation in a workgroup, lavapipe leaves all but one lane of its vectors idle.
SOURCE = """#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint TILE = 4;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Push { uint n; uint steps; };
void main() {
  const uint end = min((gl_WorkGroupID.x + 1) * TILE, n);
  const uint first = gl_WorkGroupID.x * TILE + gl_LocalInvocationID.x;
  for (uint i = first; i < end; i += gl_WorkGroupSize.x) {
    float s = x[i];
    for (uint k = 0; k < steps; ++k) s = floor(s * 0.75) + k;
    y[i] = s + n;
  }
}"""
DESCRIPTION = {
    "title": "the test's tiles",
    "names": ["tiles"],
    "constants": {"THREADS": 0, "LENGTH": 1},
    "push_constants": {"n": 0, "steps": 4},
    "size": {"name": "n", "axis": "x", "tile": "LENGTH"},
    "where": ["groups_x == ceil(n / captured_LENGTH)"],
    "groups": "ceil(n / LENGTH)",
    "spaces": [{"values": {"THREADS": "16", "LENGTH": "16"}}],
}


def requests(bench, lengths, source=SOURCE, uses=(200,), layers=8, constants=(1, TILE)):
    values = floats(*random.Random(1).choices(range(1 << 20), k=MOST))
    scenario = Scenario(bench).storage("x", 4 * MOST, values).storage("y", 4 * MOST, "00")
    scenario.layouts(push_bytes=8).program("tiles", source, constants=list(constants))
    scenario.bound(("x", 0, None), ("y", 0, None))
    for length in lengths:
        scenario.begin(cmd="cmd", usage=ONE_TIME).bind_pipeline(cmd="cmd", pipeline="tiles")
        scenario.bind_sets(cmd="cmd", layout="layout", sets=["set"], offsets=[])
        for steps in uses * layers:
            scenario.push(cmd="cmd", layout="layout", data=struct.pack("<II", length, steps).hex())
            scenario.dispatch(cmd="cmd", groups=[-(-length // constants[1]), 1, 1])
            scenario.barrier(cmd="cmd")
        scenario.end(cmd="cmd").submit(cmds=["cmd"]).print()
    return scenario.command()


def description(bench, **changes):
    file = {"format": "vkreplay-descriptions", "version": 2}
    text = json.dumps({**file, "descriptions": [{**DESCRIPTION, **changes}]})
    return ["--description", bench.write("own.json", text)]
