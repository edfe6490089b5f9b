#include "vector.h"
/* Eight float32 values on every instruction set, for fitting: a row's classes fill one or more of these. */
#if defined(__GNUC__) && !defined(BAYESFAST_PLAIN_VECTORS)
typedef float float8 __attribute__((vector_size(32), may_alias));
typedef uint32_t float8_bits __attribute__((vector_size(32)));
typedef float float4 __attribute__((vector_size(16)));
#define ARITHMETIC8(name, op) PRIMITIVE float8 name(float8 a, float8 b) { return a op b; }
PRIMITIVE float8 f_set(float x) { return x - (float8){0}; }
PRIMITIVE float8 f_abs(float8 a) { return (float8)((float8_bits)a & 0x7FFFFFFF); }
PRIMITIVE float f_sum(float8 a) {
    float4 s = (float4){a[0], a[1], a[2], a[3]} + (float4){a[4], a[5], a[6], a[7]};
    s += (float4){s[2], s[3], s[0], s[1]};
    return s[0] + s[1];
}
#else
typedef struct { float lane[8]; } float8;
#define EACH8(value) float8 r; for (int i = 0; i < 8; i++) r.lane[i] = value; return r;
#define ARITHMETIC8(name, op) PRIMITIVE float8 name(float8 a, float8 b) { EACH8(a.lane[i] op b.lane[i]) }
PRIMITIVE float8 f_set(float x) { EACH8(x) }
PRIMITIVE float8 f_abs(float8 a) { EACH8(a.lane[i] < 0 ? -a.lane[i] : a.lane[i]) }
PRIMITIVE float f_sum(float8 a) { float s = 0; for (int i = 0; i < 8; i++) s += a.lane[i]; return s; }
#endif
ARITHMETIC8(f_add, +)
ARITHMETIC8(f_sub, -)
ARITHMETIC8(f_mul, *)
ARITHMETIC8(f_div, /)
PRIMITIVE float8 f_load(const float *from) { float8 r; memcpy(&r, from, sizeof r); return r; }
PRIMITIVE void f_store(float *to, float8 a) { memcpy(to, &a, sizeof a); }
