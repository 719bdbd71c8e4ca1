"""Runs the kernel of saxpy.cl on Adamant, through pyopencl."""

from pathlib import Path

import numpy as np
import pyopencl as cl
from pyopencl.array import to_device

platform = next(platform for platform in cl.get_platforms() if platform.name == "Adamant")
context = cl.Context(platform.get_devices()[:1])
queue = cl.CommandQueue(context)
program = cl.Program(context, Path(__file__).with_name("saxpy.cl").read_text()).build()

numbers = np.arange(1024, dtype=np.float32)
x, y = to_device(queue, numbers), to_device(queue, numbers)
program.saxpy(queue, x.shape, None, np.float32(2.5), x.data, y.data)
assert np.array_equal(y.get(), 3.5 * numbers)
print(f"saxpy is right on {context.devices[0].name}")
