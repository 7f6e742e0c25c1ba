/* Describes a dataset by its content, whatever its format. */
#include "app/formats/describe_table.h"
#include "app/formats/listmode.h"
#include "app/formats/sinogram_file.h"
#include "app/formats/volume.h"
#include "recon/corrections/component_efficiency.h"

#include <stdarg.h>
#include <stdio.h>

void fact_put(const struct fact_sink *sink, const char *key, const char *format, ...)
{
    char value[PATH_MAX + 256];
    va_list args;

    va_start(args, format);
    vsnprintf(value, sizeof value, format, args);
    va_end(args);
    sink->put(sink->context, key, value);
}

void fact_numbers(const struct fact_sink *sink, const char *name, const double *values, int count)
{
    if (sink->put_numbers)
        sink->put_numbers(sink->context, name, values, count);
}

void fact_number(const struct fact_sink *sink, const char *name, double value)
{
    fact_numbers(sink, name, &value, 1);
}

struct value_tally {
    double low, high, sum;
    int64_t count;
};

static void tally_add(struct value_tally *tally, const float *values, int64_t count)
{
    if (tally->count == 0 && count > 0)
        tally->low = tally->high = values[0];
    for (int64_t i = 0; i < count; i++) {
        tally->low = values[i] < tally->low ? values[i] : tally->low;
        tally->high = values[i] > tally->high ? values[i] : tally->high;
        tally->sum += values[i];
    }
    tally->count += count;
}

static void put_tally(const struct fact_sink *sink, const char *label,
                      const struct value_tally *tally)
{
    char name[64];

    fact_put(sink, label, "%g to %g, mean %g, sum %.10g", tally->low, tally->high,
             tally->sum / (double)max_int64(tally->count, 1), tally->sum);
    snprintf(name, sizeof name, "%s_range", label);
    fact_numbers(sink, name, (double[]){tally->low, tally->high}, 2);
    snprintf(name, sizeof name, "%s_sum", label);
    fact_number(sink, name, tally->sum);
}

static void put_values(const struct fact_sink *sink, const char *label, const float *values,
                       int64_t count)
{
    struct value_tally tally = {0};

    tally_add(&tally, values, count);
    put_tally(sink, label, &tally);
}

static void put_place(const struct fact_sink *sink, const struct volume *volume)
{
    double edge_mm[3], middle_mm[3];

    for (int axis = 0; axis < 3; axis++) {
        edge_mm[axis] = volume_voxel_mm(volume, axis);
        middle_mm[axis] = volume->affine[axis][3];
        for (int index = 0; index < 3; index++)
            middle_mm[axis] += volume->affine[axis][index] * (volume->size[index] - 1) / 2;
    }
    fact_put(sink, "size", "%d x %d x %d voxels of %g x %g x %g mm", volume->size[0],
             volume->size[1], volume->size[2], edge_mm[0], edge_mm[1], edge_mm[2]);
    for (int row = 0; row < 3; row++)
        fact_put(sink, row == 0 ? "affine" : "", "%10.4f %10.4f %10.4f %10.4f",
                 volume->affine[row][0], volume->affine[row][1], volume->affine[row][2],
                 volume->affine[row][3]);
    fact_put(sink, "middle", "(%.2f, %.2f, %.2f) mm in %s", middle_mm[0], middle_mm[1],
             middle_mm[2], volume->in_scanner_frame ? "the scanner" : "the patient's R, A, S");
    fact_numbers(sink, "voxel_mm", edge_mm, 3);
    fact_numbers(sink, "affine", (const double *)volume->affine, 12);
    fact_numbers(sink, "middle_mm", middle_mm, 3);
}

static int describe_volume(const struct fact_sink *sink, const char *path, struct error *err)
{
    struct volume volume;

    if (volume_read_stack(path, &volume, err))
        return -1;
    if (volume_probe(path, &(struct volume){0}, &(struct error){0}) == 0)
        put_place(sink, &volume);
    else
        fact_put(sink, "size", "%d x %d x %d values with no affine, usable only as CT projections",
                 volume.size[0], volume.size[1], volume.size[2]);
    fact_numbers(sink, "size", (double[]){volume.size[0], volume.size[1], volume.size[2]}, 3);
    fact_number(sink, "frames", volume.frames);
    if (volume.frames > 1)
        fact_put(sink, "frames", "%d", volume.frames);
    if (volume.position != POSITION_UNKNOWN)
        fact_put(sink, "position", "%s", patient_position_name(volume.position));
    put_values(sink, "values", volume.values, volume_voxels(&volume) * volume.frames);
    volume_release(&volume);
    return 0;
}

