from tmnn.kernel.pure_python import Kernel as Kernel
