/* Cuts views into chunks that keep a device busy without needing much memory. */
#pragma once

#include "recon/model/layout.h"

enum {
    VIEW_CHUNK_VALUES = 1 << 23
};

/* The most views in a chunk that has `slices` values for each line. */
static inline int view_chunk_size(const struct layout *layout, int slices)
{
    const int64_t view_values = layout_lines(layout, (struct view_range){0, 1, 1}) * slices;

    return (int)min_int64(layout->shape.views, divide_up(VIEW_CHUNK_VALUES, view_values));
}

/* For a forecast, which has no layout. */
static inline int64_t view_chunk_most_values(int64_t view_values, int views)
{
    return min_int64(view_values * views, VIEW_CHUNK_VALUES + view_values);
}

static inline int64_t view_chunk_lines(const struct layout *layout, int slices)
{
    return layout_lines(layout, (struct view_range){0, 1, view_chunk_size(layout, slices)});
}

/* The chunk that follows the first `done` of the views. */
static inline struct view_range view_chunk(const struct layout *layout, int slices,
                                           struct view_range views, int done)
{
    return (struct view_range){views.first + done * views.stride, views.stride,
                               min_int(view_chunk_size(layout, slices), views.count - done)};
}
