/* What the tags of a list say beyond its length: the time that was lost, and the singles. */
#include "app/formats/listmode_format.h"

enum {
    NEIGHBOURS = 32, /* the tags on each side of a step that show the rate around it */
    /* A stream that has a tag only when it has an event leaves a pause as long as this many events,
     * or usual steps, about once in e^20 times. */
    UNLIKELY = 20,
};

/* A tag's events are those up to the next tag. If they fill the step, only tags are missing. */
static bool is_lost(const struct time_tag *tags, int64_t count, int64_t n, int64_t usual_ms)
{
    const struct time_tag *first = &tags[max_int64(0, n - NEIGHBOURS)];
    const struct time_tag *last = &tags[min_int64(count - 1, n + 1 + NEIGHBOURS)];
    const int64_t step_ms = tags[n + 1].time_ms - tags[n].time_ms;
    const int64_t held = tags[n + 1].events_before - tags[n].events_before;
    const double around_ms = (double)(last->time_ms - first->time_ms - step_ms);

    if (step_ms <= usual_ms || around_ms <= 0)
        return false;

    const double per_ms = (double)(last->events_before - first->events_before - held) / around_ms;
    const double skipped = per_ms * (double)(step_ms - usual_ms);
    const bool is_long = (double)step_ms > UNLIKELY * around_ms / (double)(last - first - 1);
    return (is_long || skipped >= UNLIKELY) &&
           (double)held <= per_ms * (double)usual_ms + skipped / 2;
}

/* With gaps = NULL it only counts them. */
static int64_t list_gaps(const struct time_tag *tags, int64_t count, struct interval *gaps)
{
    int64_t usual_ms = INT64_MAX, found = 0;

    for (int64_t n = 0; n + 1 < count; n++)
        if (tags[n + 1].time_ms > tags[n].time_ms)
            usual_ms = min_int64(usual_ms, tags[n + 1].time_ms - tags[n].time_ms);
    for (int64_t n = 0; n + 1 < count; n++) {
        if (!is_lost(tags, count, n, usual_ms))
            continue;
        if (gaps)
            gaps[found] = (struct interval){tags[n].time_ms + usual_ms, tags[n + 1].time_ms};
        found++;
    }
    return found;
}

int listmode_summarise_tags(const struct listmode_source *source,
                            const struct listmode_block *blocks, int64_t block_count,
                            struct pool *pool, struct listmode_summary *summary, struct error *err)
{
    /* Sound files have a tag for every millisecond, and are not read again for their times. */
    const bool skips = summary->steps.most_ms > 1;
    struct pool scratch = {0};

    if (!source->read_tags)
        return 0;

    struct {
        int64_t times, singles;
    } *before = pool_host(&scratch, block_count + 1, sizeof *before, err);
    if (!before)
        return -1;
    for (int64_t n = 0; n < block_count; n++) {
        before[n + 1].times = before[n].times + (skips ? blocks[n].time_tags : 0);
        before[n + 1].singles = before[n].singles + blocks[n].singles_reports;
    }

    const int64_t tag_count = before[block_count].times;
    summary->singles_count = before[block_count].singles;

    struct time_tag *tags = pool_host(&scratch, tag_count, sizeof *tags, err);
    struct singles_report *singles = pool_host(pool, summary->singles_count, sizeof *singles, err);
    struct interval *gaps = NULL;
    if (tags && singles) {
#pragma omp parallel for schedule(guided) if (block_count > 1)
        for (int64_t n = 0; n < block_count; n++)
            if (skips || blocks[n].singles_reports > 0)
                source->read_tags(source, &blocks[n], skips ? tags + before[n].times : NULL,
                                  singles + before[n].singles);
        gaps = pool_host(pool, list_gaps(tags, tag_count, NULL), sizeof *gaps, err);
    }
    if (gaps)
        summary->gap_count = list_gaps(tags, tag_count, gaps);
    summary->gaps = gaps;
    summary->singles = singles;
    pool_release(&scratch);
    return gaps ? 0 : -1;
}
