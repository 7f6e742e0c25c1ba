/* How long work tells its caller where it is, and how the caller stops it. */
#pragma once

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

/* How work of several steps names them, so that its caller can show and time each. Steps do not
 * nest, and one that fails need not be ended. All zeros means that nobody watches. */
struct steps {
    struct watcher (*begin)(void *context, const char *name);
    int (*end)(void *context, struct error *err);
    void *context;
};

static inline struct watcher steps_begin(const struct steps *steps, const char *name)
{
    return steps->begin ? steps->begin(steps->context, name) : (struct watcher){0};
}

static inline int steps_end(const struct steps *steps, struct error *err)
{
    return steps->end ? steps->end(steps->context, err) : 0;
}
