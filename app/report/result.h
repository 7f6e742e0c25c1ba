/* A finished reconstruction on the host, and the files that it becomes. */
#pragma once

#include "app/config/settings.h"
#include "app/files/output.h"
#include "app/files/text.h"
#include "app/formats/volume.h"
#include "core/pool.h"
#include "core/pose.h"

#include <jansson.h>

/* The first line of every config that petrecon writes. */
#define RECORD_HEADING "# Written by petrecon, with every setting resolved."

bool result_is_record(const char *path);

enum result_file {
    RESULT_IMAGE,
    RESULT_RECORD,  /* .cfg, or .record.cfg; in a BIDS data set, under sourcedata */
    RESULT_TABLE,   /* .csv */
    RESULT_PREVIEW, /* .png */
    RESULT_CURVES,  /* _tacs.tsv, with metrics.regions */
    RESULT_MOTION,  /* _motion.tsv, with motion.rigid */
    RESULT_SIDECAR, /* .json: named last, so it marks a result that is whole */
    RESULT_FILES,
};

bool result_has_file(const struct settings *settings, enum result_file file);
int result_path(const char *image_path, enum result_file file, char path[PATH_MAX],
                struct error *err);

/* For the preview: a pose about the head's centre, and its time after time zero. */
struct result_pose {
    double start_s, end_s, values[POSE_PARAMETERS];
};

/* Start it zeroed. It borrows nothing but the image's path, so another thread may write it. */
struct result {
    const char *image_path;
    struct volume volume;
    struct nifti_stream *stream; /* if set, it has written some frames: they must not change */
    const uint8_t *outline;      /* in the volume's order: 1 inside the attenuation map; or NULL */
    bool sides_are_assumed;      /* nothing says how the patient lay */
    struct result_pose *poses;
    int pose_count;
    const char *record;  /* the resolved settings */
    const char *columns; /* of the table, with commas between them */
    json_t *rows;        /* arrays of numbers */
    json_t *frames;      /* an object for each part */
    json_t *diagnostics; /* see app/report/diagnostics.h */
    json_t *sidecar;
    const struct pet_series *series; /* for output.dicom; or NULL */
    struct outputs outputs;          /* further files, which appear together with the others */
    struct text_list checked;        /* the files whose checksums go into the sidecar */
    struct pool pool;
};

/* All the files or none. */
int result_write(struct result *result, struct error *err);
void result_release(struct result *result);

/* Those files' checksums as an array; NULL on failure. */
json_t *result_checksums(const struct outputs *outputs, const struct text_list *paths,
                         struct error *err);

/* A checksum or a fingerprint, as 16 hexadecimal digits. */
json_t *result_hash(uint64_t hash);
/* JSON has no NaN or infinity: they become null. */
json_t *result_number(double value);
/* The reverse, for a member of an object; NaN if there is none. */
double result_number_at(const json_t *object, const char *name);
