// A transformer's layers for inference on one x86 core: linear ones in int8, and attention.
// Tokens are rows of float32. Each is rounded within its own range, so that a few huge ones do not
// flatten the rest, and an image's features depend on no other image.
#include <immintrin.h>
#include <math.h>
#include <stdlib.h>

#include "../product.h"

#if defined(__AVX512BW__)
#define X86(name) _mm512_##name
#define VECTORS 4
typedef __m512i bytes;
#elif defined(__AVX2__) && !defined(__AVX512F__)
#define X86(name) _mm256_##name
#define VECTORS 2
typedef __m256i bytes;
#else
#error "needs AVX2 or AVX-512"
#endif

#if defined(__AVX512VNNI__)
#define TOKENS 6  // by VECTORS, the sums that stay in registers
const int weight_levels = 127;
INLINE words add_bytes(words sum, bytes levels, bytes weights) {
    return (words)_mm512_dpbusd_epi32((bytes)sum, levels, weights);
}
#else
#define TOKENS 4
const int weight_levels = 63;  // or a sum of two products would overflow 16 bits
INLINE words add_bytes(words sum, bytes levels, bytes weights) {
    return sum + (words)X86(madd_epi16)(X86(maddubs_epi16)(levels, weights), X86(set1_epi16)(1));
}
#endif

const int panel_width = VECTORS * LANES;

typedef struct {
    const bytes *weights;         // [width / panel_width, depth / 4, panel_width, 4]
    const float *scales, *sums;   // of each output's weights
    const float *bias, *gains;    // with `gains`, a token is first standardised and multiplied
    int64_t depth, width;
    float epsilon;
    bool gelu, adding;
} linear;

typedef struct { float low, step; } range;

// To a relative 1e-4. A NaN stays.
INLINE vector two_to_the(vector x) {
    x = X86(min_ps)(X86(set1_ps)(60), X86(max_ps)(X86(set1_ps)(-60), x));
    words whole = (words)X86(cvtps_epi32)(x);
    vector rest = x - __builtin_convertvector(whole, vector);
    vector near = 0.99992807f + rest * (0.69326099f + rest * (0.24261112f + rest * 0.05517162f));
    return near * (vector)((whole + 127) << 23);
}

// By tanh, whose error is far below that of rounding to int8.
INLINE vector gelu(vector x) {
    return x / (1 + two_to_the(x * (-2.3022082f - 0.10294324f * x * x)));
}

static void standardise(float *to, const float *token, const linear *l) {
    float sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < l->depth; i++) sum += token[i];
    float mean = sum / l->depth;
#pragma omp simd reduction(+ : squares)
    for (int64_t i = 0; i < l->depth; i++) squares += (token[i] - mean) * (token[i] - mean);
    float scale = 1 / sqrtf(squares / l->depth + l->epsilon);
#pragma omp simd
    for (int64_t i = 0; i < l->depth; i++) to[i] = (token[i] - mean) * scale * l->gains[i];
}

INLINE float largest(vector x) {
#if LANES == 16
    return _mm512_reduce_max_ps(x);
#else
    float most = x[0];
    for (int i = 1; i < LANES; i++) most = x[i] > most ? x[i] : most;
    return most;
#endif
}

INLINE float total(vector x) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < LANES; i++) sum += x[i];
    return sum;
}

static range quantise(uint8_t *restrict levels, const float *restrict token, int64_t depth) {
    const vector *own = (const vector *)token;
    vector low = own[0], high = own[0], faults = {0};
    for (int64_t i = 0; i < depth / LANES; i++)
        low = X86(min_ps)(low, own[i]), high = X86(max_ps)(high, own[i]), faults += 0 * own[i];
    float least = -largest(-low), step = (largest(high) - least) / 255 + 1e-20f, scale = 1 / step;
#pragma omp simd
    for (int64_t i = 0; i < depth; i++) levels[i] = (int32_t)((token[i] - least) * scale + 0.5f);
    return (range){least + total(faults), step};  // a NaN would not survive as a level
}

