"""Scripts for tests/app, the Vulkan application that does what it is told."""

import itertools
import json
import struct
from pathlib import Path

from harness import built

SAMPLER, COMBINED, SAMPLED, STORAGE_IMAGE, UNIFORM_TEXEL = range(5)
TEXEL, UNIFORM, STORAGE, UNIFORM_DYNAMIC, STORAGE_DYNAMIC = 5, 6, 7, 8, 9
INLINE, MUTABLE = 1000138000, 1000351000
V12, V13, V14 = (f"VkPhysicalDeviceVulkan1{minor}Features." for minor in (2, 3, 4))
UPDATE_AFTER_BIND, PARTIALLY_BOUND = 1, 4
ONE_TIME, REUSABLE, SIMULTANEOUS = 1, 0, 4
# Storage, uniform, texel and indirect usage. Transfer usage is left out, because the layer must add
# it.
USAGE = 0x20 | 0x10 | 0x08 | 0x04 | 0x100
ADDRESSED = 0x20000
COUNT = 256
SIZE = 4 * COUNT

HEAD = """#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { float factor; } push;
#define i gl_GlobalInvocationID.x
"""
numbers = itertools.count()


def floats(*values):
    return struct.pack(f"<{len(values)}f", *values).hex()


def shader(body="y[i] = x[i] * push.factor;", more="", output="float"):
    return (
        HEAD
        + f"""layout(binding = 0) readonly buffer X {{ float x[]; }};
layout(binding = 1) buffer Y {{ {output} y[]; }};
{more}
void main() {{ {body} }}
"""
    )


class Scenario:
    """Each method that is not defined here adds the step of that name."""

    def __init__(self, bench, *features, minor=3):
        self.bench = bench
        self.script = {"features": features, "minor": minor, "steps": []}

    def __getattr__(self, op):
        def add(**fields):
            self.script["steps"].append({"op": op, **fields})
            return self

        return add

    def storage(self, name, size=SIZE, data=floats(*(1 + n / 7 for n in range(61))), **more):
        self.memory(id=f"{name} memory", size=size, data=data, **more)
        place = {"offset": more.get("start", 0), "size": size, "usage": USAGE}
        return self.buffer(id=name, memory=f"{name} memory", **{**place, **more})

    def program(self, name, source, layout="layout", glslc=(), **more):
        spirv = self.bench.compile(f"shader{next(numbers)}", source, *glslc)
        return self.pipeline(id=name, name=name, layout=layout, spirv=str(spirv), **more)

    def layouts(self, bindings=((0, STORAGE, 1, 0), (1, STORAGE, 1, 0)), push_bytes=4, **more):
        self.set_layout(id="set layout", bindings=bindings, **more)
        return self.layout(id="layout", sets=["set layout"], push_bytes=push_bytes)

    def usual(self, source=shader(), output_size=SIZE, **more):
        """Adds buffers x and y in a descriptor set, and the pipeline "scale"."""
        self.storage("x").storage("y", output_size, "00").layouts().program("scale", source, **more)
        return self.bound(("x", 0, None), ("y", 0, None))

    def bound(self, *ranges):
        self.set(id="set", layout="set layout")
        return self.write(set="set", binding=0, type=STORAGE, ranges=ranges)

    def take_steps(self, start):
        steps = self.script["steps"]
        self.script["steps"] = steps[:start]
        return steps[start:]

    def work(
        self,
        factor=2.0,
        cmd="cmd",
        pipeline="scale",
        groups=COUNT // 64,
        sets=("set",),
        offsets=(),
        **more,
    ):
        self.push(cmd=cmd, layout="layout", data=floats(factor))
        self.bind_pipeline(cmd=cmd, pipeline=pipeline)
        if sets:
            self.bind_sets(cmd=cmd, layout="layout", sets=sets, offsets=offsets)
        return self.dispatch(cmd=cmd, groups=[groups, 1, 1], **more)

    def recorded(self, *factors, cmd="cmd", usage=ONE_TIME, **more):
        self.begin(cmd=cmd, usage=usage)
        for factor in factors:
            self.work(factor, cmd, **more)
        return self.end(cmd=cmd)

    def submitted(self, *factors, **more):
        return self.recorded(*factors or [2.0], **more).submit(cmds=["cmd"]).print()

    def contents(self):
        """The script, with the code of each shader in place of its path."""
        steps = [
            {**step, "spirv": Path(step["spirv"]).read_bytes().hex()} if "spirv" in step else step
            for step in self.script["steps"]
        ]
        return {**self.script, "steps": steps}

    def command(self):
        path = self.bench.write(f"script{next(numbers)}.json", json.dumps(self.script))
        return [built("tests/player"), path]


def with_extensions(source, *names):
    lines = "".join(f"\n#extension GL_{name} : require" for name in names)
    return source.replace("450", "460" + lines, 1)


def factor_of(info):
    return float(info["push_constants"][0]["value"])
