/* Input files of any format. To add a format, define a `struct format` in a new file and list it in
 * the table in format.c.
 *
 * dataset_open recognises a file and reads its header. The values are then read through listmode.h,
 * sinogram_file.h, volume.h or the format's own functions, whose results do not borrow the dataset.
 */
#pragma once

#include "app/files/file.h"
#include "app/formats/acquisition.h"
#include "app/formats/crystal_details.h"
#include "core/pool.h"
#include "projectors/geometry/sinogram_storage.h"
#include "projectors/geometry/tof.h"

/* These combine with `|`. */
enum content {
    CONTENT_EVENTS = 1,
    CONTENT_SINOGRAM = 2,
    CONTENT_NORMALISATION = 4, /* as components */
    CONTENT_VOLUME = 8,
    CONTENT_VECTOR = 16, /* a value for each event */
    CONTENT_PAIRS = 32,  /* factors for the pairs of a table of crystals */
    CONTENT_SCANNER = 64,
    CONTENT_SCAN = CONTENT_EVENTS | CONTENT_SINOGRAM,
    CONTENT_ANY = 127,
};

enum correction {
    CORRECTION_NORMALISATION,
    CORRECTION_ATTENUATION,
    CORRECTION_RANDOMS,
    CORRECTION_SCATTER,
    CORRECTION_DECAY,
    CORRECTION_DEAD_TIME,
    CORRECTION_COUNT,
};

/* What a file says about its scan. Whatever it leaves out is zero, empty or false. */
struct scan_header {
    bool has_events;
    bool has_time_tags; /* the stream marks the time, so it shows when recording began */
    bool has_binning;   /* it states the recorded bins: `tof.bins`, and the format's `shape` */
    bool has_randoms;   /* a sinogram of randoms follows that of the prompts */

    bool applied[CORRECTION_COUNT]; /* to the values already */

    double arc_bin_mm;   /* the spacing of arc-corrected bins; negative if it is not known */
    bool arc_is_assumed; /* nothing in the header shows whether they are */

    char system[64]; /* the scanner's name, such as "Siemens mMR" */
    char preset[32]; /* the file in configs/scanners for that system, such as "siemens-mmr" */
    bool has_scanner;
    struct scanner scanner;  /* checked */
    bool lacks_scanner_file; /* it names one, after `system`, that is not beside it */

    /* For a table of crystals. These and the table itself belong to the dataset's pool. */
    const struct crystal_details *crystals;
    const struct pair_model *pairs;

    /* `bins` is 0 for data without TOF. A width or resolution that is not given is 0: the bins then
     * share the scanner's whole TOF window. `sigmas` is always 0. */
    struct tof tof;
    struct acquisition acquisition;
};

struct dataset_file {
    struct dataset_file *next;
    char path[];
};

/* Corrections that lie in a dataset's own file, each as a dataset; NULL for those that do not. */
struct included_terms {
    const struct dataset *factors; /* they divide; for each event, or for all pairs */
    const struct dataset *scatter, *randoms;
    const struct dataset *weights;           /* the counts that each event stands for */
    bool has_normalisation, has_attenuation; /* in `factors`, or in a dataset of CONTENT_PAIRS */
};

/* It does not change once it is open, so threads may share it. */
struct dataset {
    const struct format *format;
    enum content content; /* exactly one */
    const char *path;
    struct dataset_file *files; /* all that it reads, header first; data files may be missing */
    struct scan_header header;
    struct included_terms included;
    bool is_rate;       /* a vector of counts in each second */
    const void *parsed; /* whatever the format keeps of the header */
};

/* Refuses content that is not `wanted`. The dataset belongs to the pool, and holds no file open. */
const struct dataset *dataset_open(const char *path, unsigned wanted, struct pool *pool,
                                   struct error *err);
/* Whether the path's format can hold that content. It reads only the header, and goes by the
 * suffix if the file is missing or damaged. */
bool path_holds(const char *path, unsigned content);
/* Opens list mode or a sinogram only for its header, less any table of crystals. */
int scan_header_read(const char *path, struct scan_header *header, struct error *err);

/* Receives a description row by row. An empty key continues the row before. */
struct fact_sink {
    void (*put)(void *context, const char *key, const char *value);
    void *context;
    /* Optional: the numbers of those rows, for scripts. */
    void (*put_numbers)(void *context, const char *name, const double *values, int count);
};

void fact_put(const struct fact_sink *sink, const char *key, const char *format, ...)
    PRINTF_LIKE(3);
void fact_numbers(const struct fact_sink *sink, const char *name, const double *values, int count);
void fact_number(const struct fact_sink *sink, const char *name, double value);
/* Reads all values. `scanner` may be NULL; it stands in for one that the header does not describe.
 */
int dataset_describe(const struct dataset *dataset, const struct scanner *scanner,
                     const struct fact_sink *sink, struct error *err);

/* What a format is recognised by. */
struct probe {
    const char *path;
    bool is_folder;
    struct mapped_file file;           /* empty for a folder */
    const struct interfile *interfile; /* the Interfile header that the file is, or wraps */
};

enum sinogram_block {
    SINOGRAM_PROMPTS, /* or whatever else a file with one block holds */
    SINOGRAM_RANDOMS, /* where the header's has_randoms is set */
};

struct efficiency_components;
struct listmode_source;
struct sinogram_file;
struct volume;

struct format {
    const char *name;
    unsigned content;
    const char *suffixes[2]; /* they decide only between formats that both recognise a file */
    bool (*recognises)(const struct probe *probe);
    /* Optional. Fills in `header` and `parsed`, and adds the files other than the path itself. If
     * the dataset's content is still several kinds, it chooses one. */
    int (*open)(const struct probe *probe, struct dataset *dataset, struct pool *pool,
                struct error *err);
    /* Optional. Adds rows to those that dataset_describe gives any format with this content. */
    int (*describe)(const struct dataset *dataset, const struct fact_sink *sink, struct error *err);

    /* A format has those of the following that its content needs. */

    /* The bins that were recorded, if the header has_binning. It needs no data file. */
    int (*shape)(const struct dataset *dataset, const struct scanner *scanner,
                 struct sinogram_shape *shape, struct error *err);
    /* For listmode_open, which closes a source that is set even after a failure. */
    int (*open_events)(const struct dataset *dataset, const struct scanner *scanner, int tof_bins,
                       struct listmode_source **source, struct error *err);
    /* Checks the header against the scanner's rings and crystals, and against the data's length. */
    int (*open_sinogram)(const struct dataset *dataset, const struct scanner *scanner,
                         enum sinogram_block block, struct sinogram_file **out, struct error *err);
    /* The arrays belong to the pool, and are finite and not negative. */
    int (*read_normalisation)(const struct dataset *dataset, struct pool *pool,
                              struct efficiency_components *components, struct error *err);
    /* Fills a zeroed volume. volume.c then refuses values that are not finite, and an affine of
     * zeros, which stands for none. */
    int (*read_volume)(const struct dataset *dataset, bool with_values, struct volume *volume,
                       struct error *err);
    /* Finite floats that belong to the pool. With values = NULL it only checks and counts them. */
    int (*read_vector)(const struct dataset *dataset, struct pool *pool, float **values,
                       int64_t *count, struct error *err);
    /* Efficiencies as `listed` in struct pair_model. With efficiency = NULL it only checks them. */
    int (*read_pairs)(const struct dataset *dataset, int crystals, struct pool *pool,
                      float **efficiency, struct error *err);
};

/* For a format's `open`. */
int dataset_add_file(struct dataset *dataset, const char *path, struct pool *pool,
                     struct error *err);
