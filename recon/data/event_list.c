#include "recon/data/event_list.h"

#include <string.h>

void event_list_read(const struct event_list *list, int64_t start, int64_t count,
                     struct event *host)
{
    if (list->reader)
        list->reader->read(list->reader->context, start, count, host);
    else if (count > 0)
        memcpy(host, list->host + start, (size_t)count * sizeof *host);
}

static void make_events(const void *list, int64_t first, int64_t count, void *host)
{
    event_list_read(list, first, count, host);
}

int event_list_upload(struct backend *backend, const struct event_list *list, int64_t start,
                      int64_t count, struct event *device, struct error *err)
{
    return backend_upload_made(backend, device, start, count, sizeof *device, make_events, list,
                               err);
}
