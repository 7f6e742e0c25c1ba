/* `petrecon info`: what a data file holds, or what this build and machine offer. */
#include "app/commands/commands.h"
#include "app/config/scanner_model.h"
#include "app/files/file.h"
#include "app/files/path.h"
#include "app/formats/interfile/sinogram_file.h"
#include "app/formats/listmode.h"
#include "app/formats/numpy/npy.h"
#include "app/formats/siemens/mmr_normalisation.h"
#include "app/formats/volume.h"

#include <stdarg.h>
#include <stdio.h>

static void PRINTF_LIKE(2) print_fact(const char *label, const char *format, ...)
{
    va_list args;

    printf("%-14s", label);
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
    putchar('\n');
}

static int describe_build(struct error *err)
{
    struct backend_info info;
    struct error why_none;
    const int devices = backend_cuda_device_count(&why_none);

    print_fact("petrecon", "%s, built %s CUDA", PETRECON_VERSION,
               PETRECON_WITH_CUDA ? "with" : "without");
    if (backend_describe(BACKEND_CPU, 0, &info, err))
        return -1;
    print_fact("cpu", "%s, %.1f GB", info.name, (double)info.memory_bytes / 1e9);
    if (devices == 0)
        print_fact("cuda", "no device: %s", why_none.message);
    for (int n = 0; n < devices; n++) {
        char label[32];

        if (backend_describe(BACKEND_CUDA, n, &info, err))
            return -1;
        snprintf(label, sizeof label, "cuda:%d", n);
        print_fact(label, "%s, %d multiprocessors, %.1f GB", info.name, info.processors,
                   (double)info.memory_bytes / 1e9);
    }
    for (int n = 0; scanner_preset_name(n); n++)
        print_fact(n == 0 ? "scanners" : "", "%s", scanner_preset_name(n));
    return 0;
}

struct tally {
    double low, high, sum;
    int64_t count;
};

static void tally_add(struct tally *tally, const float *values, int64_t count)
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

static void print_tally(const char *label, const struct tally *tally)
{
    print_fact(label, "%g to %g, mean %g, sum %.10g", tally->low, tally->high,
               tally->sum / (double)max_int64(tally->count, 1), tally->sum);
}

static void print_values(const char *label, const float *values, int64_t count)
{
    struct tally tally = {0};

    tally_add(&tally, values, count);
    print_tally(label, &tally);
}

static void print_place(const struct volume *volume)
{
    double edge_mm[3], middle_mm[3];

    for (int axis = 0; axis < 3; axis++) {
        edge_mm[axis] =
            hypot(hypot(volume->affine[0][axis], volume->affine[1][axis]), volume->affine[2][axis]);
        middle_mm[axis] = volume->affine[axis][3];
        for (int index = 0; index < 3; index++)
            middle_mm[axis] += volume->affine[axis][index] * (volume->size[index] - 1) / 2;
    }
    print_fact("size", "%d x %d x %d voxels of %g x %g x %g mm", volume->size[0], volume->size[1],
               volume->size[2], edge_mm[0], edge_mm[1], edge_mm[2]);
    for (int row = 0; row < 3; row++)
        print_fact(row == 0 ? "affine" : "", "%10.4f %10.4f %10.4f %10.4f", volume->affine[row][0],
                   volume->affine[row][1], volume->affine[row][2], volume->affine[row][3]);
    print_fact("middle", "(%.2f, %.2f, %.2f) mm in %s", middle_mm[0], middle_mm[1], middle_mm[2],
               volume->in_scanner_frame ? "the scanner" : "the patient's R, A, S");
}

static int describe_volume(const char *path, struct error *err)
{
    struct volume volume;

    if (volume_read_stack(path, &volume, err))
        return -1;
    print_fact("format", volume.in_scanner_frame ? "Interfile image" : "NIfTI volume");
    if (volume_probe(path, &(struct volume){0}, NULL, &(struct error){0}) == 0)
        print_place(&volume);
    else
        print_fact("size", "%d x %d x %d values with no affine, usable only as CT projections",
                   volume.size[0], volume.size[1], volume.size[2]);
    if (volume.frames > 1)
        print_fact("frames", "%d", volume.frames);
    if (volume.position != POSITION_UNKNOWN)
        print_fact("position", "%s", patient_position_name(volume.position));
    print_values("values", volume.values, volume_voxels(&volume) * volume.frames);
    volume_release(&volume);
    return 0;
}

static int describe_normalisation(const char *path, struct pool *pool, struct error *err)
{
    struct mmr_normalisation *norm = pool_host(pool, 1, sizeof *norm, err);

    if (!norm || mmr_normalisation_read(path, norm, err))
        return -1;
    print_fact("format", "Siemens mMR component normalisation");
    print_values("geometry", (float *)norm->geometry, sizeof norm->geometry / sizeof(float));
    print_values("interference", (float *)norm->interference,
                 sizeof norm->interference / sizeof(float));
    print_values("crystals", (float *)norm->crystals, sizeof norm->crystals / sizeof(float));
    print_values("axial", norm->axial, COUNT_OF(norm->axial));
    return 0;
}

static int describe_events(const char *path, struct error *err)
{
    struct listmode_file *file = NULL;

    if (listmode_open(path, NULL, 0, &file, err))
        return -1;

    const struct listmode_summary *summary = listmode_summary(file);
    if (path_ends_with(path, ".npy"))
        print_fact("format", "table of events");
    print_fact("events", "%lld prompts, %lld delayeds", (long long)summary->events[EVENT_PROMPT],
               (long long)summary->events[EVENT_DELAYED]);
    if (summary->has_tof)
        print_fact("TOF bins", "-%d to %d", summary->max_tof_bin, summary->max_tof_bin);
    if (summary->has_times)
        print_fact("recorded", "%.3f s, from %.3f s", listmode_span_s(summary),
                   (double)summary->start_ms / 1e3);
    listmode_close(file);
    return 0;
}

