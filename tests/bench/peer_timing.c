#include "tests/bench/peer_timing.h"

#include "core/clock.h"

#include <stdio.h>

struct call {
    const struct peer *peer;
    void (*project)(const struct peer *peer, const float *in, float *out, int block_threads);
    const float *in;
    float *out;
    int block_threads;
};

static int run_call(void *context, struct error *err)
{
    const struct call *call = context;

    (void)err;
    call->project(call->peer, call->in, call->out, call->block_threads);
    return 0;
}

static int fastest_block(const struct call *call)
{
    double best_s = INFINITY;
    int best = 0;

    /* The faster of two runs leaves out the loading of the kernel. With 512 threads, the
     * peer's TOF sinogram kernels fail to launch. */
    for (int threads = 32; threads <= 256; threads *= 2) {
        for (int run = 0; run < 2; run++) {
            const double start_s = clock_now_s();
            call->project(call->peer, call->in, call->out, threads);
            const double took_s = clock_now_s() - start_s;
            best = took_s < best_s ? threads : best;
            best_s = fmin(best_s, took_s);
        }
    }
    return best;
}

static int time_call(struct bench *bench, const char *way, struct call call, struct timing *timing)
{
    char label[128];

    if (backend_info(bench->backend)->kind == BACKEND_CUDA) {
        call.block_threads = fastest_block(&call);
        snprintf(label, sizeof label, "%s %s, block %d", peer_name(call.peer), way,
                 call.block_threads);
    } else {
        snprintf(label, sizeof label, "%s %s", peer_name(call.peer), way);
    }
    return bench_time(bench, label, run_call, &call, timing);
}

int peer_time_forward(struct bench *bench, const struct peer *peer, const float *image,
                      float *values, struct timing *timing)
{
    return time_call(bench, "forward", (struct call){peer, peer_forward, image, values, 0}, timing);
}

int peer_time_back(struct bench *bench, const struct peer *peer, const float *values, float *image,
                   struct timing *timing)
{
    return time_call(bench, "back", (struct call){peer, peer_back, values, image, 0}, timing);
}
