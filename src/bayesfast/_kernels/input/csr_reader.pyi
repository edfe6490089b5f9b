# Only other kernels call this module, through csr_reader.pxd.
