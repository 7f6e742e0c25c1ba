#include "app/job/next_frame.h"

#include "app/plan/counts_input.h"

#include <omp.h>

static void *make_histogram(void *context)
{
    struct next_frame *next = context;
    struct counts_input input = {0};
    struct error unused = {0};

    /* One core feeds the GPU, and one writes the frame before. */
    omp_set_num_threads(max_int(1, omp_get_max_threads() - 2));
    if (!counts_input_open(next->plan, next->part, ROLE_PROMPTS, next->layout, &input, NULL,
                           &unused))
        events_histogram(next->layout, &input.events, next->part->scan->tof_mashing,
                         &next->histogram, &unused);
    counts_input_close(&input);
    return NULL;
}

void next_frame_start(struct next_frame *next, const struct plan *plan, const struct part *part,
                      const struct layout *layout)
{
    const struct part *after = part + 1;

    if (next->histogram || part->index + 1 == plan->part_count || after->scan != part->scan ||
        after->factor_key != part->factor_key || !part->scan->events || part->scan->listmode)
        return;
    *next = (struct next_frame){
        .data_key = after->data_key, .plan = plan, .part = after, .layout = layout};
    next->is_running = pthread_create(&next->thread, NULL, make_histogram, next) == 0;
}

void next_frame_await(struct next_frame *next)
{
    if (next->is_running)
        pthread_join(next->thread, NULL);
    next->is_running = false;
}

struct histogram *next_frame_take(struct next_frame *next, const struct part *part)
{
    struct histogram *histogram = next->data_key == part->data_key ? next->histogram : NULL;

    if (histogram)
        next->histogram = NULL;
    next_frame_release(next);
    return histogram;
}

void next_frame_release(struct next_frame *next)
{
    histogram_destroy(next->histogram);
    next->histogram = NULL;
}