INLINE void multiply_tile(const linear *l, float *out, const uint8_t *levels, const range *ranges,
                          int64_t column, int64_t tokens) {
    const bytes *weights = l->weights + column / LANES * (l->depth / 4);
    words sums[TOKENS][VECTORS] = {0};
    for (int64_t d = 0; d < l->depth; d += 4, weights += VECTORS)
#pragma GCC unroll 6
        for (int t = 0; t < TOKENS; t++) {
            int32_t four;
            memcpy(&four, levels + t * l->depth + d, 4);
#pragma GCC unroll 4
            for (int v = 0; v < VECTORS; v++)
                sums[t][v] = add_bytes(sums[t][v], X86(set1_epi32)(four), weights[v]);
        }
    vector products[TOKENS][VECTORS];
#pragma GCC unroll 6
    for (int t = 0; t < TOKENS; t++)
#pragma GCC unroll 4
        for (int v = 0; v < VECTORS; v++) products[t][v] = __builtin_convertvector(sums[t][v], vector);
    const vector *scales = (vector *)(l->scales + column), *bias = (vector *)(l->bias + column);
    const vector *weight_sums = (vector *)(l->sums + column);
    for (int t = 0; t < TOKENS && t < tokens; t++)
#pragma GCC unroll 4
        for (int v = 0; v < VECTORS; v++) {
            vector *to = (vector *)(out + t * l->width + column) + v;
            vector y = ranges[t].step * products[t][v] + ranges[t].low * weight_sums[v];
            y = y * scales[v] + bias[v];
            if (l->gelu) y = gelu(y);
            if (l->adding) y += *to;
            *to = y;
        }
}

// These two return false if memory ran out.
bool apply(const linear *layer, const float *in, float *out, int64_t tokens) {
    const linear l = *layer;
    int64_t filled = count(tokens, TOKENS) * TOKENS;
    float *standard = malloc(4 * l.depth + filled * (sizeof(range) + l.depth));
    if (!standard) return false;
    range *ranges = (range *)(standard + l.depth);
    uint8_t *levels = (uint8_t *)(ranges + filled);
    for (int64_t t = 0; t < tokens; t++) {
        const float *token = in + t * l.depth;
        if (l.gains) standardise(standard, token, &l);
        ranges[t] = quantise(levels + t * l.depth, l.gains ? standard : token, l.depth);
    }
    memset(levels + tokens * l.depth, 0, (filled - tokens) * l.depth);
    for (int64_t column = 0; column < l.width; column += panel_width)
        for (int64_t t = 0; t < tokens; t += TOKENS)
            multiply_tile(&l, out + t * l.width, levels + t * l.depth, ranges + t, column, tokens - t);
    free(standard);
    return true;
}

// A softmax in base 2 over a row that is `filled` long, short of the division by what it returns.
static float exponentiate(float *scores, int64_t length, int64_t filled) {
    for (int64_t i = length; i < filled; i++) scores[i] = -INFINITY;
    vector *own = (vector *)scores, high = own[0], sum = {0};
    for (int64_t i = 1; i < filled / LANES; i++) high = X86(max_ps)(high, own[i]);
    float most = largest(high);
    for (int64_t i = 0; i < filled / LANES; i++) sum += own[i] = two_to_the(own[i] - most);
    return total(sum);
}

// From [tokens, query | key | value, heads, size] to [tokens, heads, size]. The queries come scaled.
bool attend(float *triple, float *out, int64_t tokens, int64_t heads, int64_t size) {
    int64_t filled = count(tokens, BLOCK) * BLOCK, side = count(size, BLOCK) * BLOCK;
    int64_t factor = filled * side, strip = BLOCK * (filled + side);
    float *room = aligned_alloc(64, 4 * (2 * factor + 2 * strip + 2 * filled));
    if (!room) return false;
    tile *keys = (tile *)room, *values = (tile *)(room + factor), *left = (tile *)(room + 2 * factor);
    float *scores = room + 2 * factor + strip, sums[BLOCK];
    int32_t *rows = (int32_t *)(scores + strip), *out_rows = rows + filled;
    for (int64_t t = 0; t < filled; t++)  // the first token fills up the last block, with no weight
        rows[t] = t < tokens ? 3 * heads * t : 0, out_rows[t] = heads * t;
    begin_products();
    for (int64_t h = 0; h < heads; h++) {
        pack(keys, (matrix){triple + (heads + h) * size, rows, filled, size}, false, true);
        pack(values, (matrix){triple + (2 * heads + h) * size, rows, filled, size}, true, true);
        for (int64_t t = 0; t < tokens; t += BLOCK) {
            int64_t height = tokens - t < BLOCK ? tokens - t : BLOCK;
            matrix weights = {scores, 0, BLOCK, filled};
            matrix own = {out + h * size, out_rows + t, height, size};
            pack(left, (matrix){triple + h * size, rows + t, BLOCK, size}, false, false);
            multiply(weights, left, keys, size, false);
            for (int r = 0; r < height; r++) sums[r] = exponentiate(scores + r * filled, tokens, filled);
            pack(left, weights, false, false);
            multiply(own, left, values, filled, false);
            for (int r = 0; r < height; r++) {
                float *row = place(own, r, 0), scale = 1 / sums[r];
#pragma omp simd
                for (int64_t i = 0; i < size; i++) row[i] *= scale;
            }
        }
    }
    free(room);
    return true;
}
