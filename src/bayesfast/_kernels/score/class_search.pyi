# Only other kernels call this module, through class_search.pxd.
