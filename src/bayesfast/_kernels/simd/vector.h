/* Vector primitives. Compiler flags choose the width of `vec`, which holds float64; all loops are in Cython. */
#ifndef BAYESFAST_VECTOR_H
#define BAYESFAST_VECTOR_H

#include <stdint.h>
#include <string.h>

/* Kernels pass block sizes as constant arguments, which only inlining turns into registers. */
#undef CYTHON_INLINE
#if defined(__GNUC__)
#define CYTHON_INLINE inline __attribute__((always_inline, unused))
#define prefetch(address) __builtin_prefetch(address)
#else
#define CYTHON_INLINE __forceinline
#define prefetch(address) ((void)(address))
#endif
#define PRIMITIVE static CYTHON_INLINE

/* Setting LANES by hand runs another width's logic on a processor that lacks that width. */
#if defined(LANES)
#elif defined(__AVX512F__)
#define LANES 8
#elif defined(__AVX2__)
#define LANES 4
#else
#define LANES 2
#endif

/* Rows of four accumulators that fit in the registers: for a plain product, and beside temporaries. */
#if LANES == 8 || defined(__aarch64__) || defined(_M_ARM64)
#define PANEL 4
#define NARROW_PANEL 4
#else
#define PANEL (LANES == 4 ? 3 : 2)
#define NARROW_PANEL 2
#endif

#if defined(__GNUC__) && !defined(BAYESFAST_PLAIN_VECTORS)

typedef double vec __attribute__((vector_size(8 * LANES), may_alias));
typedef uint64_t vec_bits __attribute__((vector_size(8 * LANES)));
#define ARITHMETIC(name, op) PRIMITIVE vec name(vec a, vec b) { return a op b; }
#define BITWISE(name, op) PRIMITIVE vec name(vec a, uint64_t b) { return (vec)((vec_bits)a op b); }
#define SELECT(name, op)                                                  \
    PRIMITIVE vec name(vec a, vec b, vec yes, vec no) {                   \
        vec_bits mask = (vec_bits)(a op b);                               \
        return (vec)(((vec_bits)yes & mask) | ((vec_bits)no & ~mask));    \
    }
PRIMITIVE vec v_set(double x) { return x - (vec){0}; }
PRIMITIVE vec v_add_integers(vec a, vec b) { return (vec)((vec_bits)a + (vec_bits)b); }

#if defined(__clang__) || __GNUC__ >= 12
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (vec_bits){__VA_ARGS__})
#endif
#define EXCHANGE(step, low, high)                              \
    for (int i = 0; i < LANES; i++)                            \
        if (!(i & step)) {                                     \
            vec a = rows[i], b = rows[i + step];               \
            rows[i] = SHUFFLE(a, b, UNPACK low);               \
            rows[i + step] = SHUFFLE(a, b, UNPACK high);       \
        }
#define UNPACK(...) __VA_ARGS__
PRIMITIVE void v_transpose(vec *rows) {
#if LANES == 2
    EXCHANGE(1, (0, 2), (1, 3))
#elif LANES == 4
    EXCHANGE(1, (0, 4, 2, 6), (1, 5, 3, 7))
    EXCHANGE(2, (0, 1, 4, 5), (2, 3, 6, 7))
#else
    EXCHANGE(1, (0, 8, 2, 10, 4, 12, 6, 14), (1, 9, 3, 11, 5, 13, 7, 15))
    EXCHANGE(2, (0, 1, 8, 9, 4, 5, 12, 13), (2, 3, 10, 11, 6, 7, 14, 15))
    EXCHANGE(4, (0, 1, 2, 3, 8, 9, 10, 11), (4, 5, 6, 7, 12, 13, 14, 15))
#endif
}

#if LANES == 8 && defined(__AVX512F__)
#define X86(name) _mm512_##name##_pd
#define LOAD_HALF(from) _mm512_castpd256_pd512(_mm256_loadu_pd(from))
#elif LANES == 4 && defined(__FMA__)
#define X86(name) _mm256_##name##_pd
#define LOAD_HALF(from) _mm256_castpd128_pd256(_mm_loadu_pd(from))
#endif

#else /* Plain structs, for compilers without vector extensions. */

