#include "tests/bench/peer.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum form {
    PLAIN,
    SINOGRAM,
    EVENTS,
    FORMS
};

/* The peer's parameter lists. Forward and back differ only in which array is const. */
#define LINES                                                                                      \
    const float *, const float *, const float *, const float *, const float *, const float *,      \
        int64_t, const int *
#define TOF float, const float *, const float *, float
#define PER_LINE unsigned char, unsigned char
#define LAUNCH int, int, void * /* the device, the threads of a block and the stream */

union function {
    void *symbol;
    int (*cuda_enabled)(void);
    const char *(*version)(void);
    void (*plain_1)(LINES);
    void (*sinogram_1)(LINES, TOF, short, PER_LINE);
    void (*events_1)(LINES, TOF, const short *, PER_LINE);
    void (*plain_3)(LINES, LAUNCH);
    void (*sinogram_3)(LINES, TOF, short, PER_LINE, LAUNCH);
    void (*events_3)(LINES, TOF, const short *, short, PER_LINE, LAUNCH);
};

struct peer {
    void *library;
    char name[64];
    bool is_version_3;
    union function forward[FORMS], back[FORMS];

    struct pool pool; /* of the lines that are set */
    struct rays rays;
    const struct grid *grid; /* on the device, like the two below */
    const float *sigma_mm, *offset_mm;
};

static int find_projectors(struct peer *peer, const char *path, struct error *err)
{
    static const char *const forms[FORMS] = {"", "_tof_sino", "_tof_lm"};

    for (int n = 0; n < 2 * FORMS; n++) {
        const char *form = forms[n / 2], *way = n % 2 ? "_back" : "_fwd";
        union function *function = &(n % 2 ? peer->back : peer->forward)[n / 2];
        char name[64];

        snprintf(name, sizeof name, "joseph3d%s%s", peer->is_version_3 ? form : way,
                 peer->is_version_3 ? way : form);
        function->symbol = dlsym(peer->library, name);
        if (!function->symbol)
            return error_input(err, "%s has no %s: name libparallelproj 3.x or 1.x's CPU library",
                               path, name);
    }
    return 0;
}

static int load(struct peer *peer, const char *path, struct error *err)
{
    /* Its OpenMP threads and CUDA runtime outlive any call, so the code must stay. */
    peer->library = dlopen(path, RTLD_NOW | RTLD_NODELETE);
    if (!peer->library)
        return error_input(err, "%s", dlerror());

    const union function version = {dlsym(peer->library, "parallelproj_version")};
    const union function cuda = {dlsym(peer->library, "parallelproj_cuda_enabled")};
    const bool on_cuda = cuda.cuda_enabled && cuda.cuda_enabled();
    peer->is_version_3 = version.version != NULL;
    snprintf(peer->name, sizeof peer->name, "libparallelproj %s",
             version.version ? version.version() : "1.x");
    if (version.version && strncmp(version.version(), "3.", 2) != 0)
        return error_input(err, "%s is %s: name 3.x, or 1.x's CPU library", path, peer->name);
    if (on_cuda != (backend_info(peer->pool.backend)->kind == BACKEND_CUDA))
        return error_input(err, "%s runs on the %s, and the benchmark does not", path,
                           on_cuda ? "GPU" : "CPU");
    return find_projectors(peer, path, err);
}

int peer_create(struct backend *backend, const char *path, struct peer **out, struct error *err)
{
    struct peer *peer = calloc(1, sizeof *peer);

    if (!peer)
        return error_failure(err, "out of memory");
    peer->pool.backend = backend;
    if (load(peer, path, err)) {
        peer_destroy(peer);
        return -1;
    }
    *out = peer;
    return 0;
}

void peer_destroy(struct peer *peer)
{
    if (!peer)
        return;
    pool_release(&peer->pool);
    if (peer->library)
        dlclose(peer->library);
    free(peer);
}

const char *peer_name(const struct peer *peer)
{
    return peer->name;
}

/* Version 3 counts an event's bin from the first, not from the middle. */
static int count_bins_from_first(struct peer *peer, struct error *err)
{
    struct rays *rays = &peer->rays;
    int16_t *bins = pool_host(&peer->pool, rays->count, sizeof *bins, err);

    if (!bins ||
        backend_download(peer->pool.backend, bins, rays->tof_bin, rays->count, sizeof *bins, err))
        return -1;
    for (int64_t i = 0; i < rays->count; i++)
        bins[i] = (int16_t)(bins[i] + rays->tof.bins / 2);
    rays->tof_bin = pool_upload(&peer->pool, bins, rays->count, sizeof *bins, err);
    return rays->tof_bin ? 0 : -1;
}

int peer_set_lines(struct peer *peer, const struct grid *grid, const struct rays *rays,
                   struct error *err)
{
    struct pool *pool = &peer->pool;

    pool_release(pool);
    peer->rays = *rays;
    peer->grid = pool_upload(pool, grid, 1, sizeof *grid, err);
    peer->sigma_mm = rays->line_sigma_mm;
    peer->offset_mm = rays->line_offset_mm;
    if (!peer->sigma_mm)
        peer->sigma_mm = pool_upload(pool, &rays->tof.sigma_mm, 1, sizeof(float), err);
    if (!peer->offset_mm)
        peer->offset_mm = pool_upload(pool, &rays->offset_mm, 1, sizeof(float), err);
    if (pool->failed)
        return -1;
    return peer->is_version_3 && rays->tof_bin ? count_bins_from_first(peer, err) : 0;
}

static void project(const struct peer *peer, const union function functions[FORMS],
                    const float *image, const float *values, int block_threads)
{
    const struct rays *rays = &peer->rays;
    const struct grid *grid = peer->grid;
    const enum form form = rays->tof.bins == 0 ? PLAIN : rays->tof_bin ? EVENTS : SINOGRAM;
    const union function function = functions[form];
    const short bins = (short)rays->tof.bins;
    const int device = backend_info(peer->pool.backend)->device;

/* The peer's bins grow towards its second end. */
#define OF_LINES                                                                                   \
    rays->second_mm, rays->first_mm, image, grid->origin_mm, grid->voxel_mm, values, rays->count,  \
        grid->size
#define OF_TOF rays->tof.bin_mm, peer->sigma_mm, peer->offset_mm, rays->tof.sigmas
#define OF_PER_LINE rays->line_sigma_mm != NULL, rays->line_offset_mm != NULL
    if (!peer->is_version_3) {
        if (form == PLAIN)
            function.plain_1(OF_LINES);
        else if (form == SINOGRAM)
            function.sinogram_1(OF_LINES, OF_TOF, bins, OF_PER_LINE);
        else
            function.events_1(OF_LINES, OF_TOF, rays->tof_bin, OF_PER_LINE);
    } else if (form == PLAIN) {
        function.plain_3(OF_LINES, device, block_threads, NULL);
    } else if (form == SINOGRAM) {
        function.sinogram_3(OF_LINES, OF_TOF, bins, OF_PER_LINE, device, block_threads, NULL);
    } else {
        function.events_3(OF_LINES, OF_TOF, rays->tof_bin, bins, OF_PER_LINE, device, block_threads,
                          NULL);
    }
}

void peer_forward(const struct peer *peer, const float *image, float *values, int block_threads)
{
    project(peer, peer->forward, image, values, block_threads);
}

void peer_back(const struct peer *peer, const float *values, float *image, int block_threads)
{
    project(peer, peer->back, image, values, block_threads);
}
