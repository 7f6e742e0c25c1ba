/* The results of a sweep, as a table and as a page that needs no other file. A number that is not
 * known is NaN. */
#pragma once

#include "recon/study/display.h"
#include "recon/study/nema.h"

#include <stdio.h>

/* What every table and every page contains. */
#define SWEEP_TABLE_MARK ",best,status,message\n"
#define SWEEP_PAGE_MARK "<meta name='generator' content='petrecon'>"

enum {
    /* Of more points the page draws this many, evenly spread; its table has them all. */
    SWEEP_PAGE_MAX_DRAWN = 256
};

enum point_status {
    POINT_MISSING, /* not run yet, as when its shard has not ended */
    POINT_FAILED,
    POINT_DONE,
};

struct region_result {
    int label;
    double mean, deviation, contrast_recovery;
    double maximum, peak, bias; /* the last of the mean, against the reference */
    double replicate_deviation; /* of the mean */
};

struct iteration_result {
    double objective;
    double change; /* of the image, relative to its norm */
};

struct point_result {
    const char *const *values; /* one for each swept key */
    const char *message;       /* why it failed */
    enum point_status status;

    /* The rest is read only if the point is done. */
    int plane;         /* that its preview shows */
    const char *image; /* its path from the report's folder */
    const char *units;
    double objective, time_s;
    double holdout_log_likelihood;
    uint64_t holdout_set; /* names the held-out counts; only points that share them are ranked */
    double rmse, bias;
    double mean_square_error; /* over all frames, whereas `rmse` is the mean of theirs */
    double noise;             /* the background region's deviation over its mean */
    const struct region_result *regions;
    const struct iteration_result *iterations;
    const char *const *warnings;
    int region_count, iteration_count, warning_count;
    struct slice slice;
    struct nema_figures nema;
    bool reference_covers_image;

    /* A row that stands for replicates has the means of their figures, and these. */
    int replicates;
    const struct point_result *errors;  /* the figures' standard errors */
    double voxel_deviation, voxel_bias; /* root mean squares over the image */
    struct slice deviation_slice;
};

struct sweep_report {
    const char *title;
    const char *units; /* of the images */
    const char *const *keys;
    int key_count;
    const struct point_result *points;
    int point_count;
    /* If the points stand for replicates: the report that lists those. Else NULL. */
    const struct sweep_report *replicates;
};

/* A point that is done, of which nothing is known yet. */
struct point_result point_result_blank(void);

/* The row for `count` replicates that are done. `variance` is the mean of the voxels', or NaN. */
int sweep_group_average(const struct point_result *const *members, int count, double variance,
                        struct pool *pool, struct point_result *mean, struct error *err);

/* Whether the page draws that point; for the others, the caller need not supply a slice. */
bool sweep_page_draws(int point, int point_count);

/* Both leave it to the caller to check the stream. */
int sweep_report_csv(FILE *stream, const struct sweep_report *report, struct error *err);
int sweep_report_html(FILE *stream, const struct sweep_report *report, struct error *err);
