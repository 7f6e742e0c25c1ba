#include "app/formats/interfile/sinogram_writer.h"

#include "app/files/path.h"
#include "app/formats/interfile/scan.h"
#include "core/reorder.h"

#include <stddef.h>

/* The file is in STIR's own order: TOF bin, segment, view, axial position, tangential bin. */
struct sinogram_writer {
    struct sinogram_shape shape;
    int slices;
    char path[PATH_MAX];
    struct output_file *data;
    float *view; /* [TOF bin][plane][tangential] */
};

/* `field` is the offset of an int in struct segment. */
static void print_segment_list(FILE *stream, const char *key, const struct sinogram_shape *shape,
                               size_t field)
{
    fprintf(stream, "%s := ", key);
    for (int n = 0; n < shape->segment_count; n++)
        fprintf(stream, "%c%d", n == 0 ? '{' : ',',
                *(const int *)((const char *)&shape->segments[n] + field));
    fputs("}\n", stream);
}

static void print_axes(FILE *stream, const struct sinogram_shape *shape, int tof_bins)
{
    fprintf(stream, "number of dimensions := %d\n", tof_bins > 0 ? 5 : 4);
    if (tof_bins > 0)
        fprintf(stream, "matrix axis label [5] := timing positions\n!matrix size [5] := %d\n",
                tof_bins);
    fprintf(stream, "matrix axis label [4] := segment\n!matrix size [4] := %d\n",
            shape->segment_count);
    fprintf(stream, "matrix axis label [3] := view\n!matrix size [3] := %d\n", shape->views);
    fputs("matrix axis label [2] := axial coordinate\n", stream);
    print_segment_list(stream, "!matrix size [2]", shape, offsetof(struct segment, planes));
    fprintf(stream, "matrix axis label [1] := tangential coordinate\n!matrix size [1] := %d\n",
            shape->tangential_bins);
    print_segment_list(stream, "minimum ring difference per segment", shape,
                       offsetof(struct segment, min_difference));
    print_segment_list(stream, "maximum ring difference per segment", shape,
                       offsetof(struct segment, max_difference));
}

void sinogram_description_print(FILE *stream, const char *data_path,
                                const struct sinogram_description *description)
{
    const struct scanner *scanner = description->scanner;
    struct acquisition acquisition = {0};

    if (description->acquisition)
        acquisition = *description->acquisition;
    for (int edge = 0; edge < 2 && scanner->energy_window_kev[1] > 0; edge++)
        acquisition.energy_window_kev[edge] = scanner->energy_window_kev[edge];
    interfile_print_preamble(stream, data_path, acquisition.position);
    fprintf(stream, "!PET data type := Emission\napplied corrections := {%s}\n",
            description->shape->arc_bin_mm > 0 ? "arc correction" : "None");
    interfile_print_scanner(stream, scanner, description->shape, &description->tof);
    interfile_print_acquisition(stream, &acquisition);
}

static int64_t view_values(const struct sinogram_writer *writer)
{
    return (int64_t)writer->slices * writer->shape.planes * writer->shape.tangential_bins;
}

struct sinogram_writer *sinogram_writer_create(struct outputs *outputs, const char *path,
                                               const struct sinogram_description *description,
                                               struct pool *pool, struct error *err)
{
    struct sinogram_writer *writer = pool_host(pool, 1, sizeof *writer, err);

    if (!writer || path_with_suffix(path, ".s", writer->path, err))
        return NULL;
    writer->shape = *description->shape;
    writer->slices = tof_slices(&description->tof);
    writer->view = pool_host(pool, view_values(writer), sizeof *writer->view, err);
    /* The header gets its name first. It alone shows who wrote the data, so a job that is killed
     * between the two must not leave the data without it. */
    FILE *stream = writer->view ? outputs_stream(outputs, path, err) : NULL;
    writer->data = stream ? outputs_open(outputs, writer->path, err) : NULL;
    if (!writer->data)
        return NULL;
    sinogram_description_print(stream, writer->path, description);
    fputs("!number format := float\n!number of bytes per pixel := 4\n", stream);
    print_axes(stream, description->shape, description->tof.bins);
    fputs("!END OF INTERFILE :=\n", stream);
    return writer;
}

static int put_view(struct sinogram_writer *writer, int view, const float *values,
                    struct error *err)
{
    const struct sinogram_shape *shape = &writer->shape;
    const int64_t bins = shape->tangential_bins, row_bytes = bins * (int64_t)sizeof *values;
    const int size[3] = {writer->slices, shape->planes, shape->tangential_bins};
    const int64_t stride[3] = {shape->planes, 1, (int64_t)writer->slices * shape->planes};

    if (numbers_check_finite(writer->path, values, view_values(writer), err))
        return -1;
    reorder_floats(values, stride, size, writer->view);
    for (int64_t slice = 0; slice < writer->slices; slice++)
        for (int n = 0; n < shape->segment_count; n++) {
            const int64_t planes = shape->segments[n].planes;
            const int64_t first = slice * shape->planes + shape->segments[n].first_plane;

            if (output_write_at(writer->data, (first * shape->views + view * planes) * row_bytes,
                                writer->view + first * bins, (size_t)(planes * row_bytes), err))
                return -1;
        }
    return 0;
}

int sinogram_writer_put_views(struct sinogram_writer *writer, struct view_range views,
                              const float *host, struct error *err)
{
    for (int n = 0; n < views.count; n++)
        if (put_view(writer, views.first + n * views.stride, host + n * view_values(writer), err))
            return -1;
    return 0;
}
