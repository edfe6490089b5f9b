# Only other kernels call this module, through accumulate.pxd.
