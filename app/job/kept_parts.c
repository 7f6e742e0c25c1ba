#include "app/job/kept_parts.h"

#include "app/files/path.h"
#include "app/formats/nifti/nifti.h"
#include "core/clock.h"

enum {
    MOST_BED_BYTES = 512 << 20
};

/* A download into fresh memory would wait for one thread to clear its pages. */
static void touch_pages(const struct volume *volume)
{
    const int64_t page_values = 1024;

#pragma omp parallel for
    for (int64_t i = 0; i < volume->frames * volume_voxels(volume); i += page_values)
        volume->values[i] = 0;
}

int kept_parts_begin(struct kept_parts *kept, const struct plan *plan, bool writes,
                     struct error *err)
{
    const char *image = plan->settings->output.image;

    kept->items = pool_host(&kept->pool, plan->part_count, sizeof *kept->items, err);
    if (!kept->items)
        return -1;
    kept->count = plan->part_count;
    kept->saved_s = clock_now_s();
    if (plan_has_beds(plan))
        return 0;
    kept->volume = plan_describe_output(plan);
    if (volume_allocate(&kept->volume, err))
        return -1;
    touch_pages(&kept->volume);
    /* Compression takes all threads, and so comes at the end. */
    return writes && !path_ends_with(image, ".gz")
               ? nifti_stream_create(&kept->outputs, image, &kept->volume, &kept->stream, err)
               : 0;
}

static void forget(struct kept_parts *kept)
{
    for (int n = 0; n < kept->count; n++) {
        json_decref(kept->items[n].finished);
        kept->items[n] = (struct kept_part){0};
    }
    pool_release(&kept->beds);
    kept->bed_bytes = 0;
}

void kept_parts_release(struct kept_parts *kept)
{
    nifti_stream_destroy(kept->stream);
    outputs_discard(&kept->outputs);
    volume_release(&kept->volume);
    forget(kept);
    pool_release(&kept->pool);
    *kept = (struct kept_parts){0};
}

float *kept_parts_place(struct kept_parts *kept, int part, int64_t count, struct error *err)
{
    struct kept_part *item = &kept->items[part];

    item->count = count;
    if (kept->volume.values) {
        item->values = kept->volume.values + part * count;
    } else if (!item->values) {
        kept->beds.failed = false; /* a task may be tried again */
        item->values = pool_host(&kept->beds, count, sizeof *item->values, err);
        kept->bed_bytes += count * (int64_t)sizeof *item->values;
    }
    return item->values;
}

void kept_parts_add(struct kept_parts *kept, int part, json_t *finished)
{
    json_decref(kept->items[part].finished);
    kept->items[part].finished = finished;
    while (kept->frames_ready < kept->count && kept->items[kept->frames_ready].finished)
        kept->frames_ready++;
    if (kept->stream)
        nifti_stream_advance(kept->stream, kept->frames_ready);
}

bool kept_parts_are_large(const struct kept_parts *kept)
{
    return kept->bed_bytes > MOST_BED_BYTES;
}

void kept_parts_drop_beds(struct kept_parts *kept)
{
    if (!kept->volume.values)
        forget(kept);
}

void kept_parts_lend(struct kept_parts *kept, struct result *result)
{
    result->volume = kept->volume;
    result->stream = kept->stream;
    result->outputs = kept->outputs;
    kept->stream = NULL;
    kept->outputs = (struct outputs){0};
}

void kept_parts_settle(struct kept_parts *kept, struct result *result, bool succeeded)
{
    if (succeeded) {
        kept->volume.values = NULL;
        kept_parts_release(kept);
    } else if (kept->volume.values) {
        result->volume.values = NULL;
    }
}
