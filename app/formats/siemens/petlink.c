#include "app/formats/siemens/petlink.h"

#include "app/formats/interfile/scan.h"
#include "app/formats/listmode_format.h"

#include <stdlib.h>
#include <string.h>

struct petlink {
    struct listmode_source source;
    char path[PATH_MAX];
    struct mapped_file mapping;
    const uint8_t *words;
    int max_tof_bin;
    float singles_scale;

    /* These need a scanner. */
    uint32_t addresses;
    struct address_decoder decoder;
    struct pool pool;
};

static uint32_t word_at(const struct petlink *file, int64_t index)
{
    uint32_t word;

    memcpy(&word, file->words + index * (int64_t)sizeof word, sizeof word);
    return word;
}

/* A word is of a kind if subtracting the kind's bits leaves a payload that fits. */
static bool is_time_tag(uint32_t word)
{
    return word - PETLINK_TIME_TAG < PETLINK_TIMES;
}

/* Tags of higher buckets occur, and are no rates. */
static bool is_singles_tag(uint32_t word)
{
    return word - PETLINK_SINGLES_TAG < MMR_BUCKETS * PETLINK_SINGLES_RATES;
}

static int refuse_address(const struct petlink *file, int64_t index, struct error *err)
{
    while (word_at(file, index) >= PETLINK_TIME_TAG ||
           word_at(file, index) % PETLINK_ADDRESSES < file->addresses)
        index++;
    return error_input(err,
                       "%s, word %lld (counted from 0): the bin address %u lies beyond the %u bins "
                       "of its header; the file is damaged, or is not 32-bit PETLINK",
                       file->path, (long long)index, word_at(file, index) % PETLINK_ADDRESSES,
                       file->addresses);
}

static void note_time(struct listmode_block *block, int64_t time_ms)
{
    if (!block->has_times)
        block->first_ms = block->min_ms = block->max_ms = time_ms;
    else
        tag_steps_add(&block->steps, time_ms - block->last_ms);
    block->has_times = true;
    block->time_tags++;
    block->last_ms = time_ms;
    block->min_ms = min_int64(block->min_ms, time_ms);
    block->max_ms = max_int64(block->max_ms, time_ms);
}

static int index_block(const struct listmode_source *source, struct listmode_block *block,
                       struct error *err)
{
    const struct petlink *file = (const struct petlink *)source;
    const int64_t first = block->first_record, end = first + block->records;
    int64_t prompts = 0, tags = 0;
    bool stray = false;

    for (int64_t i = first; i < end; i++) {
        const uint32_t word = word_at(file, i);

        if (word < PETLINK_TIME_TAG) {
            prompts += word / PETLINK_PROMPT;
            stray |= word % PETLINK_ADDRESSES >= file->addresses;
            continue;
        }
        tags++;
        block->singles_reports += is_singles_tag(word);
        if (is_time_tag(word))
            note_time(block, word - PETLINK_TIME_TAG);
    }
    block->events[EVENT_PROMPT] = prompts;
    block->events[EVENT_DELAYED] = block->records - tags - prompts;
    block->max_tof_bin = file->max_tof_bin;
    return stray ? refuse_address(file, first, err) : 0;
}

enum {
    RUN_WORDS = 256
};

/* Lists the events of one kind from word `*next` up to the next tag, or a run's worth of words.
 * Prompts and delayeds alternate at random, so a branch on the kind would mostly be guessed wrong.
 */
static int list_addresses(const struct petlink *file, uint32_t kind_bits, int64_t *next,
                          int64_t end, uint32_t addresses[RUN_WORDS])
{
    const int64_t stop = min_int64(end, *next + RUN_WORDS);
    int64_t i = *next;
    int count = 0;

    for (; i < stop && word_at(file, i) < PETLINK_TIME_TAG; i++) {
        const uint32_t address = word_at(file, i) - kind_bits;

        addresses[count] = address;
        count += address < PETLINK_ADDRESSES;
    }
    *next = i;
    return count;
}

static int64_t query_block(const struct listmode_source *source, const struct listmode_block *block,
                           struct event_query query)
{
    const struct petlink *file = (const struct petlink *)source;
    const struct address_decoder decoder = file->decoder; /* a copy cannot alias the events */
    const uint32_t kind_bits = query.kind == EVENT_PROMPT ? PETLINK_PROMPT : PETLINK_DELAYED;
    const int64_t end = block->first_record + block->records;
    int64_t taken = -query.skip, row = block->events_before[query.kind], time_ms = block->entry_ms;
    uint32_t addresses[RUN_WORDS] = {0};

    for (int64_t i = block->first_record; i < end && taken < query.limit;) {
        const uint32_t word = word_at(file, i);

        if (word >= PETLINK_TIME_TAG) {
            time_ms = is_time_tag(word) ? word - PETLINK_TIME_TAG : time_ms;
            i++;
            continue;
        }

        const int count = list_addresses(file, kind_bits, &i, end, addresses);
        const bool is_wanted = time_ms >= query.start_ms && time_ms < query.end_ms;
        const int64_t wanted = is_wanted ? min_int64(taken + count, query.limit) - taken : 0;
        for (int64_t n = max_int64(0, -taken); n < wanted; n++) {
            if (query.events)
                query.events[taken + n] = address_decode(&decoder, addresses[n]);
            if (query.times_ms)
                query.times_ms[taken + n] = (int32_t)(time_ms - query.start_ms);
            if (query.rows)
                query.rows[taken + n] = row + n;
        }
        taken += wanted;
        row += count;
    }
    return taken;
}

