#include "app/formats/dicom/series.h"

#include "app/files/path.h"
#include "app/formats/dicom/folder.h"
#include "app/formats/dicom/stack.h"
#include "app/formats/format.h"

#include <string.h>
#include <sys/stat.h>

enum {
    MAX_SLICES = 1 << 20,
    MAX_LISTED_SERIES = 6,
};

struct member {
    struct dicom_image image;
    struct pool pool; /* its own, since threads read the files */
    double stored_sum;
    bool is_used;
};

struct series {
    const char *path;
    struct member *members;
    int member_count;
    struct dicom_slice **slices; /* of the members that are used */
    int slice_count;
    float *values; /* where decode_member puts them */
    struct pool pool;
};

static void series_release(struct series *series)
{
    for (int n = 0; n < series->member_count; n++)
        pool_release(&series->members[n].pool);
    pool_release(&series->pool);
}

static bool is_folder(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int list_files(const char *path, struct text_list *paths, struct pool *pool,
                      struct error *err)
{
    const char *subfolder = NULL;

    if (!is_folder(path))
        return text_list_add(paths, path, pool, err);
    if (dicom_list_folder(path, paths, &subfolder, pool, err))
        return -1;
    if (paths->count > 0)
        return 0;
    return error_input(err, "%s is a folder without DICOM files%s%s", path,
                       subfolder ? "; name the folder of one series, such as " : "",
                       subfolder ? subfolder : "");
}

static int read_member(const struct series *series, struct member *member, struct error *err)
{
    (void)series;
    return dicom_image_read(member->image.path, &member->image, &member->pool, err);
}

static int decode_member(const struct series *series, struct member *member, struct error *err)
{
    return member->is_used && !member->image.unusable
               ? dicom_image_decode(&member->image, series->values, &member->stored_sum, err)
               : 0;
}

/* With all threads. The error is that of the first file that fails. */
static int for_each_member(const struct series *series,
                           int (*work)(const struct series *, struct member *, struct error *),
                           struct error *err)
{
    int failed = series->member_count;

#pragma omp parallel for schedule(dynamic) if (series->member_count > 8)
    for (int n = 0; n < series->member_count; n++) {
        struct error own;

        if (work(series, &series->members[n], &own) == 0)
            continue;
#pragma omp critical(dicom_series)
        if (n < failed) {
            failed = n;
            *err = own;
        }
    }
    return failed < series->member_count ? -1 : 0;
}

/* The overview that a CT is planned on may share its series. Returns the number of slices. */
static int64_t choose_members(struct series *series)
{
    bool only_localisers = true;
    int64_t slices = 0;

    for (int n = 0; n < series->member_count; n++)
        only_localisers &=
            !series->members[n].image.slices || series->members[n].image.is_localiser;
    for (int n = 0; n < series->member_count; n++) {
        struct member *member = &series->members[n];

        member->is_used = member->image.slices && member->image.is_localiser == only_localisers;
        slices += member->is_used ? member->image.pixels.frames : 0;
    }
    return slices;
}

/* Descriptions and UIDs may identify the patient, so a series goes by its number and a file. */
static int check_one_series(const struct series *series, struct error *err)
{
    const struct dicom_image *firsts[MAX_LISTED_SERIES + 1];
    int counts[MAX_LISTED_SERIES + 1] = {0}, found = 0;
    char list[600] = "";

    for (int n = 0; n < series->slice_count; n++) {
        const struct dicom_image *image = series->slices[n]->image;
        int k = 0;

        while (k < found && strcmp(firsts[k]->series, image->series) != 0)
            k++;
        if (k == found && found <= MAX_LISTED_SERIES)
            firsts[found++] = image;
        counts[min_int(k, MAX_LISTED_SERIES)]++;
    }
    if (found == 1)
        return 0;
    for (int k = 0; k < min_int(found, MAX_LISTED_SERIES); k++)
        text_append(list, sizeof list, "%snumber %d (%s, %d slice%s, such as %.40s)",
                    k > 0 ? ", " : "", firsts[k]->series_number, firsts[k]->facts.modality,
                    counts[k], counts[k] == 1 ? "" : "s", path_name(firsts[k]->path));
    return error_input(err, "%s holds several series: %s%s; give each a folder of its own",
                       series->path, list, found > MAX_LISTED_SERIES ? " and more" : "");
}

static int gather_slices(struct series *series, struct error *err)
{
    const int64_t count = choose_members(series);

    if (count == 0)
        return error_input(err,
                           "%s holds DICOM but no image; of raw data, name the file itself (.dcm, "
                           ".IMA or .ptd)",
                           series->path);
    if (count > MAX_SLICES)
        return error_input(err, "%s has %lld slices; the limit is %d", series->path,
                           (long long)count, MAX_SLICES);
    series->slices = pool_host(&series->pool, count, sizeof(struct dicom_slice *), err);
    if (!series->slices)
        return -1;
    for (int n = 0; n < series->member_count; n++) {
        const struct member *member = &series->members[n];

        for (int frame = 0; member->is_used && frame < member->image.pixels.frames; frame++)
            series->slices[series->slice_count++] = &member->image.slices[frame];
    }
    return check_one_series(series, err);
}

/* Reads all headers. Release the series in any case. */
static int series_read(const char *path, struct series *series, struct error *err)
{
    struct text_list paths = {0};

    *series = (struct series){.path = path};
    if (list_files(path, &paths, &series->pool, err))
        return -1;
    series->members = pool_host(&series->pool, paths.count, sizeof *series->members, err);
    if (!series->members)
        return -1;
    series->member_count = paths.count;
    for (int n = 0; n < paths.count; n++)
        series->members[n].image.path = paths.items[n];
    return for_each_member(series, read_member, err) ? -1 : gather_slices(series, err);
}

static int series_stack(const char *path, struct series *series, struct volume *volume,
                        struct error *err)
{
    if (series_read(path, series, err))
        return -1;
    return dicom_stack(path, series->slices, series->slice_count, volume, err);
}

bool dicom_is_series(const char *path)
{
    struct mapped_file file = {0};
    const bool is_series = is_folder(path) || (file_map(path, &file, &(struct error){0}) == 0 &&
                                               dicom_has_magic(file.bytes, file.size));

    file_unmap(&file);
    return is_series;
}

int dicom_series_probe(const char *path, struct series_header *header, struct error *err)
{
    struct series series;

    *header = (struct series_header){0};
    const int status = series_stack(path, &series, &header->volume, err);
    if (status == 0) {
        header->facts = series.slices[0]->image->facts;
        header->pet_index[0] = series.slices[0]->image->pet_index;
        header->pet_index[1] =
            series.slices[series.slice_count - header->volume.frames]->image->pet_index;
    }
    series_release(&series);
    return status;
}

int dicom_series_open_one(const char *path, struct dicom_file *file, struct error *err)
{
    struct series series;

    if (!is_folder(path))
        return dicom_open(path, file, err);
    *file = (struct dicom_file){0};
    const int status =
        series_read(path, &series, err) ? -1 : dicom_open(series.slices[0]->image->path, file, err);
    series_release(&series);
    return status;
}

static int read_volume(const struct dataset *dataset, bool with_values, struct volume *volume,
                       struct error *err)
{
    struct series series;
    int status = series_stack(dataset->path, &series, volume, err);

    if (status == 0 && with_values)
        status = volume_allocate(volume, err);
    series.values = volume->values;
    if (status == 0 && with_values)
        status = for_each_member(&series, decode_member, err);
    series_release(&series);
    return status;
}

static void put_facts(const struct series *series, const struct fact_sink *sink)
{
    const struct series_facts *facts = &series->slices[0]->image->facts;
    double stored_sum = 0;

    for (int n = 0; n < series->member_count; n++)
        stored_sum += series->members[n].stored_sum;
    fact_put(sink, "modality", "%s%s", facts->modality,
             facts->is_mu_map ? ", the mMR's mu-map in 1/cm" : "");
    if (facts->kvp > 0) {
        fact_put(sink, "voltage", "%g kVp", facts->kvp);
        fact_number(sink, "kvp", facts->kvp);
    }
    fact_put(sink, "slices", "%d, whose stored numbers sum to %.0f", series->slice_count,
             stored_sum);
    fact_number(sink, "slices", series->slice_count);
    fact_number(sink, "stored_sum", stored_sum);
}

/* What needs no volume comes first, so that it is shown of any series. */
static int describe(const struct dataset *dataset, const struct fact_sink *sink, struct error *err)
{
    struct volume volume = {0};
    struct series series;
    int status = series_read(dataset->path, &series, err);

    if (status == 0)
        status = for_each_member(&series, decode_member, err);
    if (status == 0) {
        put_facts(&series, sink);
        status = dicom_stack(dataset->path, series.slices, series.slice_count, &volume, err);
    }
    if (status == 0 && dicom_stack_tilt_deg(&volume) > 0.05) {
        fact_put(sink, "gantry tilt", "%.1f degrees", dicom_stack_tilt_deg(&volume));
        fact_number(sink, "tilt_deg", dicom_stack_tilt_deg(&volume));
    }
    series_release(&series);
    return status;
}

/* A run opens its inputs many times, so this reads no header. */
static int open_series(const struct probe *probe, struct dataset *dataset, struct pool *pool,
                       struct error *err)
{
    struct text_list paths = {0};

    if (probe->is_folder && list_files(probe->path, &paths, pool, err))
        return -1;
    /* From the last, since dataset_add_file would walk through thousands of files for each. */
    for (int n = paths.count - 1; n >= 0; n--) {
        struct dataset_file *later = dataset->files;

        dataset->files = NULL;
        if (dataset_add_file(dataset, paths.items[n], pool, err) || !dataset->files)
            return -1;
        dataset->files->next = later;
    }
    return 0;
}

static bool recognises(const struct probe *probe)
{
    return probe->is_folder ||
           (!probe->interfile && dicom_has_magic(probe->file.bytes, probe->file.size));
}

const struct format dicom_series_format = {
    .name = "DICOM series",
    .content = CONTENT_VOLUME,
    .recognises = recognises,
    .open = open_series,
    .describe = describe,
    .read_volume = read_volume,
};
