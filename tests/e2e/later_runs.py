"""Shaders whose constants can be changed in one run, and not in another.

Each starts with workgroups that are slow on lavapipe, so that a search finds something faster.
"""

import json
import struct
from dataclasses import dataclass, field

from harness import results_of
from scenario import ONE_TIME, Scenario, floats

SIZE = 1 << 13
BINDINGS = """
layout(binding = 0) readonly buffer X { uint alive; float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Push { uint n; };
#define t gl_LocalInvocationID.x
#define i gl_GlobalInvocationID.x
float slow(float s) { for (int k = 0; k < 600; ++k) s = s * 0.999 + 0.25; return s; }
"""
VARIED = [1 + k / 7 for k in range(61)]


@dataclass
class Run:
    lengths: list  # The push constant of each dispatch.
    alive: tuple = (SIZE,)  # The count in the buffer, for each dispatch in turn.
    values: list = field(default_factory=lambda: VARIED)
    bound: int = 4 + 4 * SIZE + 256  # The size of binding 0.


@dataclass
class Case:
    source: str
    constant: int  # The application's value for constant 0.
    groups: int
    first: Run
    later: Run

    def command(self, bench, run):
        scenario = Scenario(bench).storage("x", Run.bound, floats(*run.values))
        scenario.storage("y", 4 * SIZE, "00").layouts()
        head, body = self.source.split("void main")
        source = f"#version 450\n{head}{BINDINGS}void main{body}"
        scenario.program("scale", source, constants=[self.constant])
        scenario.bound(("x", 0, run.bound), ("y", 0, None))
        for number, length in enumerate(run.lengths):
            alive = struct.pack("<I", run.alive[number % len(run.alive)])
            scenario.store(memory="x memory", at=0, data=alive.hex())
            scenario.begin(cmd="cmd", usage=ONE_TIME).bind_pipeline(cmd="cmd", pipeline="scale")
            scenario.push(cmd="cmd", layout="layout", data=struct.pack("<I", length).hex())
            scenario.bind_sets(cmd="cmd", layout="layout", sets=["set"], offsets=[])
            scenario.dispatch(cmd="cmd", groups=[self.groups, 1, 1]).end(cmd="cmd")
            scenario.submit(cmds=["cmd"]).print()
        return scenario.command()


def rows(lengths, later):
    """A workgroup takes a row, and needs an invocation for each of its n columns."""
    source = """layout(local_size_x_id = 0) in;
    shared float s[gl_WorkGroupSize.x];
    void main() {
      const uint at = gl_WorkGroupID.x * 128 + t;
      s[t] = slow(t < n ? x[at] : 0);
      barrier();
      if (t < n) y[at] = s[t] + s[0];
    }"""
    return Case(source, 128, SIZE // 128, Run(lengths), Run(later))


def tiles(lengths, later):
    """The n inputs are staged in tiles of the workgroup's size, which must divide n."""
    source = """layout(local_size_x_id = 0) in;
    shared float s[gl_WorkGroupSize.x];
    void main() {
      float sum = 0;
      for (uint k = 0; k < n; k += gl_WorkGroupSize.x) {
        s[t] = x[k + t];
        barrier();
        for (uint j = 0; j < gl_WorkGroupSize.x; ++j) sum += s[j] * (i + 1);
        barrier();
      }
      y[i] = sum;
    }"""
    return Case(source, 1, 512, Run(lengths), Run(later))


def elements(lengths, later):
    """The grid covers the whole buffer, of which n elements are in use."""
    source = """layout(local_size_x_id = 0) in;
    void main() { if (i < n) y[i] += slow(x[i]); }"""
    return Case(source, 1, SIZE, Run(lengths), Run(later))


def particles(alive, later):
    """The same, with the count in a buffer."""
    source = """layout(local_size_x_id = 0) in;
    void main() { if (i < alive) y[i] += x[i]; }"""
    lengths = [0] * 8
    return Case(source, 256, SIZE // 256, Run(lengths, alive), Run(lengths, later))


BLUR = """layout(local_size_x = 64) in;
layout(constant_id = 0) const uint STEP = 1;
void main() {
  float sum = 0, count = 0;
  for (uint k = 0; k < 512; k += STEP) { sum += x[i + k % 64]; count += 1; }
  y[i] = sum / count;
}"""
CIRCULAR = """layout(local_size_x = 64) in;
layout(constant_id = 0) const bool CIRCULAR = true;
void main() {
  float sum = 0;
  for (uint k = i; k < i + 32; ++k) sum += x[CIRCULAR ? k % x.length() : k];
  y[i] = sum;
}"""
SAME = [0] * 8
CASES = {
    "a length grows past the workgroup": rows(range(5, 13), [100]),
    "a length is no multiple of the tile": tiles(range(32, 224, 32), [100]),
    "a count in a buffer grows": particles([100], [SIZE]),
    "it grows within the run": particles([100] * 7 + [SIZE], [100] * 7 + [SIZE]),
    "the picture is no longer flat": Case(BLUR, 1, 128, Run(SAME, values=[0.5]), Run(SAME)),
    "the buffer is shorter": Case(CIRCULAR, 1, 128, Run(SAME), Run(SAME, bound=2 * SIZE)),
}


def described(bench, values, **more):
    """The option for a description of the pipeline "scale", whose constant 0 is called C."""
    description = {"title": "the test's shader", "names": ["scale"], "constants": {"C": 0}}
    description.update({"push_constants": {"n": 0}, "spaces": [{"values": {"C": values}}], **more})
    file = {"format": "vkreplay-descriptions", "version": 2, "descriptions": [description]}
    return ["--description", bench.write("own.json", json.dumps(file))]


def optimize_with_rewrites(bench, command, *options, **more):
    options = ["-o", "tuned", "--time-limit", 100, "--max-candidates", 10, *options]
    return bench.json("optimize", *options, "--", *command, **more)


def optimize(bench, command, *options, **more):
    """Searches only constants."""
    return optimize_with_rewrites(bench, command, "--no-rewrites", *options, **more)


def applied(bench, command):
    """Whether `apply` replaced a dispatch. The application's result must be the same either way."""
    done = bench.vkreplay("apply", "tuned", "--", *command)
    assert results_of(done) == results_of(bench.execute(*command)) != []
    return "is replaced from" in done.err
