#include "recon/data/sensitivity_nodes.h"

#include "projectors/rays/sinogram_rays.h"
#include "recon/model/system.h"

enum {
    FEWEST_STEPS = 2048,
    STEPS_PER_RING = 8,
    /* Between the nodes of a whole chord, apart from the extra ones near its middle. */
    FEWEST_INTERVALS = 48,
    MOST_INTERVALS = 128,
    MOST_NODES = 2 * MOST_INTERVALS,
};

/* The steps of the nodes that reach `reach` steps from the middle. Returns their number.
 *
 * Efficiencies that vary from plane to plane show only near the middle of a chord, where the lines
 * of a plane meet, so the nodes crowd there. Elsewhere they must resolve the last TOF bin's edge,
 * and the shadows that the steepest lines cast of the body's edges. */
static int place_nodes(const struct layout *layout, int steps, int reach, double shift,
                       int node_step[MOST_NODES])
{
    const double diameter_mm = 2 * (layout->scanner.radius_mm + layout->scanner.depth_mm);
    const double for_tof = layout->tof.bins > 0 ? diameter_mm / layout->tof.sigma_mm : 0;
    const double for_slopes = layout->shape.segment_count / 8.0;
    const int widest =
        (int)ceil(steps / fmin(MOST_INTERVALS, fmax(FEWEST_INTERVALS, fmax(for_tof, for_slopes))));
    const int narrowest = max_int(1, steps / (2 * layout->shape.segment_count));
    int offsets[MOST_NODES / 2] = {0}, last = 0;

    for (int unshifted = 0; offsets[last] < min_int(reach, steps / 2);) {
        const int interval = min_int(widest, max_int(narrowest, unshifted / 3));

        unshifted += interval;
        offsets[++last] = min_int(unshifted - (int)(shift * interval), steps / 2);
    }
    for (int n = -last; n <= last; n++)
        node_step[last + n] = steps / 2 + (n < 0 ? -offsets[-n] : offsets[n]);
    return 2 * last + 1;
}

struct node_tables node_tables_describe(const struct layout *layout,
                                        const struct sinogram_shape *wide, const struct grid *grid)
{
    const int steps = max_int(FEWEST_STEPS, STEPS_PER_RING * wide->rings);
    int node_step[MOST_NODES];

    return (struct node_tables){
        .steps = steps,
        .reach_steps = steps,
        /* A shift may need one more node on each side. */
        .nodes = place_nodes(layout, steps, steps, 0, node_step) + 2,
        .rows = (int)divide_up(grid->size[2], NODE_ROW_GROUP) * NODE_ROW_GROUP,
        .planes = wide->planes,
        .tangential_bins = wide->tangential_bins,
        .covered_mm = INFINITY,
    };
}

int64_t node_tables_bytes(const struct node_tables *t, int views)
{
    return (int64_t)((size_t)views * t->tangential_bins * sizeof *t->chords +
                     (size_t)t->nodes * t->planes * sizeof *t->lines +
                     (size_t)t->nodes * (t->rows + 1) * (sizeof *t->node_rows + sizeof *t->gaps) +
                     (size_t)(t->steps + 1) * sizeof *t->node_steps +
                     (size_t)(t->planes + t->nodes + NODE_COVERAGE_VALUES) * sizeof(float));
}

/* `side` is 1 or -1, for the sign of the distance. */
static struct node_chord chord_of(const struct grid *grid, const float xy_mm[4], int steps,
                                  float side)
{
    const float along_mm[2] = {xy_mm[2] - xy_mm[0], xy_mm[3] - xy_mm[1]};
    const float length_mm = hypotf(along_mm[0], along_mm[1]);
    const float normal[2] = {side * along_mm[1] / length_mm, -side * along_mm[0] / length_mm};
    const int axis = fabsf(along_mm[1]) >= fabsf(along_mm[0]);
    struct node_chord chord = {
        .distance_mm = {normal[0], normal[1], -normal[0] * xy_mm[0] - normal[1] * xy_mm[1]},
        .across_mm = grid->voxel_mm[1 - axis] * fabsf(normal[1 - axis]),
        .along_mm = grid->voxel_mm[axis] * fabsf(normal[axis]),
        .length_mm = length_mm,
        .steep_rise_mm = sinogram_steep_rise_mm(xy_mm),
    };

    chord.step[axis] = (float)steps / along_mm[axis];
    chord.step[2] = -xy_mm[axis] * chord.step[axis];
    return chord;
}