static int describe_normalisation(const struct fact_sink *sink, const struct dataset *dataset,
                                  struct pool *pool, struct error *err)
{
    struct efficiency_components c;

    if (dataset->format->read_normalisation(dataset, pool, &c, err))
        return -1;
    put_values(sink, "geometry", c.geometry, (int64_t)(2 * c.rings - 1) * c.tangential_bins);
    put_values(sink, "interference", c.interference, (int64_t)c.tangential_bins * c.block_crystals);
    put_values(sink, "crystals", c.crystal, (int64_t)c.rings * c.crystals_per_ring);
    put_values(sink, "axial", c.axial, c.axial_planes);
    return 0;
}

static int describe_events(const struct fact_sink *sink, const struct dataset *dataset,
                           struct error *err)
{
    struct listmode_file *file = NULL;

    if (listmode_open(dataset, NULL, 0, &file, err))
        return -1;

    const struct listmode_summary *summary = listmode_summary(file);
    fact_put(sink, "events", "%lld prompts, %lld delayeds",
             (long long)summary->events[EVENT_PROMPT], (long long)summary->events[EVENT_DELAYED]);
    fact_number(sink, "prompts", (double)summary->events[EVENT_PROMPT]);
    fact_number(sink, "delayeds", (double)summary->events[EVENT_DELAYED]);
    if (summary->has_weights)
        fact_put(sink, "", "with weights, as the counts are not whole or are very many");
    if (summary->live)
        fact_put(sink, "dead time", "measured in %lld intervals",
                 (long long)summary->live->interval_count);
    if (summary->has_tof)
        fact_put(sink, "TOF bins", "-%d to %d", summary->max_tof_bin, summary->max_tof_bin);
    if (summary->has_times) {
        fact_put(sink, "recorded", "%.3f s, from %.3f s", listmode_span_s(summary),
                 (double)summary->start_ms / 1e3);
        fact_number(sink, "recorded_s", listmode_span_s(summary));
    }
    listmode_close(file);
    return 0;
}

static int describe_vector(const struct fact_sink *sink, const struct dataset *dataset,
                           struct pool *pool, struct error *err)
{
    float *values = NULL;
    int64_t count = 0;

    if (dataset->format->read_vector(dataset, pool, &values, &count, err))
        return -1;
    fact_put(sink, "size", "%lld numbers", (long long)count);
    fact_number(sink, "size", (double)count);
    put_values(sink, "values", values, count);
    return 0;
}

static void put_acquisition(const struct fact_sink *sink, const struct acquisition *acquisition)
{
    if (*acquisition->isotope)
        fact_put(sink, "isotope", "%s", acquisition->isotope);
    if (*acquisition->tracer)
        fact_put(sink, "tracer", "%s", acquisition->tracer);
    if (acquisition->injected_bq > 0)
        fact_put(sink, "injected", "%g MBq", acquisition->injected_bq / 1e6);
    if (acquisition->position != POSITION_UNKNOWN)
        fact_put(sink, "position", "%s", patient_position_name(acquisition->position));
    if (acquisition->duration_s > 0)
        fact_put(sink, "duration", "%g s, says the header", acquisition->duration_s);
}

static int describe_counts(const struct fact_sink *sink, const struct dataset *dataset,
                           const struct scanner *scanner, struct pool *pool, struct error *err)
{
    struct sinogram_file *file = NULL;
    struct value_tally tally = {0};

    if (dataset->format->open_sinogram(dataset, scanner, SINOGRAM_PROMPTS, &file, err))
        return -1;

    const struct sinogram_shape *shape = file->shape;
    const int64_t view_bins = sinogram_shape_lines(shape) / shape->views * file->slices;
    float *view = pool_host(pool, view_bins, sizeof *view, err);
    int status = view ? 0 : -1;
    for (int n = 0; n < shape->views && !status; n++) {
        status = file->read_views(file, (struct view_range){n, 1, 1}, view, NULL, err);
        tally_add(&tally, view, view_bins);
    }
    if (!status)
        put_tally(sink, "values", &tally);
    file->close(file);
    return status;
}

