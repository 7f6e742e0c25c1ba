#include "tests/support/suite.h"

#include "core/random.h"
#include "core/vector.h"

static void *checked(struct fixture *f, void *memory)
{
    if (!memory)
        check_failed(__FILE__, __LINE__, "%s", f->err.message);
    return memory;
}

void *test_host(struct fixture *f, int64_t count, size_t item_bytes)
{
    return checked(f, pool_host(&f->pool, count, item_bytes, &f->err));
}

float *test_random(struct fixture *f, int64_t count, uint64_t seed, float low, float high)
{
    float *values = test_host(f, count, sizeof *values);
    struct random random = random_stream(seed, 0);

    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(low + (high - low) * random_uniform(&random));
    return values;
}

float *test_upload(struct fixture *f, const float *host, int64_t count)
{
    return checked(f, pool_upload(&f->pool, host, count, sizeof *host, &f->err));
}

float *test_poisoned(struct fixture *f, int64_t count)
{
    float *device = checked(f, pool_alloc(&f->pool, count, sizeof *device, &f->err));

    assert_ok(f, vector_fill(f->backend, count, device, NAN, &f->err));
    return device;
}

float *test_download(struct fixture *f, const float *device, int64_t count)
{
    float *host = test_host(f, count, sizeof *host);

    assert_ok(f, backend_download(f->backend, host, device, count, sizeof *host, &f->err));
    return host;
}

double test_dot(const float *a, const float *b, int64_t count)
{
    double sum = 0;

    for (int64_t i = 0; i < count; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

double test_relative_l2(const float *values, const float *reference, int64_t count)
{
    double squares = 0;

    for (int64_t i = 0; i < count; i++) {
        const double difference = (double)values[i] - reference[i];
        squares += difference * difference;
    }
    return sqrt(squares / test_dot(reference, reference, count));
}
