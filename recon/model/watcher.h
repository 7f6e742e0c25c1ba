/* How long work tells its caller where it is, and how the caller stops it. */
#ifndef PETRECON_RECON_MODEL_WATCHER_H
#define PETRECON_RECON_MODEL_WATCHER_H

#include "core/error.h"

/* All zeros means that nobody watches. `step` stops the work by failing. */
struct watcher {
    int (*step)(void *context, int64_t done, int64_t total, struct error *err);
    void *context;
};

static inline int watcher_step(const struct watcher *watcher, int64_t done, int64_t total,
                               struct error *err)
{
    return watcher->step ? watcher->step(watcher->context, done, total, err) : 0;
}

#endif
