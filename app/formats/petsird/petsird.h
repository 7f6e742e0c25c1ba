/* What the parts of the PETSIRD reader share. Their messages leave the file's name to the caller.
 *
 * Crystals, detection bins and modules are numbered through all types of module, type by type. */
#pragma once

#include "app/formats/listmode_format.h"
#include "app/formats/petsird/yardl.h"

enum {
    PETSIRD_MAX_TYPES = 16,
    PETSIRD_MAX_BINS = 1 << 24,
    PETSIRD_MAX_PAIRED_MODULES = 1 << 15, /* in a file with a table over pairs of modules */
};

struct module_type {
    int modules, elements, windows;
    int first_module, first_crystal, first_bin;
};

static inline int module_type_bins(const struct module_type *type)
{
    return type->modules * type->elements * type->windows;
}

/* How the TOF indices of one pair of types become the scan's signed bins. */
struct tof_map {
    int64_t indices; /* 0 if the scan has no TOF */
    const int32_t *bin;
    float blur_bins; /* the deviation that brings these events to the scan's resolution */
};

/* 3 x 4, on (x, y, z, 1). */
struct transform {
    float matrix[12];
};

/* It points into the mapped file, and into a pool. */
struct petsird {
    const uint8_t *file_start;
    struct yardl_value scanner, exam;
    struct yardl_value blocks; /* the stream, which has not been passed */
    struct module_type types[PETSIRD_MAX_TYPES];
    int type_count, modules, crystals, bins;
    struct transform gantry[PETSIRD_MAX_TYPES]; /* of each type, as the first events find it */
    struct tof tof;
    bool has_tof_bins; /* for some pair of types, even if `tof` has none */
    struct tof_map tof_maps[PETSIRD_MAX_TYPES][PETSIRD_MAX_TYPES];
};

/* header.c */
int petsird_parse(const struct mapped_file *file, struct pool *pool, struct petsird *petsird,
                  struct error *err);
int petsird_read_scanner(const struct petsird *petsird, struct pool *pool, struct scanner *scanner,
                         struct error *err);
void petsird_read_exam(const struct petsird *petsird, struct acquisition *acquisition);
int petsird_read_transform(struct yardl_value value, struct transform *transform,
                           struct error *err);
/* From a block of gantry movement, for every type. */
int petsird_read_gantry(const struct petsird *petsird, struct yardl_value block,
                        struct transform *gantry, struct error *err);

/* tof.c */
int petsird_map_tof(struct petsird *petsird, struct pool *pool, struct error *err);

/* efficiencies.c */
int petsird_read_efficiencies(const struct petsird *petsird, struct pool *pool,
                              struct pair_model *model, struct error *err);
/* Refuses a scanner with too many modules for a table over their pairs. */
int petsird_check_pairing(const struct petsird *petsird, struct error *err);

/* live_time.c: sums the blocks of dead time. Start it zeroed. */
struct live_sums {
    double weight_ms;
    double *bin_loss, *pair_loss;
    float *block_pairs;
    struct live_interval *intervals;
    int64_t count, capacity;
};

int live_sums_add(struct live_sums *sums, const struct petsird *petsird, struct yardl_value block,
                  struct pool *pool, struct error *err);
/* Leaves *live NULL if there were no such blocks. */
int live_sums_finish(const struct live_sums *sums, const struct petsird *petsird, struct pool *pool,
                     const struct live_time **out, struct error *err);

/* blocks.c: passes through the time blocks once, and notes where the events are. */
enum {
    RUN_MAX_EVENTS = 4096,
    EVENT_MAX_VARINTS = 8,
};

/* A piece of one list of a time block. */
struct event_run {
    const uint8_t *at;
    int64_t first_record; /* among the events of both kinds */
    uint32_t start_ms, duration_ms;
    uint16_t count;
    uint8_t kind, type[2];
};

struct block_index {
    struct event_run *runs;
    int64_t run_count, records;
    int varints, bins_at, tof_at; /* an event's varints, and which of them we need */
    int64_t start_ms, end_ms;
    struct tag_steps steps; /* from the end of one block of events to the start of the next */
    const struct live_time *live;
    struct interval *gaps; /* between blocks, where events were lost */
    int64_t gap_count;
};

/* Free `runs` and `gaps` in any case. */
int petsird_index_blocks(const struct petsird *petsird, struct pool *pool,
                         struct block_index *index, struct error *err);

/* Walks a stream of blocks. */
struct block_cursor {
    struct yardl_value stream;
    uint64_t left; /* in the stream's current group */
};

/* Gives the next block, which has not been passed, and its tag. After the last one the tag is NULL.
 * The caller moves `stream.at` past the block. */
int block_cursor_next(struct block_cursor *cursor, struct yardl_value *block, const char **tag,
                      struct error *err);
/* The interval of a block that has been passed. It lasts at least a millisecond. */
int petsird_read_interval(struct yardl_value interval, int64_t *start_ms, int64_t *end_ms,
                          struct error *err);

/* events.c */
int petsird_open_events(const struct dataset *dataset, const struct scanner *scanner, int tof_bins,
                        struct listmode_source **source, struct error *err);
