"""Prints how many GPUs Ray would give a node that was started here.

NVIDIA's are counted by Ray itself, through NVML. The libraries that it counts AMD's and Intel's with
are not simulated, so an argument such as amd=4 stands for their answer. With npu=1, Ray's
search for TPUs finds the directory of an NPU's node, and the number of TPUs is printed instead.
"""

import sys
from unittest import mock

from ray._private import accelerators
from ray._private.resource_and_label_spec import ResourceAndLabelSpec


def count_gpus(hardware: list[str]) -> int:
    managers = {"amd": accelerators.AMDGPUAcceleratorManager, "intel": accelerators.IntelGPUAcceleratorManager}
    for setting in hardware:
        vendor, count = setting.split("=")
        managers[vendor].get_current_node_num_accelerators = staticmethod(lambda count=count: int(count))
    vars(accelerators.get_accelerator_manager_for_resource).clear()  # it chose a vendor at import
    return ResourceAndLabelSpec._get_current_node_accelerator(None, {})[1]


def count_tpus_beside_npu() -> int:
    """Calls only Ray's count, since its other questions about a TPU go to the network."""
    with mock.patch("glob.glob", lambda pattern: ["/dev/accel"] if pattern == "/dev/accel*" else []):
        manager = accelerators.TPUAcceleratorManager
        manager.get_current_node_num_accelerators.cache_clear()
        with mock.patch("ray._private.accelerators.get_all_accelerator_resource_names", lambda: ["TPU"]):
            return ResourceAndLabelSpec._get_current_node_accelerator(None, {})[1]


print(count_tpus_beside_npu() if sys.argv[1:] == ["npu=1"] else count_gpus(sys.argv[1:]))
