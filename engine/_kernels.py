from kernels import *  # noqa: F403  In a wheel, the folder itself stands here.
