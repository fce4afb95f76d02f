"""Fills some MiB of OpenGL buffers on EGL's first device, prints the renderer, and waits until its input ends."""

import ctypes
import sys
from ctypes import byref, c_char_p, c_int, c_ssize_t, c_uint, c_void_p
from typing import Any

PLATFORM_DEVICE, OPENGL_API = 0x313F, 0x30A2
ARRAY_BUFFER, STATIC_DRAW, RENDERER = 0x8892, 0x88E4, 0x1F01
R8, RED, UNSIGNED_BYTE = 0x8229, 0x1903, 0x1401
BUFFER_MIB = 256

egl = ctypes.CDLL("libEGL.so.1")
egl.eglGetProcAddress.restype = c_void_p


def call(name: str, *args: Any, returns: Any = c_uint) -> Any:
    return ctypes.CFUNCTYPE(returns)(egl.eglGetProcAddress(name.encode()))(*args)


device, count = c_void_p(), c_int()
assert call("eglQueryDevicesEXT", 1, byref(device), byref(count)) and count.value
display = c_void_p(call("eglGetPlatformDisplayEXT", PLATFORM_DEVICE, device, None, returns=c_void_p))
assert call("eglInitialize", display, None, None) and call("eglBindAPI", OPENGL_API)
context = c_void_p(call("eglCreateContext", display, None, None, None, returns=c_void_p))
assert context and call("eglMakeCurrent", display, None, None, context)

for _ in range(int(sys.argv[1]) // BUFFER_MIB):
    buffer = c_uint()
    call("glGenBuffers", 1, byref(buffer))
    call("glBindBuffer", ARRAY_BUFFER, buffer)
    call("glBufferData", ARRAY_BUFFER, c_ssize_t(BUFFER_MIB << 20), None, STATIC_DRAW)
    call("glClearBufferData", ARRAY_BUFFER, R8, RED, UNSIGNED_BYTE, b"\x01")  # so that the driver really allocates it
call("glFinish")
assert call("glGetError") == 0
print(call("glGetString", RENDERER, returns=c_char_p).decode(), flush=True)
sys.stdin.read()
