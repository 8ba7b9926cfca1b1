// Matrix products on one core, of float32 matrices whose rows may be read through a table.
// cpu_build.py defines BF16 and AMX: what the processor may be asked for.
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if BF16 && defined(__AVX512BF16__)
#include <immintrin.h>
#define PAIR 2  // the factors are rounded to bfloat16, two neighbours in depth to a word
#else
#define PAIR 1
#endif
#define ON_TILES (PAIR == 2 && AMX && __AMX_BF16__)

#if defined(__AVX512F__)
#define LANES 16
#define ZIP(i) ZIP4(i), ZIP4(i + 2), ZIP4(i + 4), ZIP4(i + 6)
#elif defined(__AVX__)
#define LANES 8
#define ZIP(i) ZIP4(i), ZIP4(i + 2)
#else
#define LANES 4
#define ZIP(i) ZIP4(i)
#endif
#define ZIP4(i) i, LANES + i, i + 1, LANES + i + 1
#define BLOCK (2 * LANES)  // the side of a square of sums
#define DEPTH (PAIR * LANES)  // of one tile
#define INLINE static inline __attribute__((always_inline))
#define ALIGNED __attribute__((aligned(64)))

typedef float vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t words __attribute__((vector_size(4 * LANES)));
typedef vector tile[LANES];
typedef struct {
    float *values;
    const int32_t *rows;  // may be null
    int64_t height, width;
} matrix;

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (words){__VA_ARGS__})
#endif

INLINE float *place(matrix m, int64_t row, int64_t column) {
    return m.values + (m.rows ? m.rows[row] : row) * m.width + column;
}

#define AT(m, row, column) (*(vector *)place(m, row, column))

INLINE bool holds(matrix m, int64_t row, int64_t column, int height, int width) {
    return row + height <= m.height && column + width <= m.width;
}

// A block that crosses the matrix's edge, as a matrix of its own with zeros beyond the edge.
static __attribute__((noinline)) matrix padded(float *room, matrix m, int64_t row, int64_t column) {
    memset(room, 0, 4 * BLOCK * BLOCK);
    int64_t width = m.width - column < BLOCK ? m.width - column : BLOCK;
    for (int r = 0; r < BLOCK && row + r < m.height && width > 0; r++)
        memcpy(room + r * BLOCK, place(m, row + r, column), 4 * width);
    return (matrix){room, 0, BLOCK, BLOCK};
}

static __attribute__((noinline)) void put_back(float *room, matrix m, int64_t row, int64_t column) {
    int64_t width = m.width - column < BLOCK ? m.width - column : BLOCK;
    for (int r = 0; r < BLOCK && row + r < m.height; r++)
        memcpy(place(m, row + r, column), room + r * BLOCK, 4 * width);
}

static __attribute__((noinline)) void transpose(tile lines) {
    tile t, zipped;
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i++) t[i] = lines[i];
#pragma GCC unroll 4
    for (int done = 1; done < LANES; done *= 2) {
#pragma GCC unroll 8
        for (int i = 0; i < LANES / 2; i++) {
            zipped[2 * i] = SHUFFLE(t[i], t[i + LANES / 2], ZIP(0));
            zipped[2 * i + 1] = SHUFFLE(t[i], t[i + LANES / 2], ZIP(LANES / 2));
        }
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++) t[i] = zipped[i];
    }
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i++) lines[i] = t[i];
}

// One line of a tile, where depth runs along the matrix's rows, or down its columns.
INLINE vector line(matrix m, int64_t row, int64_t column, bool down) {
#if PAIR == 1
    return AT(m, row, column);
#else
    vector next = down ? AT(m, row + 1, column) : AT(m, row, column + LANES);
    __m512i halves = (__m512i)_mm512_cvtne2ps_pbh(next, AT(m, row, column));
    words zip = (words){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} * 0x10001 + 0x100000;
    return (vector)(down ? _mm512_permutexvar_epi16((__m512i)zip, halves) : halves);
#endif
}

INLINE int64_t count(int64_t length, int64_t size) { return (length + size - 1) / size; }

