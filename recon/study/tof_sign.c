#include "recon/study/tof_sign.h"

enum {
    PIECES = 32, /* spread over the scan */
    PIECE_EVENTS = 4096,
    CELLS = 64, /* along each axis; space wraps around */
    GRID_CELLS = CELLS * CELLS * CELLS,
};

static void count_points(const struct scanner *scanner, const struct tof *tof, struct event event,
                         int half, int32_t (*counts)[2][2])
{
    const double cell_mm = fmax(10, tof->sigma_mm);
    float p[3], q[3];

    scanner_crystal_mm(scanner, event.crystal[0], p);
    scanner_crystal_mm(scanner, event.crystal[1], q);

    const double length_mm = hypotf(hypotf(p[0] - q[0], p[1] - q[1]), p[2] - q[2]);
    const double offset = (double)event.tof_bin * tof->bin_mm / fmax(length_mm, 1);
    for (int sign = 0; sign < 2 && fabs(offset) < 0.5; sign++) {
        unsigned cell = 0;

        for (int axis = 0; axis < 3; axis++) {
            const double place_mm =
                (p[axis] + q[axis]) / 2 + (1 - 2 * sign) * offset * (p[axis] - q[axis]);

            cell = cell * CELLS + (unsigned)(int)floor(place_mm / cell_mm) % CELLS;
        }
#pragma omp atomic
        counts[cell][sign][half]++;
    }
}

int tof_sign_test(const struct scanner *scanner, const struct tof *tof,
                  const struct event_reader *reader, bool *reversed, struct error *err)
{
    struct pool pool = {0};
    struct event *events = pool_host(&pool, (int64_t)PIECES * PIECE_EVENTS, sizeof *events, err);
    int32_t(*counts)[2][2] = pool_host(&pool, GRID_CELLS, sizeof *counts, err);
    const int64_t count = min_int64(PIECE_EVENTS, reader->count / PIECES);
    const int rc = pool.failed ? -1 : 0;
    double pairs[2] = {0}, variance = 0;

#pragma omp parallel for
    for (int64_t piece = 0; piece < (rc == 0 ? PIECES : 0); piece++) {
        struct event *own = events + piece * PIECE_EVENTS;

        reader->read(reader->context, reader->count / PIECES * piece, count, own);
        for (int64_t i = 0; i < count; i++)
            count_points(scanner, tof, own[i], (int)(piece % 2), counts);
    }
    /* A pair has a point from an even piece and one from an odd. In a list that is sorted by
     * crystal, the lines of one piece meet at that crystal, wherever the activity is. */
    for (int n = 0; n < 2 * GRID_CELLS && rc == 0; n++) {
        const int32_t *points = counts[n / 2][n % 2];
        const double even = points[0], odd = points[1];

        pairs[n % 2] += even * odd;
        variance += even * odd * (even + odd - 1);
    }
    *reversed = pairs[1] > 1.05 * pairs[0] + 5 * sqrt(variance);
    pool_release(&pool);
    return rc;
}