static int describe_npy(const char *path, struct pool *pool, struct error *err)
{
    float *values = NULL;
    int64_t count = 0;

    if (npy_read_vector(path, pool, NULL, &count, err))
        return describe_events(path, err);
    if (npy_read_vector(path, pool, &values, &count, err))
        return -1;
    print_fact("format", "vector of %lld numbers", (long long)count);
    print_values("values", values, count);
    return 0;
}

static void print_scanner(const struct scanner *scanner)
{
    print_fact("geometry", "%d rings of %d crystals, radius %g + %g mm, ring pitch %g mm",
               scanner->rings, scanner->crystals_per_ring, scanner->radius_mm, scanner->depth_mm,
               scanner->ring_pitch_mm);
}

static void print_acquisition(const struct acquisition *acquisition)
{
    if (*acquisition->isotope)
        print_fact("isotope", "%s", acquisition->isotope);
    if (*acquisition->tracer)
        print_fact("tracer", "%s", acquisition->tracer);
    if (acquisition->injected_bq > 0)
        print_fact("injected", "%g MBq", acquisition->injected_bq / 1e6);
    if (acquisition->position != POSITION_UNKNOWN)
        print_fact("position", "%s", patient_position_name(acquisition->position));
    if (acquisition->duration_s > 0)
        print_fact("duration", "%g s, says the header", acquisition->duration_s);
}

static int describe_counts(const char *path, const struct scanner *scanner, struct pool *pool,
                           struct error *err)
{
    struct sinogram_file *file = NULL;
    struct tally tally = {0};

    if (sinogram_file_open(path, scanner, SINOGRAM_PROMPTS, &file, err))
        return -1;

    const struct sinogram_shape *shape = sinogram_file_shape(file);
    const int64_t view_bins =
        sinogram_shape_lines(shape) / shape->views * sinogram_file_slices(file);
    float *view = pool_host(pool, view_bins, sizeof *view, err);
    int status = view ? 0 : -1;
    for (int n = 0; n < shape->views && !status; n++) {
        status = sinogram_file_read_views(file, (struct view_range){n, 1, 1}, view, NULL, err);
        tally_add(&tally, view, view_bins);
    }
    if (!status)
        print_tally("values", &tally);
    sinogram_file_close(file);
    return status;
}

static int describe_bins(const char *path, const struct scan_header *header,
                         const struct scanner *scanner, struct error *err)
{
    struct sinogram_shape shape;
    char text[256];

    if (sinogram_header_shape(path, scanner, &shape, err))
        return -1;
    sinogram_shape_describe(&shape, text, sizeof text);
    print_scanner(scanner);
    print_fact("sinogram", "%s", text);
    if (header->tof.bin_mm > 0 && header->tof.bins > 0)
        print_fact("TOF", "%d bins of %.5g ps, resolution %.5g ps", header->tof.bins,
                   header->tof.bin_mm / TOF_MM_PER_PS,
                   header->tof.sigma_mm * FWHM_PER_SIGMA / TOF_MM_PER_PS);
    else if (header->tof.bins > 0)
        print_fact("TOF", "%d bins", header->tof.bins);
    print_fact("bins", "%lld%s", (long long)sinogram_shape_lines(&shape) * tof_slices(&header->tof),
               header->has_randoms ? ", followed by randoms" : "");
    return 0;
}

static int describe_scan(const char *path, struct pool *pool, struct error *err)
{
    static const char *const formats[] = {[SCAN_STIR_SINOGRAM] = "Interfile sinogram",
                                          [SCAN_SIEMENS_SINOGRAM] = "Siemens sinogram",
                                          [SCAN_PETLINK] = "PETLINK list mode",
                                          [SCAN_NPY_EVENTS] = "table of events"};
    struct scan_header header;
    struct scanner_model preset = {0};

    if (scan_header_read(path, &header, err) ||
        (*header.preset && scanner_preset_load(header.preset, pool, &preset, err)))
        return -1;
    print_fact("format", "%s", formats[header.format]);
    print_fact("scanner", "%s%s%s", *header.system ? header.system : "not named",
               *header.preset ? ", the preset " : "", header.preset);

    const struct scanner *scanner = header.has_scanner ? &header.scanner : &preset.geometry;
    if (scanner->rings > 0 && describe_bins(path, &header, scanner, err))
        return -1;
    print_acquisition(&header.acquisition);
    print_fact("data file", "%s%s", header.data_path,
               file_exists(header.data_path) ? "" : " (missing)");
    if (!file_exists(header.data_path))
        return 0;
    if (scan_is_listmode(&header))
        return describe_events(path, err);
    return scanner->rings > 0 ? describe_counts(path, scanner, pool, err) : 0;
}

static int describe_file(const char *path, struct pool *pool, struct error *err)
{
    if (path_ends_with(path, ".nii") || path_ends_with(path, ".nii.gz") ||
        path_ends_with(path, ".hv"))
        return describe_volume(path, err);
    if (path_ends_with(path, ".npy"))
        return describe_npy(path, pool, err);
    if (mmr_normalisation_named(path))
        return describe_normalisation(path, pool, err);
    if (path_ends_with(path, ".cfg"))
        return error_input(err, "%s is a config; petrecon run %s --dry-run describes it", path,
                           path);
    return describe_scan(path, pool, err);
}

int command_info(const struct arguments *arguments, struct error *err)
{
    struct pool pool = {0};
    const int status =
        arguments->operand ? describe_file(arguments->operand, &pool, err) : describe_build(err);

    pool_release(&pool);
    return status;
}
