/* The events of a part. They are decoded whenever they are needed, which takes no longer than to
 * copy them, so a long scan is not held on the host a second time beside its file. */
#pragma once

#include "core/backend.h"
#include "projectors/geometry/event.h"

/* Events that are decoded on demand, in the order of acquisition. */
struct event_reader {
    int64_t count;
    /* Fills a host array. Threads may call it at once. */
    void (*read)(const void *context, int64_t first, int64_t count, struct event *events);
    const void *context;
};

/* In the order of acquisition. Event 0 is number `first` of the scan. */
struct event_list {
    const struct event *host; /* NULL if the reader has them */
    int64_t first, count;
    const struct event_reader *reader;
    const float *weights; /* the counts that each stands for; NULL for ones, as a hold-out needs */
};

/* These copy events [start, start + count) of the list to a host array, and to a device array. */
void event_list_read(const struct event_list *list, int64_t start, int64_t count,
                     struct event *host);
int event_list_upload(struct backend *backend, const struct event_list *list, int64_t start,
                      int64_t count, struct event *device, struct error *err);
