// The loss and its gradient on a CPU, a few images at a time, so that z is read from memory once.
// compiled.py compiles this, defining N (the length of a vector), BF16, HIT, MISS and TINY.
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#ifdef _OPENMP
#include <omp.h>
#else
#define omp_get_thread_num() 0
#endif

// A thread takes the images that hold this many values at a time. Its loops are then long even
// with few classes, and what they read stays in the first cache.
#define BLOCK_VALUES 2048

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
    z = fabsf(z) > 30 ? copysignf(30, z) : z;  // a NaN passes
    const float integers = 0x1.8p23f;  // adding this rounds to an integer, left in the low bits
    word rounded = {MUL_ADD(z, -1.44269504f, integers)};
    word power = {.bits = (rounded.bits + 127) << 23};
    float r = MUL_ADD(integers - rounded.value, 0.693147181f, -z);
    float series = MUL_ADD(MUL_ADD(MUL_ADD(1.f / 720, r, 1.f / 120), r, 1.f / 24), r, 1.f / 6);
    series = MUL_ADD(MUL_ADD(MUL_ADD(series, r, 0.5f), r, 1), r, 1);
    return 1 / MUL_ADD(series, power.value, 1) - 0.5f;
}

// Fills d. Memory would be idle meanwhile, so it fetches later values, and the gradient's place.
static void centre(const element *restrict z, int64_t values, float *restrict d,
                   element *gradient) {
    enum { STRIP = 32, AHEAD = 512, LINE = 64 / sizeof(element) };
    int64_t i = 0;
    for (; i + STRIP <= values; i += STRIP) {
        for (int j = 0; j < STRIP; j += LINE) {
            __builtin_prefetch(z + i + j + AHEAD);
            if (gradient) __builtin_prefetch(gradient + i + j, 1);
        }
#pragma omp simd
        for (int j = 0; j < STRIP; j++) d[i + j] = centred(widen(z[i + j]));
    }
    for (; i < values; i++) d[i] = centred(widen(z[i]));
}

// From d [count, N] to p [count]. Every vector takes the same steps, so equal ones tie exactly.
static void measure(const float *restrict d, int64_t count, float *restrict partial,
                    float *restrict p) {
    typedef float four __attribute__((vector_size(16), aligned(4), may_alias));
    for (int64_t k = 0; k < count; k++) {
        const float *x = d + k * N;
        four sums = {0};
        for (int j = 0; j < N / 4; j++) sums += ((const four *)x)[j] * ((const four *)x)[j];
        for (int j = N / 4 * 4; j < N; j++) sums[0] += x[j] * x[j];
        ((four *)partial)[k] = sums;
    }
    for (int64_t k = 0; k < count; k++) {
        const float *sums = partial + 4 * k;
        p[k] = sqrtf((sums[0] + sums[2]) + (sums[1] + sums[3]));
    }
}

// Moves one image's label and ghost past the hinge, where another class costs nothing.
// Returns the label's distance, or NaN for a label that is out of range.
static float spare(float *p, int64_t K, int64_t label, bool has_ghost) {
    if (label < 0 || label >= K) {
        for (int64_t k = 0; k < K; k++) p[k] = NAN;
        return NAN;
    }
    float labelled = p[label];
    if (has_ghost) {
        // Distances sort as their bits do, with NaN last, so a NaN is never spared. The index
        // in the low half settles ties, and lets one vectorised minimum find the class.
        uint64_t nearest = (uint64_t)(word){1}.bits << 32 | label;
        for (int64_t k = 0; k < K; k++) {
            uint64_t key = (uint64_t)(word){p[k]}.bits << 32 | k | -(uint64_t)(k == label);
            nearest = key < nearest ? key : nearest;
        }
        p[(uint32_t)nearest] = 1;
    }
    p[label] = 1;
    return labelled;
}

// Charges each vector as another class: twice its loss, and in place of p, scale * L'(p) / p.
static void push(float *restrict p, int64_t count, float scale, float *restrict costs) {
    for (int64_t k = 0; k < count; k++) {
        float pushed = p[k] < MISS;
        costs[k] = pushed * (MISS - p[k]) * (1 - p[k]);
        p[k] = pushed * (p[k] - (MISS + 1) / 2) * scale / (p[k] + TINY);
    }
}

// Adds the label's term, at distance p, to one image's factors. Returns that image's loss.
static float pull(float p, int64_t K, int64_t label, float scale, const float *restrict costs,
                  float *restrict factors) {
    float others = 0, pulled = p > HIT;
#pragma omp simd reduction(+ : others)
    for (int64_t k = 0; k < K; k++) others += costs[k];
    if (label >= 0 && label < K) factors[label] = pulled * (2 * p - HIT) * scale / (p + TINY);
    return pulled * p * (p - HIT) + others / 2;
}

static void store_gradient(float *restrict d, const float *restrict factors, int64_t count,
                           element *restrict gradient) {
    float *out = BF16 ? d : (float *)gradient;  // narrowing vectorises only as a loop of its own
    for (int64_t k = 0; k < count; k++) {
#pragma omp simd
        for (int64_t j = 0; j < N; j++) {
            float x = d[k * N + j];
            out[k * N + j] = factors[k] * x * MUL_ADD(-x, x, 0.25f);
        }
    }
    if (BF16)
        for (int64_t i = 0; i < count * N; i++) gradient[i] = narrow(d[i]);
}

// Without `labels`, `results` is the distances [B, K]; with them, the losses [B], whose sum it
// returns. `flags`, `upstream` and `gradient` may be null. It returns -1 if memory runs out.
double run(const element *z, const int64_t *labels, const bool *flags, const float *upstream,
           float *results, element *gradient, int64_t B, int64_t K, int64_t threads, bool ghost,
           float scale) {
    const int64_t block = K * N < BLOCK_VALUES ? BLOCK_VALUES / (K * N) : 1;
    const int64_t stride = (block * K * (N + 5) / 16 + 1) * 16;  // threads share no cache line
    float *scratch = aligned_alloc(64, threads * stride * sizeof(float));
    if (!scratch) return -1;
#pragma omp parallel for num_threads(threads)
    for (int64_t first = 0; first < B; first += block) {
        int64_t images = B - first < block ? B - first : block, count = images * K;
        float *d = scratch + omp_get_thread_num() * stride, *costs = d + count * N;
        float *p = labels ? costs + 4 * count : results + first * K;
        element *out = gradient ? gradient + first * K * N : NULL;
        centre(z + first * K * N, count * N, d, out);
        measure(d, count, costs, p);
        if (!labels) continue;
        for (int64_t i = 0, b = first; i < images; i++, b++)
            results[b] = spare(p + i * K, K, labels[b], flags ? flags[b] : ghost);
        push(p, count, scale, costs);
        for (int64_t i = 0, b = first; i < images; i++, b++) {
            results[b] = pull(results[b], K, labels[b], scale, costs + i * K, p + i * K);
            if (upstream)
                for (int64_t k = 0; k < K; k++) p[i * K + k] *= upstream[b];
        }
        if (out) store_gradient(d, p, count, out);
    }
    free(scratch);
    double total = 0;
    if (labels)
        for (int64_t b = 0; b < B; b++) total += results[b];
    return total;
}
