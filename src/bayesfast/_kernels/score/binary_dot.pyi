# Only other kernels call this module, through binary_dot.pxd.
