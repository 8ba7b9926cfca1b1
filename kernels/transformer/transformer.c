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

INLINE int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

// Of x up to 127, to a relative 1e-4. A NaN stays.
INLINE vector two_to_the(vector x) {
    x = X86(max_ps)(X86(set1_ps)(-60), x);
    words whole = (words)X86(cvtps_epi32)(x);
    vector rest = x - __builtin_convertvector(whole, vector);
    vector near = 0.99992807f + rest * (0.69326099f + rest * (0.24261112f + rest * 0.05517162f));
    return near * (vector)((whole + 127) << 23);
}

// By tanh, whose error is far below that of rounding to int8.
INLINE vector gelu(vector x) {
    vector power = x * (-2.3022082f - 0.10294324f * x * x);
    return x / (1 + two_to_the(X86(min_ps)(X86(set1_ps)(60), power)));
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
    float lowest = -largest(-low), step = (largest(high) - lowest) / 255 + 1e-20f, scale = 1 / step;
#pragma omp simd
    for (int64_t i = 0; i < depth; i++) levels[i] = (int32_t)((token[i] - lowest) * scale + 0.5f);
    return (range){lowest + total(faults), step};  // a NaN would not survive as a level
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

// Attention takes a strip of queries at a time, one in each lane. The softmax then runs down the
// keys with no sum across lanes, and its weights come out as the second product reads them.
typedef vector strip[2];

typedef struct {
    vector *keys;    // [filled][side / DEPTH], each line with neighbouring channels in a word
    vector *values;  // [side / LANES][filled / PAIR], with neighbouring tokens in a word
    strip *queries, *scores;
    int64_t tokens, filled, size, side;
} head;

// With zeros beyond a head's last channel.
INLINE vector channels(const float *token, int64_t first, int64_t size) {
    if (first + LANES <= size) return *(const vector *)(token + first);
    vector some = {0};
    if (first < size) memcpy(&some, token + first, 4 * (size - first));
    return some;
}

INLINE vector paired(vector first, vector second, bool alternating) {
    vector both[2] = {first, second};
    return line((matrix){(float *)both, 0, 2, LANES}, 0, 0, alternating);
}

INLINE vector channel_line(const float *token, int64_t first, int64_t size) {
    return paired(channels(token, first, size), channels(token, first + LANES, size), false);
}

// ROWS rows of a left factor, which lie `down` apart and step `along` in depth, times `right`.
INLINE void multiply_rows(strip sums[ROWS], const float *left, int64_t down, int64_t along,
                          const strip *right, int64_t depth, int vectors) {
#pragma GCC unroll 8
    for (int r = 0; r < ROWS; r++) sums[r][0] = sums[r][1] = (vector){0};
    for (int64_t d = 0; d < depth; d++, left += along)
#pragma GCC unroll 8
        for (int r = 0; r < ROWS; r++) {
            sums[r][0] = add_product(sums[r][0], left + r * down, right[d][0]);
            if (vectors > 1) sums[r][1] = add_product(sums[r][1], left + r * down, right[d][1]);
        }
}

// Tokens lie a page apart, where the processor does not fetch ahead by itself.
#define AHEAD 8
INLINE void prefetch(const float *token, int64_t size) {
    for (int64_t c = 0; c < size; c += 16) __builtin_prefetch(token + c);
}

// The last token fills up the rows, so that it changes no maximum.
static void pack_head(const head *h, const float *keys, const float *values, int64_t step) {
    for (int64_t t = 0; t < h->filled; t += 2) {
        int64_t at[2] = {least(t, h->tokens - 1) * step, least(t + 1, h->tokens - 1) * step};
        for (int64_t i = t + AHEAD; i < least(t + AHEAD + 2, h->tokens); i++)
            prefetch(keys + i * step, h->size), prefetch(values + i * step, h->size);
        for (int i = 0; i < 2; i++)
            for (int64_t c = 0; c < h->side; c += DEPTH)
                h->keys[((t + i) * h->side + c) / DEPTH] = channel_line(keys + at[i], c, h->size);
        for (int i = 0; i < 2; i += PAIR)
            for (int64_t c = 0; c < h->side; c += LANES)
                h->values[(c / LANES * h->filled + t + i) / PAIR] = paired(
                    channels(values + at[i], c, h->size), channels(values + at[1], c, h->size), true);
    }
}

// Turns the scores into the weights of a softmax in base 2, in place, short of their division.
INLINE void exponentiate(const head *h, const strip most, strip totals, int vectors) {
    strip *scores = h->scores;
    for (int64_t t = 0; t < h->tokens; t += PAIR)
        for (int v = 0; v < vectors; v++) {
            vector first = two_to_the(scores[t][v] - most[v]), second = {0};
            if (PAIR == 2 && t + 1 < h->tokens) second = two_to_the(scores[t + 1][v] - most[v]);
            totals[v] += first + second;
            scores[t / PAIR][v] = paired(first, second, true);
        }
}

INLINE void attend_strip(head h, const float *queries, float *out, int64_t width, int64_t left,
                         int vectors) {
    int64_t rows = least(left, BLOCK);
    tile t ALIGNED;
    for (int v = 0; v < vectors; v++)
        for (int64_t c = 0; c < h.side; c += DEPTH) {
            for (int r = 0; r < LANES; r++)
                t[r] = channel_line(queries + least(v * LANES + r, rows - 1) * 3 * width, c, h.size);
            transpose(t);
            for (int r = 0; r < LANES; r++) h.queries[c / PAIR + r][v] = t[r];
        }
    int64_t depth = h.side / PAIR;
    strip sums[ROWS], totals = {0}, most = {X86(set1_ps)(-INFINITY), X86(set1_ps)(-INFINITY)};
    for (int64_t key = 0; key < h.filled; key += ROWS) {
        multiply_rows(sums, (float *)h.keys + key * depth, depth, 1, h.queries, depth, vectors);
        int64_t row = key / ROWS;
        if (row < rows) prefetch(out + row * width, h.size);
        if (row < BLOCK && BLOCK + row < left) prefetch(queries + (BLOCK + row) * 3 * width, h.size);
#pragma GCC unroll 8
        for (int r = 0; r < ROWS; r++)
#pragma GCC unroll 2
            for (int v = 0; v < vectors; v++)
                most[v] = X86(max_ps)(most[v], h.scores[key + r][v] = sums[r][v]);
    }
    exponentiate(&h, most, totals, vectors);
    for (int v = 0; v < vectors; v++) totals[v] = 1 / totals[v];
    for (int64_t c = 0; c < h.size; c += LANES) {
        tile attended[2] ALIGNED;
        const float *values = (float *)(h.values + c / LANES * h.filled / PAIR);
        for (int first = 0; first < LANES; first += ROWS) {
            multiply_rows(sums, values + first, 1, LANES, h.scores, count(h.tokens, PAIR), vectors);
#pragma GCC unroll 8
            for (int r = 0; r < ROWS; r++)
#pragma GCC unroll 2
                for (int v = 0; v < vectors; v++) attended[v][first + r] = sums[r][v] * totals[v];
        }
        for (int v = 0; v < vectors; v++) transpose(attended[v]);
        for (int64_t r = 0; r < rows; r++) {
            vector *from = &attended[r / LANES][r % LANES];
            if (c + LANES <= h.size) *(vector *)(out + r * width + c) = *from;
            else memcpy(out + r * width + c, from, 4 * (h.size - c));
        }
    }
}

// From [tokens, query | key | value, heads, size] to [tokens, heads, size]. The queries come scaled.
bool attend(const float *triple, float *out, int64_t tokens, int64_t heads, int64_t size) {
    int64_t filled = count(tokens, ROWS) * ROWS, side = count(size, DEPTH) * DEPTH;
    int64_t width = heads * size, lines = filled * side / DEPTH;
    vector *room = aligned_alloc(64, 2 * sizeof(vector) * (lines + side + filled));
    if (!room) return false;
    strip *strips = (strip *)(room + 2 * lines);
    head h = {room, room + lines, strips, strips + side, tokens, filled, size, side};
    for (int64_t c = 0; c < width; c += size) {
        pack_head(&h, triple + width + c, triple + 2 * width + c, 3 * width);
        for (int64_t t = 0; t < tokens; t += BLOCK) {
            const float *queries = triple + t * 3 * width + c;
            if (tokens - t > LANES) attend_strip(h, queries, out + t * width + c, width, tokens - t, 2);
            else attend_strip(h, queries, out + t * width + c, width, tokens - t, 1);
        }
    }
    free(room);
    return true;
}
