// The loss and its gradient on a CPU, an image at a time, so that z is read from memory once.
// cpu_build.py compiles this, defining N (the length of a vector), BF16, HIT, MISS and TINY.
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#ifdef _OPENMP
#include <omp.h>
#else
#define omp_get_thread_num() 0
#endif

typedef union {
    float value;
    uint32_t bits;
} word;

#if BF16
typedef uint16_t element;
static inline float widen(element x) { return (word){.bits = (uint32_t)x << 16}.value; }
static inline element narrow(float x) {
    uint32_t bits = (word){x}.bits;
    return x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;  // to nearest, ties to even
}
#else
typedef float element;
static inline float widen(element x) { return x; }
static inline element narrow(float x) { return x; }
#endif

// Fused by hand or not at all: left to the compiler, a loop's tail might round unlike its body.
#ifdef FP_FAST_FMAF
#define MUL_ADD(a, b, c) fmaf(a, b, c)
#else
#define MUL_ADD(a, b, c) ((a) * (b) + (c))
#endif

// sigmoid(z) - 1/2, with an exponential that vectorises: exp(-z) = 2^i exp(r), |r| <= ln(2) / 2.
static inline float centred(float z) {
    z = z > 30 ? 30 : z;  // a NaN passes both
    z = z < -30 ? -30 : z;
    const float integers = 0x1.8p23f;  // adding this rounds to an integer, left in the low bits
    word rounded = {MUL_ADD(z, -1.44269504f, integers)};
    word power = {.bits = (rounded.bits + 127) << 23};
    float r = MUL_ADD(integers - rounded.value, 0.693147181f, -z);
    float series = MUL_ADD(MUL_ADD(MUL_ADD(1.f / 720, r, 1.f / 120), r, 1.f / 24), r, 1.f / 6);
    series = MUL_ADD(MUL_ADD(MUL_ADD(series, r, 0.5f), r, 1), r, 1);
    return 1 / MUL_ADD(series, power.value, 1) - 0.5f;
}

static inline float sum_of_squares(const float *d) {
    typedef float four __attribute__((vector_size(16), aligned(4), may_alias));
    four sums = {0};
    for (int j = 0; j < N / 4; j++) sums += ((const four *)d)[j] * ((const four *)d)[j];
    for (int j = N / 4 * 4; j < N; j++) sums[0] += d[j] * d[j];
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

// Fills d [K, N] and p [K]. Every class takes the same steps, so equal vectors tie exactly.
static void measure(const element *restrict z, int64_t K, float *restrict d, float *restrict p) {
    for (int64_t i = 0; i < K * N; i++) d[i] = centred(widen(z[i]));
    for (int64_t k = 0; k < K; k++) p[k] = sum_of_squares(d + k * N);
    for (int64_t k = 0; k < K; k++) p[k] = sqrtf(p[k]);
}

// Returns one image's loss, and turns each p[k] into weight * L'(p) / p.
static float charge(float *restrict p, int64_t K, int64_t label, bool has_ghost, float weight) {
    if (label < 0 || label >= K) {
        for (int64_t k = 0; k < K; k++) p[k] = NAN;
        return NAN;
    }
    float own = p[label];
    p[label] = 1;  // past the hinge, where another class costs nothing
    if (has_ghost) {
        int64_t ghost = label;
        float nearest = 1;
        for (int64_t k = 0; k < K; k++) {
            ghost = p[k] < nearest ? k : ghost;  // never a NaN, which must reach the loss
            nearest = p[k] < nearest ? p[k] : nearest;
        }
        p[ghost] = 1;
    }
    float others = 0;
#pragma omp simd reduction(+ : others)
    for (int64_t k = 0; k < K; k++) {
        float pushed = p[k] < MISS;
        others += pushed * (MISS - p[k]) * (1 - p[k]);
        p[k] = pushed * (p[k] - (MISS + 1) / 2) * weight / (p[k] + TINY);
    }
    float pulled = own > HIT;
    p[label] = pulled * (2 * own - HIT) * weight / (own + TINY);
    return pulled * own * (own - HIT) + others / 2;
}

static void store_gradient(float *restrict d, const float *restrict factors, int64_t K,
                           element *restrict gradient) {
    float *out = BF16 ? d : (float *)gradient;  // narrowing vectorises only as a loop of its own
    for (int64_t k = 0; k < K; k++) {
#pragma omp simd
        for (int64_t j = 0; j < N; j++) {
            float x = d[k * N + j];
            out[k * N + j] = factors[k] * x * MUL_ADD(-x, x, 0.25f);
        }
    }
    if (BF16)
        for (int64_t i = 0; i < K * N; i++) gradient[i] = narrow(d[i]);
}

// Without `labels`, `results` is the distances [B, K]; with them, the losses [B].
// `flags`, `upstream` and `gradient` may be null. Each thread has `stride` floats of `scratch`.
void run(const element *z, const int64_t *labels, const bool *flags, const float *upstream,
         float *results, element *gradient, float *scratch, int64_t stride, int64_t B, int64_t K,
         int64_t threads, bool ghost, float scale) {
#pragma omp parallel for num_threads(threads)
    for (int64_t b = 0; b < B; b++) {
        float *d = scratch + omp_get_thread_num() * stride;
        float *p = labels ? d + K * N : results + b * K;
        measure(z + b * K * N, K, d, p);
        if (!labels) continue;
        float weight = upstream ? scale * upstream[b] : scale;
        results[b] = charge(p, K, labels[b], flags ? flags[b] : ghost, weight);
        if (gradient) store_gradient(d, p, K, gradient + b * K * N);
    }
}
