# Only other kernels call this module, through category_codes.pxd.
