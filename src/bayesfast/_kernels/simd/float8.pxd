"""The vector of eight float32 values in vector.h."""


cdef extern from "simd/vector.h" nogil:
    ctypedef struct float8:
        pass

    float8 f_set(float x)
    float8 f_load(const float* source)
    void f_store(float* target, float8 a)
    float8 f_add(float8 a, float8 b)
    float8 f_sub(float8 a, float8 b)
    float8 f_mul(float8 a, float8 b)
    float8 f_div(float8 a, float8 b)
    float8 f_abs(float8 a)
    float f_sum(float8 a)
