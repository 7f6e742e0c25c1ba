#include "app/job/term_output.h"

#include "recon/model/term.h"

#include <float.h>

struct saving {
    struct sinogram_writer *writer;
    int64_t view_values;
};

static int put_views(void *context, struct view_range views, const float *values, struct error *err)
{
    return sinogram_writer_put_views(((struct saving *)context)->writer, views, values, err);
}

static int put_inverses(void *context, struct view_range views, const float *values,
                        struct error *err)
{
    const int64_t count = views.count * ((struct saving *)context)->view_values;
    struct pool pool = {0};
    float *inverses = pool_host(&pool, count, sizeof *inverses, err);

    for (int64_t i = 0; inverses && i < count; i++)
        inverses[i] = 1 / fmaxf(values[i], FLT_MIN);

    const int rc = inverses ? put_views(context, views, inverses, err) : -1;
    pool_release(&pool);
    return rc;
}

static int save(struct outputs *outputs, const char *path, struct term *term,
                const struct acquisition *acquisition, views_visitor *put, struct error *err)
{
    const struct layout *layout = term->layout;
    const struct sinogram_description description = {&layout->scanner, &layout->shape,
                                                     term->has_tof ? layout->tof : (struct tof){0},
                                                     acquisition};
    struct pool pool = {0};
    struct saving saving = {sinogram_writer_create(outputs, path, &description, &pool, err),
                            term_query_count(term, &(struct term_query){.views = {0, 1, 1}})};
    const int rc = saving.writer ? term_visit_views(term, put, &saving, err) : -1;

    pool_release(&pool);
    return rc;
}

int term_write(struct outputs *outputs, const char *path, struct term *term,
               const struct acquisition *acquisition, struct error *err)
{
    return save(outputs, path, term, acquisition, put_views, err);
}

int term_write_inverse(struct outputs *outputs, const char *path, struct term *term,
                       const struct acquisition *acquisition, struct error *err)
{
    return save(outputs, path, term, acquisition, put_inverses, err);
}
