/* The finished parts of a result that this process makes whole. They wait in memory, and go to
 * their checkpoints only when those are due. Frames lie in their places in the result's volume, and
 * are written to its file while the next ones are solved. */
#pragma once

#include "app/plan/plan.h"
#include "app/report/result.h"

struct kept_part {
    json_t *finished; /* as in a checkpoint; NULL while the part is not here */
    float *values;
    int64_t count;
    bool is_saved;
};

/* All zeros means that no parts are kept. */
struct kept_parts {
    struct kept_part *items;
    int count;
    double saved_s;       /* when they were begun, or last saved */
    struct volume volume; /* without values if there are beds */
    struct nifti_stream *stream;
    struct outputs outputs; /* with the stream's file */
    int frames_ready;       /* from the first on, without a gap */
    struct pool beds;       /* their values */
    int64_t bed_bytes;
    struct pool pool;
};

/* Only a process that `writes` the result opens its file. Release them in any case. */
int kept_parts_begin(struct kept_parts *kept, const struct plan *plan, bool writes,
                     struct error *err);
void kept_parts_release(struct kept_parts *kept);

/* Where that part's values are to be made. */
float *kept_parts_place(struct kept_parts *kept, int part, int64_t count, struct error *err);
/* They now have their final values. Takes over `finished`. */
void kept_parts_add(struct kept_parts *kept, int part, json_t *finished);

/* Whether beds take so much memory that they should be saved and then dropped. */
bool kept_parts_are_large(const struct kept_parts *kept);
void kept_parts_drop_beds(struct kept_parts *kept);

/* Gives a new result the volume, if there is one, and the file that is being written. A result that
 * fails only borrows the volume: call the second, with whether it succeeded, before its release. */
void kept_parts_lend(struct kept_parts *kept, struct result *result);
void kept_parts_settle(struct kept_parts *kept, struct result *result, bool succeeded);