typedef union { double lane[LANES]; uint64_t bits[LANES]; } vec;
#define EACH(field, value) vec r; for (int i = 0; i < LANES; i++) r.field[i] = value; return r;
#define ARITHMETIC(name, op) PRIMITIVE vec name(vec a, vec b) { EACH(lane, a.lane[i] op b.lane[i]) }
#define BITWISE(name, op) PRIMITIVE vec name(vec a, uint64_t b) { EACH(bits, a.bits[i] op b) }
#define SELECT(name, op)                                                  \
    PRIMITIVE vec name(vec a, vec b, vec yes, vec no) {                   \
        EACH(lane, a.lane[i] op b.lane[i] ? yes.lane[i] : no.lane[i])     \
    }
PRIMITIVE vec v_set(double x) { EACH(lane, x) }
PRIMITIVE vec v_add_integers(vec a, vec b) { EACH(bits, a.bits[i] + b.bits[i]) }
PRIMITIVE void v_transpose(vec *rows) {
    for (int i = 0; i < LANES; i++)
        for (int j = 0; j < i; j++) {
            double held = rows[i].lane[j];
            rows[i].lane[j] = rows[j].lane[i];
            rows[j].lane[i] = held;
        }
}

#endif

ARITHMETIC(v_add, +)
ARITHMETIC(v_sub, -)
ARITHMETIC(v_mul, *)
ARITHMETIC(v_div, /)
BITWISE(v_and, &)
BITWISE(v_or, |)
BITWISE(v_shift_left, <<)
BITWISE(v_shift_right, >>)
SELECT(v_if_greater, >)
SELECT(v_if_equal, ==)
PRIMITIVE vec v_load(const double *from) { vec r; memcpy(&r, from, sizeof r); return r; }
PRIMITIVE void v_store(double *to, vec a) { memcpy(to, &a, sizeof a); }

/* v_max gives b where either is NaN. The intrinsic fma keeps the compiler from fusing one class's
   sum and not another's, which would break exact ties. v_load_half promises only the lower lanes. */
#if defined(X86)
#include <immintrin.h>
PRIMITIVE vec v_fma(vec a, vec b, vec c) { return X86(fmadd)(a, b, c); }
PRIMITIVE vec v_max(vec a, vec b) { return X86(max)(a, b); }
PRIMITIVE vec v_load_half(const double *from) { return LOAD_HALF(from); }
#else
PRIMITIVE vec v_fma(vec a, vec b, vec c) { return v_add(v_mul(a, b), c); }
PRIMITIVE vec v_max(vec a, vec b) { return v_if_greater(a, b, a, b); }
#define v_load_half v_load
#endif

/* A vector of 16-bit integers, from as many bytes. */
PRIMITIVE vec v_widen_bytes(const uint8_t *from) {
#if defined(X86) && LANES == 8
    return (vec)_mm512_cvtepu8_epi16(_mm256_loadu_si256((const __m256i *)from));
#elif defined(X86)
    return (vec)_mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)from));
#else
    uint16_t wide[4 * LANES];
    for (int i = 0; i < 4 * LANES; i++) wide[i] = from[i];
    vec r;
    memcpy(&r, wide, sizeof r);
    return r;
#endif
}

/* Sixteen bytes through a table of three rows indexed by their low four bits: a byte that equals its
   entry in the first or second row becomes its entry in the third, and any other becomes 255.
   Returns 0 unless a result is above 127. */
#if defined(X86)
#define HAS_TRANSLATE 1
PRIMITIVE int translate16(const uint8_t *from, int reversed, const uint8_t *table, uint8_t *to) {
    __m128i x = _mm_loadu_si128((const __m128i *)from);
    if (reversed) x = _mm_shuffle_epi8(x, _mm_set_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    __m128i row[3], low = _mm_and_si128(x, _mm_set1_epi8(15));
    for (int i = 0; i < 3; i++) row[i] = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)table + i), low);
    __m128i known = _mm_or_si128(_mm_cmpeq_epi8(x, row[0]), _mm_cmpeq_epi8(x, row[1]));
    x = _mm_or_si128(row[2], _mm_andnot_si128(known, _mm_set1_epi8(-1)));
    _mm_storeu_si128((__m128i *)to, x);
    return _mm_movemask_epi8(x);
}
#else
#define HAS_TRANSLATE 0
#define translate16(from, reversed, table, to) 0
#endif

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

#endif
