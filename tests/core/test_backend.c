#include "core/random.h"
#include "tests/support/suite.h"

#include <string.h>

static struct backend *keeping_backend(struct fixture *f)
{
    struct backend *backend = NULL;

    assert_ok(f, backend_create(backend_info(f->backend)->kind, 0, &backend, &f->err));
    assert_ok(f, backend_keep_memory(backend, &f->err));
    return backend;
}

/* Each array is filled with its own mark, which a block that was handed out twice would lose. */
static void kept_memory_comes_zeroed_and_is_never_shared(void **state)
{
    enum {
        POOLS = 6,
        MOST = 5000
    };
    struct fixture *f = *state;
    struct backend *backend = keeping_backend(f);
    struct random random = random_stream(1, 0);
    struct pool pools[POOLS];
    uint8_t *arrays[POOLS] = {0}, host[MOST], wanted[MOST];
    int sizes[POOLS] = {0};

    for (int n = 0; n < POOLS; n++)
        pools[n] = (struct pool){.backend = backend};
    for (int turn = 0; turn < 600; turn++) {
        const int n = (int)(POOLS * random_uniform(&random)) % POOLS;

        if (turn == 300)
            backend_limit_memory(backend, (int64_t)POOLS * MOST);
        memset(wanted, n + 1, sizeof wanted);
        assert_ok(f, backend_copy(backend, host, arrays[n], sizes[n], 1, &f->err));
        assert_memory_equal(host, wanted, (size_t)sizes[n]);
        pool_release(&pools[n]);
        sizes[n] = 1 + (int)((MOST - 1) * random_uniform(&random));
        arrays[n] = (turn % 3 == 0 ? pool_pinned : pool_alloc)(&pools[n], sizes[n], 1, &f->err);
        assert_that(arrays[n]);
        assert_ok(f, backend_copy(backend, host, arrays[n], sizes[n], 1, &f->err));
        assert_memory_equal(host, (uint8_t[MOST]){0}, (size_t)sizes[n]);
        assert_ok(f, backend_copy(backend, arrays[n], wanted, sizes[n], 1, &f->err));
    }
    for (int n = 0; n < POOLS; n++)
        pool_release(&pools[n]);
    assert_int_equal(backend_available_bytes(backend), POOLS * MOST);
    backend_destroy(backend);
}

static void a_released_array_serves_the_next_request(void **state)
{
    struct fixture *f = *state;
    struct pool pool = {.backend = keeping_backend(f)};
    const uintptr_t first = (uintptr_t)pool_alloc(&pool, 100000, 1, &f->err);

    pool_release(&pool);
    assert_that((uintptr_t)pool_alloc(&pool, 30000, 1, &f->err) != first);
    assert_that((uintptr_t)pool_alloc(&pool, 101000, 1, &f->err) == first);
    assert_int_equal(backend_peak_bytes(pool.backend), 131000);
    pool_release(&pool);
    backend_destroy(pool.backend);
}

static void count_up(const void *context, int64_t first, int64_t count, void *host)
{
    (void)context;
    for (int64_t i = 0; i < count; i++)
        ((int32_t *)host)[i] = (int32_t)(first + i);
}

static void long_transfers_keep_their_order(void **state)
{
    struct fixture *f = *state;
    struct pool pool = {.backend = keeping_backend(f)};
    const int64_t stage = BACKEND_STAGE_BYTES / sizeof(int32_t), most = 2 * stage + 1001;
    int32_t *made = pool_alloc(&pool, most, sizeof *made, &f->err);
    int32_t *sent = pool_alloc(&pool, most, sizeof *sent, &f->err);
    int32_t *host = test_host(f, most + 1, sizeof *host);
    const int64_t counts[] = {stage / 2, stage, most};

    assert_that(made && sent);
    for (int n = 0; n < COUNT_OF(counts); n++) {
        const int64_t count = counts[n];

        assert_ok(f, backend_upload_made(pool.backend, made, n + 7, count, sizeof *made, count_up,
                                         NULL, &f->err));
        assert_ok(f, backend_download(pool.backend, host, made, count, sizeof *host, &f->err));
        assert_ok(f, backend_upload(pool.backend, sent, host, count, sizeof *host, &f->err));
        memset(host, 0, (size_t)count * sizeof *host);
        assert_ok(f, backend_download(pool.backend, host, sent, count, sizeof *host, &f->err));
        for (int64_t i = 0; i < count; i++)
            assert_that(host[i] == n + 7 + i);
        assert_int_equal(host[count], 0);
    }
    pool_release(&pool);
    backend_destroy(pool.backend);
}

BACKEND_SUITE(TEST(kept_memory_comes_zeroed_and_is_never_shared),
              TEST(a_released_array_serves_the_next_request), TEST(long_transfers_keep_their_order))
