// SPDX-License-Identifier: GPL-2.0-only
/*
 * Loops of the kinds that programs spend their time in. Each works through so many bytes of up to
 * three arrays, which stay in the first-level cache. Those whose names start with f32_ and f64_ get
 * numbers near 1, those with index_ get a permutation, and the others random bytes.
 */
#include <math.h>
#include <stddef.h>
#include <stdint.h>

typedef uint8_t u8;
typedef int16_t i16;
typedef uint16_t u16;
typedef int32_t i32;
typedef uint32_t u32;
typedef int64_t i64;
typedef uint64_t u64;

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define LOOP(name, type, state, ...) \
	double loop_##name(size_t bytes, type *restrict a, type *restrict b, type *restrict c, type k); \
	double loop_##name(size_t bytes, type *restrict a, type *restrict b, type *restrict c, type k) \
	{ \
		state s = 1, t = 2, u = 3, v = 4; \
		for (size_t i = 0; i < bytes / sizeof(type); i++) { \
			__VA_ARGS__; \
		} \
		return (double)(s + t + u + v); \
	}
/* NOLINTEND(bugprone-macro-parentheses) */
#define ROTATE(x, n) ((x) << (n) | (x) >> (8 * sizeof(x) - (n)))

/* Reductions. */
LOOP(sum, u64, u64, s += a[i])
LOOP(sum_bytes, u8, u32, s += a[i])
LOOP(sum_squares, i32, i64, s += (i64)a[i] * a[i])
LOOP(dot_shorts, i16, u32, s += a[i] * b[i])
LOOP(maximum, i32, i32, s = a[i] > s ? a[i] : s)
LOOP(range, i64, i64, s = a[i] > s ? a[i] : s; t = a[i] < t ? a[i] : t)
LOOP(count_below, u32, u64, s += a[i] < b[i])
LOOP(count_spaces, u8, u64, s += a[i] == ' ')
LOOP(absolute_differences, u8, u32, s += __builtin_abs(a[i] - b[i]))
LOOP(product, u64, u64, s *= a[i] | 1)
LOOP(parity, u32, u32, s ^= a[i] & b[i])
LOOP(leading_zeros, u64, u64, s += __builtin_clzll(a[i] | 1))
LOOP(trailing_zeros, u32, u32, s += __builtin_ctz(a[i] | 256))
LOOP(count_bits, u32, u32, u32 x = a[i] - (a[i] >> 1 & 0x55555555); x = (x & 0x33333333) + (x >> 2 & 0x33333333); s += ((x + (x >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24)

/* Hashes and generators. */
LOOP(fnv, u8, u64, s = (s ^ a[i]) * 0x100000001b3)
LOOP(djb, u8, u32, s = s * 33 + a[i])
LOOP(sdbm, u8, u64, s = a[i] + (s << 6) + (s << 16) - s)
LOOP(one_at_a_time, u8, u32, s += a[i]; s += s << 10; s ^= s >> 6)
LOOP(murmur, u32, u32, u32 x = a[i] * 0xcc9e2d51; s ^= ROTATE(x, 15) * 0x1b873593; s = ROTATE(s, 13) * 5 + 0xe6546b64)
LOOP(fletcher, u16, u32, s += a[i]; t += s)
LOOP(adler, u8, u32, s = (s + a[i]) % 65521; t = (t + s) % 65521)
LOOP(xorshift, u64, u64, s ^= s << 13; s ^= s >> 7; s ^= s << 17; c[i] = s)
LOOP(congruential, u32, u64, s = s * 6364136223846793005 + 1; c[i] = s >> 32)
LOOP(splitmix, u64, u64, u64 x = s += 0x9e3779b97f4a7c15; x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9; c[i] = x ^ x >> 31)
LOOP(quarter_round, u32, u32, s += t + a[i]; v ^= s; v = ROTATE(v, 16); u += v; t ^= u; t = ROTATE(t, 12))
LOOP(wide_multiply, u64, u64, unsigned __int128 x = (unsigned __int128)a[i] * k + s; c[i] = x; s = x >> 64)
LOOP(table_crc, u8, u32, s = ((u32 *)b)[(s ^ a[i]) & 255] ^ s >> 8)
LOOP(fibonacci, u64, u64, u = s + t; s = t; t = u; c[i] = u)

/* One array to another. */
LOOP(add, u32, u32, c[i] = a[i] + b[i])
LOOP(scale, i32, u32, c[i] = (i32)((u32)a[i] * k + 7))
LOOP(average, u8, u32, c[i] = (a[i] + b[i] + 1) >> 1)
LOOP(blend, u8, u32, c[i] = (a[i] * k + b[i] * (255 - k)) >> 8)
LOOP(clamp, i32, u32, i32 x = a[i] < -99 ? -99 : a[i]; c[i] = x > 99 ? 99 : x)
LOOP(swap_bytes, u32, u32, c[i] = __builtin_bswap32(a[i]))
LOOP(gray_code, u64, u32, c[i] = a[i] ^ a[i] >> 1)
LOOP(zigzag, i32, u32, c[i] = (i32)((u32)a[i] << 1) ^ a[i] >> 31)
LOOP(shift_by, u32, u32, c[i] = a[i] >> (b[i] & 31))
LOOP(divide_by_ten, u32, u32, c[i] = a[i] / 10)
LOOP(divide, u32, u32, s += a[i] / (k | 1))
LOOP(reverse, u32, u32, c[i] = a[bytes / 4 - 1 - i])
LOOP(exchange, u64, u64, u64 x = b[i]; b[i] = c[i]; c[i] = x)
LOOP(differences, i16, u32, c[i] = a[i + 1] - a[i])
LOOP(upper_case, u8, u32, c[i] = a[i] - 32 * ((u8)(a[i] - 'a') < 26))
LOOP(translate, u8, u32, c[i] = b[a[i]])

/* Through memory. */
LOOP(prefix_sum, u32, u32, c[i] = s += a[i])
LOOP(volatile_sum, u64, u64, *(volatile u64 *)c += a[i])
LOOP(volatile_hash, u32, u32, *(volatile u32 *)c = *(volatile u32 *)c * 31 + a[i])
LOOP(recurrence, u32, u32, ((volatile u32 *)c)[i + 1] = ((volatile u32 *)c)[i] * k + a[i])
LOOP(lagged, u64, u64, ((volatile u64 *)c)[i + 3] = ((volatile u64 *)c)[i] * k + a[i])
LOOP(index_chase, u32, u32, s = a[s])
LOOP(index_two_chases, u32, u64, s = a[s]; t = b[t])
LOOP(index_gather, u32, u32, s += b[a[i]])
LOOP(index_scatter, u32, u32, c[a[i]] = i)
LOOP(index_histogram, u32, u32, c[a[i]]++)

/* Floating point. */
LOOP(f64_sum, double, double, s += a[i])
LOOP(f32_dot, float, float, s += a[i] * b[i])
LOOP(f64_distance, double, double, s += (a[i] - b[i]) * (a[i] - b[i]))
LOOP(f64_moments, double, double, s += a[i]; t += a[i] * a[i]; u += a[i] * a[i] * a[i])
LOOP(f64_kahan, double, double, double y = a[i] - t; double x = s + y; t = (x - s) - y; s = x)
LOOP(f32_maximum, float, float, s = a[i] > s ? a[i] : s)
LOOP(f64_horner, double, double, s = s * 0.5 + a[i])
LOOP(f32_smooth, float, float, c[i] = s += 0.1f * (a[i] - s))
LOOP(f64_biquad, double, double, u = a[i] + 0.3 * s - 0.2 * t; t = s; c[i] = s = u)
LOOP(f64_newton, double, double, s = 0.5 * (s + a[i] / s))
LOOP(f64_logistic, double, double, s = 0.9 * s * (1.9 - s))
LOOP(f32_axpy, float, float, c[i] = 1.5f * a[i] + b[i])
LOOP(f64_multiply, double, double, c[i] = a[i] * b[i])
LOOP(f32_interpolate, float, float, c[i] = a[i] + 0.25f * (b[i] - a[i]))
LOOP(f64_stencil, double, double, c[i] = (a[i] + a[i + 1] + a[i + 2]) * 0.3)
LOOP(f32_polynomial, float, float, float x = a[i]; c[i] = ((0.1f * x + 0.2f) * x + 0.3f) * x + 0.4f)
LOOP(f64_exponential, double, double, double x = a[i]; c[i] = (((((x / 8 + 1) * x * 0.2 + 1) * x * 0.25 + 1) * x * 0.3 + 1) * x * 0.5 + 1) * x + 1)
LOOP(f64_divide, double, double, c[i] = a[i] / b[i])
LOOP(f32_hypotenuse, float, float, c[i] = sqrtf(a[i] * a[i] + b[i] * b[i]))
LOOP(f64_root_sum, double, double, s += sqrt(a[i]))
LOOP(f32_absolute, float, float, c[i] = fabsf(a[i] - b[i]))
LOOP(f32_to_integer, float, u32, s += (i32)(a[i] * 100))
LOOP(f64_harmonic, double, double, s += 1.0 / (double)(i32)(i + 1))
LOOP(f32_widen, float, double, s += (double)a[i])
LOOP(f64_recurrence, double, double, ((volatile double *)c)[i + 1] = ((volatile double *)c)[i] * 0.5 + a[i])
LOOP(to_float, i32, u32, ((float *)c)[i] = (float)a[i] * 0.5f)
/* clang-format on */
