"""ggml's im2col on its Vulkan back end, which writes through a device address.

usage: im2col.py LIBRARY_FOLDER
"""

import ctypes as c
import hashlib
import sys

F32 = 0
base, vulkan = (
    c.CDLL(f"{sys.argv[1]}/libggml-{name}.so.0", c.RTLD_GLOBAL) for name in ("base", "vulkan")
)


class Parameters(c.Structure):
    _fields_ = [("size", c.c_size_t), ("buffer", c.c_void_p), ("no_alloc", c.c_bool)]


def call(name, *arguments, library=base):
    function = getattr(library, f"ggml_{name}")
    function.restype = c.c_void_p
    return c.c_void_p(function(*(c.c_int64(a) if isinstance(a, int) else a for a in arguments)))


backend = call("backend_vk_init", 0, library=vulkan)
context = call("init", Parameters(1 << 24, None, True))
kernel = call("new_tensor_4d", context, F32, 3, 3, 8, 1)
picture = call("new_tensor_4d", context, F32, 32, 32, 8, 1)
columns = call("im2col", context, kernel, picture, 1, 1, 1, 1, 1, 1, True, F32)
graph = call("new_graph", context)
call("build_forward_expand", graph, columns)
memory = call("backend_alloc_ctx_tensors", context, backend)
call("backend_tensor_set", picture, (c.c_float * 8192)(*range(8192)), 0, 4 * 8192)
call("backend_graph_compute", backend, graph)
result = (c.c_float * (9 * 8192))()
call("backend_tensor_get", columns, result, 0, c.sizeof(result))
assert max(result) == 8191
print("result", hashlib.md5(result).hexdigest())
call("backend_buffer_free", memory)
call("backend_free", backend)
