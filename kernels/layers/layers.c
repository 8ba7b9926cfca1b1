// Convolutions, linear layers and BatchNorm, with their gradients, and Adam. Maps are
// [positions x channels, batch], so a window is a list of rows, and a linear layer has one window.
#include <math.h>

#include "../product.h"

#define EACH _Pragma("omp simd") for
#define SUMMED _Pragma("omp simd reduction(+ : sum, other)") for

typedef struct {
    const int32_t *windows;  // [positions, depth], each filled up to a multiple of 32 rows
    float *weight, *bias, *in, *out;
    float *of_weight, *of_bias, *of_in, *of_out;  // the gradients; `of_in` may be null
    tile *weights, *values, *upstream;            // room for the packed factors
    int64_t inputs, positions, depth, width, batch;
    float floor;  // 0 for a ReLU, else minus infinity
} layer;

// Rows beyond the depth meet zeros in the other factor, and spare the slow way round an edge.
static matrix window(const layer *l, float *maps, int64_t position, int multiple) {
    const int32_t *rows = l->windows + position * count(l->depth, 32) * 32;
    return (matrix){maps, rows, count(l->depth, multiple) * multiple, l->batch};
}

static matrix channels(const layer *l, float *maps, int64_t position) {
    return (matrix){maps + position * l->width * l->batch, 0, l->width, l->batch};
}

static matrix filters(const layer *l, float *values) {
    return (matrix){values, 0, l->width, l->depth};
}

void forward(const layer *l) {
    begin_products();
    pack(l->weights, filters(l, l->weight), false, false);
    for (int64_t p = 0; p < l->positions; p++) {
        matrix own = channels(l, l->out, p);
        pack(l->values, window(l, l->in, p, DEPTH), true, true);
        multiply(own, l->weights, l->values, l->depth, false);
        for (int64_t c = 0; c < l->width; c++) {
            float *row = place(own, c, 0), bias = l->bias[c], floor = l->floor;
            EACH (int64_t b = 0; b < own.width; b++)
                row[b] = row[b] + bias < floor ? floor : row[b] + bias;  // a NaN stays
        }
    }
}

void backward(const layer *l) {
    begin_products();
    memset(l->of_bias, 0, 4 * l->width);
    if (l->of_in) {
        if (l->positions > 1) memset(l->of_in, 0, 4 * l->inputs * l->batch);
        pack(l->weights, filters(l, l->weight), true, false);
    }
    for (int64_t p = 0; p < l->positions; p++) {
        matrix own = channels(l, l->of_out, p), out = channels(l, l->out, p);
        for (int64_t c = 0; c < l->width; c++) {
            float *row = place(own, c, 0), *passed = place(out, c, 0), floor = l->floor;
            float sum = 0;
#pragma omp simd reduction(+ : sum)
            for (int64_t b = 0; b < own.width; b++) sum += row[b] = passed[b] <= floor ? 0 : row[b];
            l->of_bias[c] += sum;
        }
        pack(l->upstream, own, false, false);
        pack(l->values, window(l, l->in, p, BLOCK), false, true);
        multiply(filters(l, l->of_weight), l->upstream, l->values, l->batch, p > 0);
        if (!l->of_in) continue;
        pack(l->upstream, own, true, true);
        multiply(window(l, l->of_in, p, 1), l->weights, l->upstream, l->width, l->positions > 1);
    }
}

// Gives each channel mean 0 and variance 1, in place, and keeps the factors that did it.
void normalise(float *maps, float *factors, int64_t positions, int64_t width, int64_t batch,
               float epsilon) {
    for (int64_t c = 0; c < width; c++) {
        int64_t run = width == 1 ? positions * batch : batch, step = width * run;
        float *first = maps + c * batch, *end = maps + positions * width * batch;
        float sum = 0, other = 0;
        for (float *row = first; row < end; row += step)
            SUMMED (int64_t b = 0; b < run; b++) sum += row[b];
        float mean = sum / (positions * batch);
        for (float *row = first; row < end; row += step)
            SUMMED (int64_t b = 0; b < run; b++) other += (row[b] - mean) * (row[b] - mean);
        float factor = factors[c] = 1 / sqrtf(other / (positions * batch) + epsilon);
        for (float *row = first; row < end; row += step)
            EACH (int64_t b = 0; b < run; b++) row[b] = (row[b] - mean) * factor;
    }
}

// Takes `upstream` back through scale x normalised + shift and through `normalise`, in place.
void normalise_backward(float *upstream, const float *normalised, const float *factors,
                        const float *scale, float *of_scale, float *of_shift, int64_t width,
                        int64_t batch) {
    for (int64_t c = 0; c < width; c++) {
        float *row = upstream + c * batch, sum = 0, other = 0, factor = factors[c] * scale[c];
        const float *x = normalised + c * batch;
        SUMMED (int64_t b = 0; b < batch; b++) sum += row[b], other += row[b] * x[b];
        of_shift[c] = sum, of_scale[c] = other;
        float mean = sum / batch, slope = other / batch;
        EACH (int64_t b = 0; b < batch; b++) row[b] = (row[b] - mean - slope * x[b]) * factor;
    }
}

// The transpose, with each row first scaled and shifted if `scale` is not null.
void turn(float *from, float *to, const float *scale, const float *shift, int64_t height,
          int64_t width) {
    matrix source = {from, 0, height, width}, target = {to, 0, width, height};
#define SCALED(value, r) ((value) * (scale ? scale[r] : 1) + (scale ? shift[r] : 0))
    for (int64_t i = 0; i < height; i += LANES)
        for (int64_t j = 0; j < width; j += LANES) {
            if (holds(source, i, j, LANES, LANES)) {
                tile t ALIGNED;
                for (int r = 0; r < LANES; r++) t[r] = SCALED(AT(source, i + r, j), i + r);
                transpose(t);
                for (int r = 0; r < LANES; r++) AT(target, j + r, i) = t[r];
                continue;
            }
            for (int64_t r = i; r < height && r < i + LANES; r++)
                for (int64_t c = j; c < width && c < j + LANES; c++)
                    *place(target, c, r) = SCALED(*place(source, r, c), r);
        }
}

// AdamW's step number `steps`, from 1, with PyTorch's first decay and epsilon.
void adam(float *weight, const float *gradient, float *first, float *second, int64_t size,
          float rate, float weight_decay, float second_decay, float steps) {
    float kept = 1 - rate * weight_decay, pace = rate / (1 - pow(0.9, steps));
    float correction = 1 / sqrt(1 - pow(second_decay, steps));
    EACH (int64_t i = 0; i < size; i++) {
        first[i] += 0.1f * (gradient[i] - first[i]);
        second[i] += (1 - second_decay) * (gradient[i] * gradient[i] - second[i]);
        weight[i] = weight[i] * kept - pace * first[i] / (sqrtf(second[i]) * correction + 1e-8f);
    }
}
