#include "app/plan/event_cache.h"

#include <stdlib.h>
#include <string.h>

struct cached_events {
    struct cached_events *next;
    struct listmode_file *file;
    uint64_t scanner_key;
    int tof_bins, borrowers;
    char path[];
};

int event_cache_borrow(struct event_cache *cache, const struct dataset *dataset,
                       const struct scanner *scanner, int tof_bins, uint64_t scanner_key,
                       const struct listmode_file **out, struct error *err)
{
    const size_t path_bytes = strlen(dataset->path) + 1;
    struct cached_events *entry = cache->first;

    while (entry && (entry->scanner_key != scanner_key || entry->tof_bins != tof_bins ||
                     strcmp(entry->path, dataset->path) != 0))
        entry = entry->next;
    if (!entry) {
        event_cache_release(cache);
        entry = malloc(sizeof *entry + path_bytes);
        if (!entry)
            return error_failure(err, "out of memory");
        *entry = (struct cached_events){cache->first, NULL, scanner_key, tof_bins, 0};
        memcpy(entry->path, dataset->path, path_bytes);
        if (listmode_open(dataset, scanner, tof_bins, &entry->file, err)) {
            free(entry);
            return -1;
        }
        cache->first = entry;
    }
    entry->borrowers++;
    *out = entry->file;
    return 0;
}

void event_cache_return(struct event_cache *cache, const struct listmode_file *file)
{
    for (struct cached_events *entry = cache->first; entry; entry = entry->next)
        entry->borrowers -= entry->file == file;
}

void event_cache_release(struct event_cache *cache)
{
    for (struct cached_events **link = &cache->first; *link;) {
        struct cached_events *entry = *link;

        if (entry->borrowers > 0) {
            link = &entry->next;
            continue;
        }
        *link = entry->next;
        listmode_close(entry->file);
        free(entry);
    }
}
