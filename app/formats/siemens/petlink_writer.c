#include "app/formats/siemens/petlink_writer.h"

#include "app/files/path.h"
#include "app/formats/interfile/scan.h"
#include "app/formats/siemens/petlink.h"

enum {
    BUFFER_WORDS = 1 << 20,
    SINGLES_INTERVAL_MS = 2000,
};

struct petlink_writer {
    struct sinogram_storage storage;
    struct output_file *data;
    const float *singles_per_s;
    int32_t now_ms;
    int used;
    uint32_t words[BUFFER_WORDS];
    int32_t addresses[2][BUFFER_WORDS];
};

int petlink_writer_check(const char *path, const struct sinogram_description *description,
                         struct error *err)
{
    const struct sinogram_shape *shape = description->shape;
    const int slices = tof_slices(&description->tof), side = shape->segment_count / 2;
    const int64_t bins = sinogram_shape_lines(shape) * slices;
    const bool symmetric = shape->segments[0].min_difference == -side &&
                           shape->segments[shape->segment_count - 1].min_difference == side;
    const bool tof_fits = slices % 2 == 1 && slices <= SCAN_MAX_TOF_BINS;

    if (sinogram_shape_is_compressed(shape) || !symmetric || !tof_fits)
        return error_input(err,
                           "%s: PETLINK needs span 1, unmashed views and an odd number of TOF "
                           "bins",
                           path);
    if (bins > PETLINK_ADDRESSES)
        return error_input(err,
                           "%s: PETLINK can address %u bins, but this scanner has %lld; write "
                           "events as .npy",
                           path, PETLINK_ADDRESSES, (long long)bins);
    return 0;
}

struct petlink_writer *petlink_writer_create(struct outputs *outputs, const char *path,
                                             const struct sinogram_description *description,
                                             struct pool *pool, struct error *err)
{
    const struct sinogram_shape *shape = description->shape;
    struct petlink_writer *writer = pool_host(pool, 1, sizeof *writer, err);
    char data_path[PATH_MAX];

    if (!writer || petlink_writer_check(path, description, err) ||
        path_with_suffix(path, path_ends_with(path, ".l.hdr") ? "" : ".l", data_path, err))
        return NULL;
    writer->storage.shape = *shape;
    writer->storage.slices = tof_slices(&description->tof);
    sinogram_storage_order_as_siemens(&writer->storage);
    writer->data = outputs_open(outputs, data_path, err);
    FILE *stream = writer->data ? outputs_stream(outputs, path, err) : NULL;
    if (!stream)
        return NULL;
    sinogram_description_print(stream, data_path, description);
    fprintf(stream,
            "data format := CoincidenceList\n"
            "%%LM event and tag words format (bits) := 32\n"
            "%%timing tagwords interval (msec) := 1\n"
            "%%axial compression := 1\n"
            "%%maximum ring difference := %d\n"
            "%%number of projections := %d\n"
            "%%number of views := %d\n"
            "%%number of TOF time bins := %d\n"
            "!END OF INTERFILE :=\n",
            shape->segment_count / 2, shape->tangential_bins, shape->views, writer->storage.slices);
    return writer;
}

static int flush(struct petlink_writer *writer, struct error *err)
{
    const size_t size = (size_t)writer->used * sizeof *writer->words;

    writer->used = 0;
    return output_append(writer->data, writer->words, size, err);
}

static int put_word(struct petlink_writer *writer, uint32_t word, struct error *err)
{
    writer->words[writer->used++] = word;
    return writer->used == BUFFER_WORDS ? flush(writer, err) : 0;
}

void petlink_writer_report_singles(struct petlink_writer *writer, const float *per_s)
{
    writer->singles_per_s = per_s;
}

static int put_due_singles(struct petlink_writer *writer, struct error *err)
{
    if (!writer->singles_per_s || writer->now_ms % SINGLES_INTERVAL_MS != 0)
        return 0;

    /* A rate of 0 would read as a report that was missed. */
    const float scaled = writer->singles_per_s[writer->now_ms] / PETLINK_SINGLES_SCALE;
    const uint32_t rate = (uint32_t)lroundf(fminf(fmaxf(scaled, 1), PETLINK_SINGLES_RATES - 1));
    for (uint32_t bucket = 0; bucket < MMR_BUCKETS; bucket++)
        if (put_word(writer, PETLINK_SINGLES_TAG + bucket * PETLINK_SINGLES_RATES + rate, err))
            return -1;
    return 0;
}

/* Events of one kind, whose addresses are worked out a block ahead, by all threads. */
struct queue {
    struct timed_events list;
    uint32_t kind_bits;
    int32_t *addresses;
    int next, ready; /* in that array */
};

static void refill(const struct sinogram_storage *storage, struct queue *queue)
{
    const struct event *events = queue->list.events;
    int32_t *addresses = queue->addresses;
    const int count = (int)min_int64(queue->list.count, BUFFER_WORDS);

#pragma omp parallel for
    for (int i = 0; i < count; i++)
        addresses[i] = (int32_t)sinogram_storage_address(storage, events[i]);
    queue->list.events += count;
    queue->next = 0;
    queue->ready = count;
}

/* Takes the events up to the present millisecond off the front of the queue. */
static int put_due_events(struct petlink_writer *writer, struct queue *queue, struct error *err)
{
    struct timed_events *list = &queue->list;

    for (; list->count > 0 && *list->times_ms <= writer->now_ms; list->count--, list->times_ms++) {
        if (queue->next == queue->ready)
            refill(&writer->storage, queue);

        const int32_t address = queue->addresses[queue->next++];
        if (address >= 0 && put_word(writer, queue->kind_bits | (uint32_t)address, err))
            return -1;
    }
    return 0;
}

int petlink_writer_append(struct petlink_writer *writer, struct timed_events prompts,
                          struct timed_events delayeds, int32_t end_ms, struct error *err)
{
    struct queue queues[] = {{prompts, PETLINK_PROMPT, writer->addresses[0], 0, 0},
                             {delayeds, PETLINK_DELAYED, writer->addresses[1], 0, 0}};

    if (end_ms > (int32_t)PETLINK_TIMES)
        return error_input(err, "PETLINK cannot hold times beyond %u ms", PETLINK_TIMES);
    for (; writer->now_ms < end_ms; writer->now_ms++)
        if (put_word(writer, PETLINK_TIME_TAG | (uint32_t)writer->now_ms, err) ||
            put_due_singles(writer, err) || put_due_events(writer, &queues[0], err) ||
            put_due_events(writer, &queues[1], err))
            return -1;
    if (queues[0].list.count > 0 || queues[1].list.count > 0)
        return error_failure(err, "list-mode events are not in order of time, or lie past %d ms",
                             end_ms);
    return flush(writer, err);
}