static int describe_bins(const struct fact_sink *sink, const struct dataset *dataset,
                         const struct scanner *scanner, struct error *err)
{
    const struct scan_header *header = &dataset->header;
    struct sinogram_shape shape;
    char text[256];

    if (dataset->format->shape(dataset, scanner, &shape, err))
        return -1;
    sinogram_shape_describe(&shape, text, sizeof text);
    fact_put(sink, "geometry", "%d rings of %d crystals, radius %g + %g mm, ring pitch %g mm",
             scanner->rings, scanner->crystals_per_ring, scanner->radius_mm, scanner->depth_mm,
             scanner->ring_pitch_mm);
    fact_put(sink, "sinogram", "%s", text);
    fact_number(sink, "rings", scanner->rings);
    fact_number(sink, "crystals_per_ring", scanner->crystals_per_ring);
    fact_number(sink, "views", shape.views);
    fact_number(sink, "tangential_bins", shape.tangential_bins);
    fact_number(sink, "planes", shape.planes);
    fact_number(sink, "tof_bins", header->tof.bins);
    if (header->tof.bin_mm > 0 && header->tof.bins > 0)
        fact_put(sink, "TOF", "%d bins of %.5g ps, resolution %.5g ps", header->tof.bins,
                 header->tof.bin_mm / TOF_MM_PER_PS,
                 header->tof.sigma_mm * FWHM_PER_SIGMA / TOF_MM_PER_PS);
    else if (header->tof.bins > 0)
        fact_put(sink, "TOF", "%d bins", header->tof.bins);
    fact_put(sink, "bins", "%lld%s",
             (long long)sinogram_shape_lines(&shape) * tof_slices(&header->tof),
             header->has_randoms ? ", followed by randoms" : "");
    return 0;
}

static int describe_scan(const struct fact_sink *sink, const struct dataset *dataset,
                         const struct scanner *scanner, struct pool *pool, struct error *err)
{
    const struct scan_header *header = &dataset->header;
    bool has_data = true;

    if (header->has_binning || *header->system)
        fact_put(sink, "scanner", "%s%s%s", *header->system ? header->system : "not named",
                 *header->preset ? ", the preset " : "", header->preset);
    if (header->has_scanner)
        scanner = &header->scanner;
    if (header->pairs)
        describe_table(sink, dataset);
    else if (scanner && header->has_binning && describe_bins(sink, dataset, scanner, err))
        return -1;
    put_acquisition(sink, &header->acquisition);
    for (const struct dataset_file *file = dataset->files; file; file = file->next) {
        if (file->path == dataset->path)
            continue;
        fact_put(sink, "data file", "%s%s", file->path,
                 file_exists(file->path) ? "" : " (missing)");
        has_data = has_data && file_exists(file->path);
    }
    if (!has_data)
        return 0;
    if (header->has_events)
        return describe_events(sink, dataset, err);
    return scanner ? describe_counts(sink, dataset, scanner, pool, err) : 0;
}

int dataset_describe(const struct dataset *dataset, const struct scanner *scanner,
                     const struct fact_sink *sink, struct error *err)
{
    struct pool pool = {0};
    int status;

    fact_put(sink, "format", "%s", dataset->format->name);
    if (dataset->format->describe && dataset->format->describe(dataset, sink, err))
        return -1;
    if (dataset->content == CONTENT_VOLUME)
        status = describe_volume(sink, dataset->path, err);
    else if (dataset->content == CONTENT_NORMALISATION)
        status = describe_normalisation(sink, dataset, &pool, err);
    else if (dataset->content & (CONTENT_PAIRS | CONTENT_SCANNER))
        status = describe_table_part(sink, dataset, &pool, err);
    else if (dataset->content == CONTENT_VECTOR)
        status = describe_vector(sink, dataset, &pool, err);
    else
        status = describe_scan(sink, dataset, scanner, &pool, err);
    pool_release(&pool);
    return status;
}