/* How many steps from its middle a chord is within `radius_mm` of the axis. */
static double steps_within(const float xy_mm[4], const struct node_chord *chord, int steps,
                           double radius_mm)
{
    const double distance_mm = chord->distance_mm[2];
    const double first_mm = hypotf(xy_mm[0], xy_mm[1]), second_mm = hypotf(xy_mm[2], xy_mm[3]);
    const double shift_mm =
        fabs(first_mm * first_mm - second_mm * second_mm) / (2 * chord->length_mm);

    if (fabs(distance_mm) > radius_mm)
        return 0;
    return steps * (shift_mm + sqrt(radius_mm * radius_mm - distance_mm * distance_mm)) /
           chord->length_mm;
}

/* Returns how many steps from the middle the nodes must reach. */
static int fill_chords(const struct system *system, int steps, struct node_chord *chords)
{
    const struct sinogram_lines *lines = &system->layout->lines;
    const struct grid *grid = &system->options.grid;
    const double radius_mm =
        system->support_radius_mm + 2 * hypotf(grid->voxel_mm[0], grid->voxel_mm[1]);
    const int bins = lines->tangential_bins;
    /* The chords of a view do not cross, so the ends of any one lie to one side of a later one. */
    const struct node_chord last = chord_of(grid, lines->chord_mm[bins - 1], steps, 1);
    const float *first_mm = lines->chord_mm[0];
    const float between_mm = last.distance_mm[0] * (first_mm[0] + first_mm[2]) / 2 +
                             last.distance_mm[1] * (first_mm[1] + first_mm[3]) / 2 +
                             last.distance_mm[2];
    double reach = 0;

#pragma omp parallel for reduction(max : reach)
    for (int n = 0; n < lines->views * bins; n++) {
        chords[n] = chord_of(grid, lines->chord_mm[n], steps, between_mm > 0 ? 1 : -1);
        reach = fmax(reach, steps_within(lines->chord_mm[n], &chords[n], steps, radius_mm));
    }
    return (int)fmin(reach + 1, steps);
}

static void count_pairs(const struct layout *wide, int32_t *pairs)
{
    const struct scanner *scanner = &wide->scanner;

    for (int r1 = 0; r1 < scanner->rings; r1++)
        for (int r2 = 0; r2 < scanner->rings; r2++) {
            const int plane = sinogram_shape_plane(&wide->shape, r1, r2);

            if (plane >= 0)
                pairs[plane] +=
                    scanner_ring_is_real(scanner, r1) && scanner_ring_is_real(scanner, r2);
        }
}

static struct node_line line_at(const struct layout *wide, const struct grid *grid, int plane,
                                float share)
{
    const float *z_mm = wide->lines.plane_mm[plane], rise_mm = z_mm[1] - z_mm[0];

    return (struct node_line){(z_mm[0] + share * rise_mm - grid->origin_mm[2]) / grid->voxel_mm[2],
                              fabsf(rise_mm), plane};
}

/* Sorts the lines by the row after them. Until then, a row's scales sum the ring pairs near it and
 * its end counts its lines. `rows` are zero. */
