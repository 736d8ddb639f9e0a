"""An OpenGL ES compute program, with a buffer, a uniform and an image, for Mesa's Zink."""

import ctypes as c
import hashlib

SOURCE = b"""#version 310 es
layout(local_size_x = 64) in;
layout(std430, binding = 0) buffer Y { float y[]; };
layout(binding = 0, r32f) writeonly uniform highp image2D picture;
layout(location = 0) uniform float factor;
void main() {
  int i = int(gl_GlobalInvocationID.x);
  y[i] = sqrt(y[i]) * factor;
  imageStore(picture, ivec2(i % 16, i / 16), vec4(y[i]));
}"""
SURFACELESS, ES_API, CLIENT_VERSION, NONE = 0x31DD, 0x30A0, 0x3098, 0x3038
COMPUTE_SHADER, STORAGE_BUFFER, TEXTURE_2D, R32F, WRITE_ONLY = 0x91B9, 0x90D2, 0xDE1, 0x822E, 0x88B9

egl, gl = c.CDLL("libEGL.so.1"), c.CDLL("libGLESv2.so.2")
egl.eglGetPlatformDisplay.restype = egl.eglCreateContext.restype = gl.glMapBufferRange.restype = (
    c.c_void_p
)
display = c.c_void_p(egl.eglGetPlatformDisplay(SURFACELESS, None, None))
assert egl.eglInitialize(display, None, None) and egl.eglBindAPI(ES_API)
context = c.c_void_p(
    egl.eglCreateContext(display, None, None, (c.c_int * 3)(CLIENT_VERSION, 3, NONE))
)
assert egl.eglMakeCurrent(display, None, None, context)

gl.glUseProgram(gl.glCreateShaderProgramv(COMPUTE_SHADER, 1, c.byref(c.c_char_p(SOURCE))))
gl.glUniform1f(0, c.c_float(3))
name = c.c_uint()
gl.glGenBuffers(1, c.byref(name))
gl.glBindBufferBase(STORAGE_BUFFER, 0, name)
gl.glBufferData(STORAGE_BUFFER, c.c_size_t(1024), (c.c_float * 256)(*range(256)), 0x88E8)
gl.glGenTextures(1, c.byref(name))
gl.glBindTexture(TEXTURE_2D, name)
gl.glTexStorage2D(TEXTURE_2D, 1, R32F, 16, 16)
gl.glBindImageTexture(0, name, 0, 0, 0, WRITE_ONLY, R32F)
gl.glDispatchCompute(4, 1, 1)
gl.glMemoryBarrier(-1)
data = c.string_at(gl.glMapBufferRange(STORAGE_BUFFER, c.c_size_t(0), c.c_size_t(1024), 1), 1024)
assert gl.glGetError() == 0 and (c.c_float * 256).from_buffer_copy(data)[4] == 6
print("result", hashlib.md5(data).hexdigest())