// A factor as tiles [blocks][depth][2]. In a right factor's tile, a line has one depth.
static __attribute__((noinline, noclone)) void pack(tile *to, matrix m, bool down, bool is_right) {
    int64_t sides = 2 * count(down ? m.width : m.height, BLOCK);
    int64_t depths = count(down ? m.height : m.width, DEPTH);
    int height = down ? DEPTH : LANES, width = down ? LANES : DEPTH;
    float room[BLOCK * BLOCK] ALIGNED;
    for (int64_t i = 0; i < (down ? depths : sides); i++)
        for (int64_t j = 0; j < (down ? sides : depths); j++) {
            int64_t side = down ? j : i, depth = down ? i : j, row = i * height, column = j * width;
            matrix from = m;
            if (!holds(m, row, column, height, width))
                from = padded(room, m, row, column), row = column = 0;
            vector *lines = to[(side / 2 * depths + depth) * 2 + side % 2];
            if (down)
                for (int r = 0; r < LANES; r++) lines[r] = line(from, row + r * PAIR, column, true);
            else
                for (int r = 0; r < LANES; r++) lines[r] = line(from, row + r, column, false);
            if (down != is_right) transpose(lines);
        }
}

#if ON_TILES
// Other libraries shape the tiles as they please, so this comes before each series of products.
INLINE void begin_products(void) {
    static const struct {
        uint8_t palette, unused[15];
        uint16_t bytes[16];
        uint8_t lines[16];
    } shapes = {1, {0}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
    _tile_loadconfig(&shapes);
}

INLINE void block_product(vector sums[BLOCK][2], tile *left, tile *right, int64_t depths) {
    __asm__ volatile("" ::: "memory");  // GCC does not know that tiles are loaded from memory
    _tile_zero(0); _tile_zero(1); _tile_zero(2); _tile_zero(3);
    for (int64_t k = 0; k < 2 * depths; k += 2) {
        _tile_loadd(4, left[k], 64); _tile_loadd(6, right[k], 64); _tile_dpbf16ps(0, 4, 6);
        _tile_loadd(7, right[k + 1], 64); _tile_dpbf16ps(1, 4, 7);
        _tile_loadd(5, left[k + 1], 64); _tile_dpbf16ps(2, 5, 6); _tile_dpbf16ps(3, 5, 7);
    }
    _tile_stored(0, &sums[0][0], 128); _tile_stored(1, &sums[0][1], 128);
    _tile_stored(2, &sums[LANES][0], 128); _tile_stored(3, &sums[LANES][1], 128);
    __asm__ volatile("" ::: "memory");
}
#else
INLINE void begin_products(void) {}

#define ROWS (LANES == 16 ? 8 : 4)  // their sums stay in registers

INLINE vector add_product(vector sum, const float *left, vector right) {
#if PAIR == 1
    return sum + *left * right;
#else
    return _mm512_dpbf16_ps(sum, (__m512bh)_mm512_set1_ps(*left), (__m512bh)right);
#endif
}

INLINE void block_product(vector sums[BLOCK][2], tile *left, tile *right, int64_t depths) {
    for (int first = 0; first < BLOCK; first += ROWS) {
        vector own[ROWS][2] = {0};
        for (int64_t k = 0; k < 2 * depths; k += 2) {
            const float *factors = (float *)&left[k + first / LANES][first % LANES];
#pragma GCC unroll 4
            for (int d = 0; d < LANES; d++)
#pragma GCC unroll 8
                for (int r = 0; r < ROWS; r++) {
                    own[r][0] = add_product(own[r][0], factors + r * LANES + d, right[k][d]);
                    own[r][1] = add_product(own[r][1], factors + r * LANES + d, right[k + 1][d]);
                }
        }
#pragma GCC unroll 8
        for (int r = 0; r < ROWS; r++) sums[first + r][0] = own[r][0], sums[first + r][1] = own[r][1];
    }
}
#endif

// out = left x right, or out += that.
static __attribute__((noinline, noclone)) void multiply(matrix out, tile *left, tile *right,
                                                        int64_t depth, bool adding) {
    int64_t depths = count(depth, DEPTH);
    vector sums[BLOCK][2] ALIGNED;
    float room[BLOCK * BLOCK] ALIGNED;
    for (int64_t i = 0; i < out.height; i += BLOCK)
        for (int64_t j = 0; j < out.width; j += BLOCK) {
            block_product(sums, left + i / LANES * depths, right + j / LANES * depths, depths);
            bool is_whole = holds(out, i, j, BLOCK, BLOCK);
            matrix to = is_whole ? out : padded(room, out, i, j);
            for (int r = 0; r < BLOCK; r++) {
                vector *row = &AT(to, is_whole * i + r, is_whole * j);
                if (adding) row[0] += sums[r][0], row[1] += sums[r][1];
                else row[0] = sums[r][0], row[1] = sums[r][1];
            }
            if (!is_whole) put_back(room, out, i, j);
        }
}
