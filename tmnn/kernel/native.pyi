from tmnn.kernel.twin import Kernel as Kernel
