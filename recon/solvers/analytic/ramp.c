#include "recon/solvers/analytic/ramp.h"

#include "core/pool.h"

#include <kiss_fft.h>
#include <omp.h>
#include <string.h>

struct transform {
    int length;
    kiss_fft_cfg forward, inverse; /* threads may share them, since no transform is in place */
    float *response;
};

static kiss_fft_cfg plan(int length, bool inverse, struct pool *pool, struct error *err)
{
    size_t bytes = 0;

    kiss_fft_alloc(length, inverse, NULL, &bytes);
    void *memory = pool_host(pool, (int64_t)bytes, 1, err);
    return memory ? kiss_fft_alloc(length, inverse, memory, &bytes) : NULL;
}

static double window_at(const struct ramp_options *options, double of_nyquist)
{
    const double x = M_PI / 2 * of_nyquist / options->cutoff;

    if (of_nyquist > options->cutoff)
        return 0;
    if (options->window == RAMP_SHEPP_LOGAN)
        return x > 0 ? sin(x) / x : 1;
    return options->window == RAMP_HANN ? cos(x) * cos(x) : 1;
}

/* The transform of the sampled kernel (Ramachandran and Lakshminarayanan, 1971); sampling |f|
 * instead would shift the image. Near f = 0 its terms cancel, so it is summed in double. */
static void fill_response(const struct ramp_options *options, const struct transform *transform)
{
    const int length = transform->length;

#pragma omp parallel for
    for (int i = 0; i <= length / 2; i++) {
        const double angle = 2 * M_PI * i / length, twice_cosine = 2 * cos(2 * angle);
        double sum = 0.25, cosine = cos(angle), before = cosine;

        for (int k = 1; k < length / 2; k += 2) {
            const double next = twice_cosine * cosine - before; /* cos((k + 2) angle) */
            sum -= 2 * cosine / (M_PI * M_PI * k * k);
            before = cosine;
            cosine = next;
        }
        transform->response[i] = transform->response[(length - i) % length] =
            (float)(sum * window_at(options, 2.0 * i / length) / length);
    }
}

/* The response is real and even, so two rows pass as the two parts of one complex signal. */
static void filter_pair(const struct transform *transform, int columns, float *first, float *second,
                        kiss_fft_cpx *signal)
{
    kiss_fft_cpx *spectrum = signal + transform->length;

    for (int i = 0; i < columns; i++)
        signal[i] = (kiss_fft_cpx){first[i], second[i]};
    memset(signal + columns, 0, sizeof *signal * (size_t)(transform->length - columns));
    kiss_fft(transform->forward, signal, spectrum);
    for (int i = 0; i < transform->length; i++) {
        spectrum[i].r *= transform->response[i];
        spectrum[i].i *= transform->response[i];
    }
    kiss_fft(transform->inverse, spectrum, signal);
    for (int i = 0; i < columns; i++) {
        second[i] = signal[i].i;
        first[i] = signal[i].r;
    }
}

int ramp_filter(const struct ramp_options *options, float *rows, int columns, int rows_per_view,
                int views, struct error *err)
{
    const int length = 2 * kiss_fft_next_fast_size(columns);
    struct pool pool = {0};
    struct transform transform = {.length = length};

    transform.forward = plan(length, false, &pool, err);
    transform.inverse = plan(length, true, &pool, err);
    transform.response = pool_host(&pool, length, sizeof(float), err);
    kiss_fft_cpx *signals =
        pool_host(&pool, (int64_t)2 * length * omp_get_max_threads(), sizeof *signals, err);
    const int status = pool.failed ? -1 : 0;

    if (!status) {
        fill_response(options, &transform);
#pragma omp parallel for collapse(2)
        for (int view = 0; view < views; view++)
            for (int row = 0; row < rows_per_view; row += 2) {
                float *first = rows + ((int64_t)view * rows_per_view + row) * columns;
                filter_pair(&transform, columns, first,
                            row + 1 < rows_per_view ? first + columns : first,
                            signals + (int64_t)2 * length * omp_get_thread_num());
            }
    }
    pool_release(&pool);
    return status;
}