static void fill_node(const struct layout *wide, const struct grid *grid, const int32_t *pairs,
                      float share, struct node_line *lines, struct node_row *rows)
{
    const int planes = wide->shape.planes, last_row = grid->size[2];
    const float fewest_pairs = 0.01f;
    /* Lines of one slope are a ring apart. */
    const float ripple = fmaxf(1, (float)wide->scanner.ring_pitch_mm / grid->voxel_mm[2]);
    const float per_ripple = 1 / ripple;

    for (int n = 0; n < planes; n++) {
        const float at = line_at(wide, grid, n, share).row;

        for (int row = joseph_clamp(at - ripple + 1, 0, last_row + 1);
             row <= last_row && (float)row < at + ripple; row++) {
            const float distance = fabsf((float)row - at);

            rows[row].flat_scale += distance < 1 ? (float)pairs[n] * (1 - distance) : 0;
            rows[row].steep_scale += (float)pairs[n] * (1 - distance * per_ripple) * per_ripple;
        }
        if (at > -1 && at <= (float)last_row)
            rows[(int)ceilf(at)].end++;
    }
    for (int row = 0, first = 0; row <= last_row; row++) {
        const struct node_row sums = rows[row];
        const float scale = sums.flat_scale > fewest_pairs ? 1 / sums.flat_scale : 0;

        rows[row] = (struct node_row){first, first, scale, scale * sums.steep_scale};
        first += sums.end;
    }
    for (int n = 0; n < planes; n++) {
        const struct node_line line = line_at(wide, grid, n, share);

        if (line.row > -1 && line.row <= (float)last_row)
            lines[rows[(int)ceilf(line.row)].end++] = line;
    }
}

/* Appends those between the node's first and last rows with lines, and the two beside them. */
static void find_gaps(const struct node_row *rows, int count, int offset, struct node_gap *gaps,
                      int *gap_count)
{
    for (int row = 0, before = -1; row < count; row++) {
        if (rows[row].flat_scale == 0)
            continue;
        for (int n = before < 0 ? max_int(0, row - 1) : before + 1; n < row; n++) {
            const int nearest = before >= 0 && n - before < row - n ? before : row;

            /* The row after `before` is there already. */
            if (before < 0 || n > before + 1)
                gaps[(*gap_count)++] = (struct node_gap){offset + n, offset + nearest};
        }
        if (row + 1 < count && rows[row + 1].flat_scale == 0)
            gaps[(*gap_count)++] = (struct node_gap){offset + row + 1, offset + row};
        before = row;
    }
}

static void fill_steps(const int *node_step, int nodes, int steps, struct node_step *table)
{
    for (int step = 0, node = 0; step <= steps; step++) {
        if (node + 2 < nodes && step >= node_step[node + 1])
            node++;

        const float weight =
            (float)(step - node_step[node]) / (float)(node_step[node + 1] - node_step[node]);
        table[step] = (struct node_step){node, fminf(1, fmaxf(0, weight))};
    }
}

static void fill_coverage(const struct tof *tof, struct node_tables *tables, float *coverage)
{
    const struct tof_kernel kernel = tof_kernel_of(tof);
    const int reach = tof_reach_bins(tof);
    const float last_centre = 0.5f * (float)(tof->bins - 1);
    const float end_mm = (last_centre + (float)reach) * tof->bin_mm;

    tables->covered_mm = (last_centre + 1 - (float)reach) * tof->bin_mm;
    tables->coverage_per_mm2 = (NODE_COVERAGE_VALUES - 1) / (end_mm * end_mm);
    for (int n = 0; n < NODE_COVERAGE_VALUES; n++) {
        const float here = sqrtf(((float)n + 0.5f) / tables->coverage_per_mm2) / tof->bin_mm;
        const int nearest = (int)(here + last_centre);
        float recorded = 0, all = 0;

        for (int bin = nearest - reach; bin <= nearest + reach; bin++) {
            const float weight =
                tof_weight(&kernel, (here + last_centre - (float)bin) * tof->bin_mm);

            all += weight;
            recorded += bin >= 0 && bin < tof->bins ? weight : 0;
        }
        coverage[n] = recorded / all;
    }
}

