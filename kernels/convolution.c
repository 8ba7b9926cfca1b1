// A matrix product whose left factor and result are read through tables of offsets, so that a
// convolution and both its gradients need no copy of the overlapping windows.
#include <stdint.h>

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX__)
#define LANES 8
#else
#define LANES 4
#endif
typedef float vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

#define ROWS 6
#define DEPTH 128  // this many rows of the right factor stay in the first cache

// Inlined, so that `span` is a constant and the ROWS x span sums stay in registers.
static inline __attribute__((always_inline)) void in_tiles(
    const float *left, const int64_t *rows, const int64_t *depths, const float *right, float *out,
    const int64_t *out_rows, const int64_t *out_columns, int64_t height, int64_t depth,
    int64_t width, int span) {
    for (int64_t first = 0; first < depth; first += DEPTH) {
        int64_t last = first + DEPTH < depth ? first + DEPTH : depth;
        for (int64_t m = 0; m < height; m += ROWS) {
            const float *row[ROWS];
            for (int r = 0; r < ROWS; r++) row[r] = left + rows[m + r < height ? m + r : m];
            for (int64_t n = 0; n < width; n += span * LANES) {
                vector sums[ROWS][4];
                for (int r = 0; r < ROWS; r++)
                    for (int v = 0; v < span; v++) sums[r][v] = (vector){0};
                for (int64_t k = first; k < last; k++) {
                    const vector *factors = (const vector *)(right + k * width + n);
                    for (int r = 0; r < ROWS; r++)
                        for (int v = 0; v < span; v++) sums[r][v] += row[r][depths[k]] * factors[v];
                }
                for (int r = 0; r < ROWS; r++) {
                    if (m + r >= height) continue;
                    float *target = out + out_rows[m + r];
                    for (int v = 0; v < span; v++)
                        *(vector *)(target + out_columns[n + v * LANES]) += sums[r][v];
                }
            }
        }
    }
}

// out[out_rows[m] + out_columns[n]] += sum over k of left[rows[m] + depths[k]] * right[k][n].
// The columns come in runs of 32 that are consecutive in `out`.
void accumulate(const float *left, const int64_t *rows, const int64_t *depths, const float *right,
                float *out, const int64_t *out_rows, const int64_t *out_columns,
                int64_t height, int64_t depth, int64_t width) {
    if (LANES == 16 && width % 64 == 0)  // AVX-512 has twice the registers
        in_tiles(left, rows, depths, right, out, out_rows, out_columns, height, depth, width, 4);
    else
        in_tiles(left, rows, depths, right, out, out_rows, out_columns, height, depth, width, 2);
}