static void read_tags(const struct listmode_source *source, const struct listmode_block *block,
                      struct time_tag *times, struct singles_report *singles)
{
    const struct petlink *file = (const struct petlink *)source;
    int64_t events = block->events_before[EVENT_PROMPT] + block->events_before[EVENT_DELAYED];
    int64_t time_ms = block->entry_ms;
    /* The counts bound the arrays even if the file has changed since it was indexed. */
    int times_left = times ? block->time_tags : 0;
    int singles_left = singles ? block->singles_reports : 0;

    for (int64_t i = 0; i < block->records && times_left + singles_left > 0; i++) {
        const uint32_t word = word_at(file, block->first_record + i);

        if (word < PETLINK_TIME_TAG) {
            events++;
        } else if (is_time_tag(word)) {
            time_ms = word - PETLINK_TIME_TAG;
            if (times_left > 0)
                times[block->time_tags - times_left--] = (struct time_tag){time_ms, events};
        } else if (is_singles_tag(word) && singles_left > 0) {
            singles[block->singles_reports - singles_left--] = (struct singles_report){
                (int32_t)time_ms, (int32_t)((word - PETLINK_SINGLES_TAG) / PETLINK_SINGLES_RATES),
                file->singles_scale * (float)(word % PETLINK_SINGLES_RATES)};
        }
    }
}

static void close_source(struct listmode_source *source)
{
    struct petlink *file = (struct petlink *)source;

    file_unmap(&file->mapping);
    pool_release(&file->pool);
    free(file);
}

static int prepare_decoding(struct interfile *text, const struct scan_header *header,
                            const struct scanner *scanner, int tof_bins, struct petlink *file)
{
    struct sinogram_storage storage;

    if (sinogram_storage_parse(text, header, scanner, &storage))
        return -1;
    if (sinogram_shape_is_compressed(&storage.shape))
        return interfile_refuse(
            text, "the events address compressed bins (a span above 1, or "
                  "mashed views), which do not say which crystals fired; "
                  "histogram them with Siemens' e7 tools, and name the uncompressed sinogram");
    if (tof_bins > 0 && header->tof.bins > tof_bins)
        return interfile_refuse(text, "the events have %d TOF bins, but the settings give %d",
                                header->tof.bins, tof_bins);
    file->addresses = (uint32_t)min_int64(sinogram_shape_lines(&storage.shape) * storage.slices,
                                          PETLINK_ADDRESSES);
    return address_decoder_init(&storage, tof_bins > 0, &file->pool, &file->decoder, text->err);
}

/* The file's length counts, not the header's number of words: scans are often cut short. */
static int map_words(struct interfile *text, const struct scan_header *header, struct petlink *file)
{
    const int64_t offset = interfile_data_offset(text, 1, 0);
    if (interfile_map_data(text, file->path, &file->mapping) ||
        file_check_length(file->path, file->mapping.size, offset, 0, text->err))
        return -1;
    if (file->mapping.size == offset || (file->mapping.size - offset) % 4 != 0)
        return error_input(text->err, "%s is truncated: it %s", file->path,
                           file->mapping.size == offset ? "is empty" : "ends within a 32-bit word");

    file->words = file->mapping.bytes + offset;
    file->max_tof_bin = header->tof.bins / 2;
    file->source.records = (file->mapping.size - offset) / 4;
    file->source.has_tof = header->tof.bins > 0;
    return 0;
}

static int open_events(const struct dataset *dataset, const struct scanner *scanner, int tof_bins,
                       struct listmode_source **source, struct error *err)
{
    struct petlink *file = malloc(sizeof *file);
    struct interfile text = interfile_of(dataset, err);

    if (!file)
        return error_failure(err, "out of host memory for %s", dataset->path);
    *file = (struct petlink){
        .source = {.timed_by_tags = true,
                   .index = index_block,
                   .query = query_block,
                   .read_tags = read_tags,
                   .close = close_source},
        .singles_scale = (float)interfile_integer(&text, "singles scale factor", 1, 1 << 20,
                                                  PETLINK_SINGLES_SCALE),
        .addresses = PETLINK_ADDRESSES,
    };
    *source = &file->source;
    if (map_words(&text, &dataset->header, file))
        return -1;
    return scanner ? prepare_decoding(&text, &dataset->header, scanner, tof_bins, file) : 0;
}

/* Whatever else is wrong with a header of the Vision, mending it would not help. */
static int open_header(const struct probe *probe, struct dataset *dataset, struct pool *pool,
                       struct error *err)
{
    struct interfile text = *probe->interfile;

    text.err = err;
    const double bits = interfile_number(&text, "LM event and tag words format (bits)", 32);
    if (bits != 32)
        return interfile_refuse(
            &text,
            "%g-bit PETLINK, the list mode of the Vision and the Quadra, is not "
            "supported, only 32-bit; histogram it with Siemens' e7 tools, and "
            "name the uncompressed sinogram",
            bits);
    return text.failed ? -1 : interfile_scan_open(probe, dataset, pool, err);
}

static bool recognises(const struct probe *probe)
{
    return interfile_scan_kind(probe->interfile) == INTERFILE_LISTMODE;
}

const struct format petlink_format = {
    .name = "PETLINK list mode",
    .content = CONTENT_EVENTS,
    .suffixes = {".l.hdr"},
    .recognises = recognises,
    .open = open_header,
    .shape = interfile_scan_shape,
    .open_events = open_events,
};