int node_tables_add_chords(const struct system *system, struct pool *pool,
                           struct node_tables *tables, struct error *err)
{
    const struct layout *layout = system->layout;
    const int64_t count = (int64_t)layout->shape.views * tables->tangential_bins;
    struct pool host = {0};
    struct node_chord *chords = pool_host(&host, count, sizeof *chords, err);
    float coverage[NODE_COVERAGE_VALUES] = {0};

    if (!chords)
        return -1;
    tables->reach_steps = fill_chords(system, tables->steps, chords);
    if (layout->tof.bins > 0)
        fill_coverage(&layout->tof, tables, coverage);
    tables->chords = pool_upload(pool, chords, count, sizeof *chords, err);
    tables->coverage = pool_upload(pool, coverage, NODE_COVERAGE_VALUES, sizeof *coverage, err);
    pool_release(&host);
    return pool->failed ? -1 : 0;
}

static int build_nodes(const struct layout *wide, const struct grid *grid, const int *node_step,
                       struct pool *host, struct pool *pool, struct node_tables *tables,
                       struct error *err)
{
    const int64_t nodes = tables->nodes, planes = tables->planes, node_rows = tables->rows + 1;
    struct node_step *steps = pool_host(host, tables->steps + 1, sizeof *steps, err);
    int32_t *pairs = pool_host(host, planes, sizeof *pairs, err);
    float *rise_mm = pool_host(host, planes, sizeof *rise_mm, err);
    float *from_middle = pool_host(host, nodes, sizeof *from_middle, err);
    struct node_line *lines = pool_host(host, nodes * planes, sizeof *lines, err);
    struct node_row *rows = pool_host(host, nodes * node_rows, sizeof *rows, err);
    struct node_gap *gaps = pool_host(host, nodes * node_rows, sizeof *gaps, err);

    if (host->failed)
        return -1;
    fill_steps(node_step, tables->nodes, tables->steps, steps);
    count_pairs(wide, pairs);
    for (int n = 0; n < planes; n++) {
        rise_mm[n] = fabsf(wide->lines.plane_mm[n][1] - wide->lines.plane_mm[n][0]);
        tables->largest_rise_mm = fmaxf(tables->largest_rise_mm, rise_mm[n]);
    }
#pragma omp parallel for schedule(dynamic)
    for (int64_t node = 0; node < nodes; node++) {
        const float share = (float)node_step[node] / (float)tables->steps;

        from_middle[node] = fabsf(share - 0.5f);
        fill_node(wide, grid, pairs, share, lines + node * planes, rows + node * node_rows);
    }
    for (int node = 0; node < nodes; node++)
        find_gaps(rows + node * node_rows, grid->size[2], node * tables->rows, gaps,
                  &tables->gap_count);
    tables->node_steps = pool_upload(pool, steps, tables->steps + 1, sizeof *steps, err);
    tables->gaps = pool_upload(pool, gaps, nodes * node_rows, sizeof *gaps, err);
    tables->rise_mm = pool_upload(pool, rise_mm, planes, sizeof *rise_mm, err);
    tables->from_middle = pool_upload(pool, from_middle, nodes, sizeof *from_middle, err);
    tables->lines = pool_upload(pool, lines, nodes * planes, sizeof *lines, err);
    tables->node_rows = pool_upload(pool, rows, nodes * node_rows, sizeof *rows, err);
    return pool->failed ? -1 : 0;
}

int node_tables_add_nodes(const struct system *system, const struct layout *wide, double shift,
                          struct pool *pool, struct node_tables *tables, struct error *err)
{
    struct pool host = {0};
    int node_step[MOST_NODES] = {0};

    tables->planes = wide->shape.planes;
    tables->nodes =
        place_nodes(system->layout, tables->steps, tables->reach_steps, shift, node_step);

    const int rc = build_nodes(wide, &system->options.grid, node_step, &host, pool, tables, err);
    pool_release(&host);
    return rc;
}
