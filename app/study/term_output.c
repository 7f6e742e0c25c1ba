#include "app/study/term_output.h"

#include "recon/term_walk.h"

static int put_views(void *writer, struct view_range views, const float *values, struct error *err)
{
    return sinogram_writer_put_views(writer, views, values, err);
}

int term_write(struct outputs *outputs, const char *path, struct term *term,
               const struct acquisition *acquisition, struct error *err)
{
    const struct layout *layout = term->layout;
    const struct sinogram_description description = {&layout->scanner, &layout->shape,
                                                     term->has_tof ? layout->tof : (struct tof){0},
                                                     acquisition};
    struct sinogram_writer *writer = NULL;
    int rc = sinogram_writer_create(outputs, path, &description, &writer, err);

    if (rc == 0)
        rc = term_visit_views(term, put_views, writer, err);
    sinogram_writer_destroy(writer);
    return rc;
}
