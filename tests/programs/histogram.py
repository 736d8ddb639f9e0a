"""Runs histogram.wgsl through wgpu-py. The last pass is an indirect dispatch."""

import hashlib
import struct
from pathlib import Path

import wgpu

device = wgpu.gpu.request_adapter_sync().request_device_sync()
module = device.create_shader_module(code=Path(__file__).with_suffix(".wgsl").read_text())


def buffer(data, usage):
    made = device.create_buffer(size=len(data), usage=f"{usage}|COPY_SRC|COPY_DST")
    device.queue.write_buffer(made, 0, data)
    return made


values, counts = buffer(bytes(1024), "STORAGE"), buffer(bytes(256), "STORAGE")
grid = buffer(struct.pack("3I", 2, 2, 1), "INDIRECT")
picture = device.create_texture(size=(16, 16, 1), format="rgba8unorm", usage="STORAGE_BINDING")
resources = [
    {"buffer": buffer(struct.pack("fI", 1.5, 250), "UNIFORM")},
    {"buffer": values},
    {"buffer": counts},
    picture.create_view(),
]
encoder = device.create_command_encoder()
for name, bindings in (("fill", (0, 1)), ("count", (1, 2)), ("draw", (1, 3))):
    stage = {"module": module, "entry_point": name, "constants": {"bins": 16}}
    pipeline = device.create_compute_pipeline(label=name, layout="auto", compute=stage)
    entries = [{"binding": binding, "resource": resources[binding]} for binding in bindings]
    group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
    work = encoder.begin_compute_pass()
    work.set_pipeline(pipeline)
    work.set_bind_group(0, group)
    if name == "draw":
        work.dispatch_workgroups_indirect(grid, 0)
    else:
        work.dispatch_workgroups(4)
    work.end()
device.queue.submit([encoder.finish()])
data = device.queue.read_buffer(counts)
assert sum(data.cast("I")) == 256
print("result", hashlib.md5(data).hexdigest())
