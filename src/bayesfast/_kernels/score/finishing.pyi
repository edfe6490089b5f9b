# Only other kernels call this module, through finishing.pxd.
