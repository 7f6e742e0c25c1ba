/* Each pair of module types has its own TOF bins and resolution, and a scan has one model: an odd
 * number of equal bins about 0. Bins of that form are kept. Any others are put, by their centres,
 * into fine bins, and their width goes into the resolution. */
#include "app/formats/fine_tof.h"
#include "app/formats/petsird/petsird.h"

/* Randoms are spread over one window, so it must be nearly that of every pair of types. */
static const double least_window_share = 0.9;

struct binning {
    int64_t bins; /* 0 without time of flight */
    float *edges_mm;
    double sigma_mm;
};

static struct yardl_value entry(const struct petsird *p, const char *name, int t1, int t2)
{
    return yardl_item(yardl_item(yardl_field(p->scanner, name), t1), t2);
}

static struct yardl_list edges_of(const struct petsird *p, int t1, int t2)
{
    return yardl_items(yardl_field(entry(p, "tofBinEdges", t1, t2), "edges"));
}

static int read_binning(const struct petsird *p, int t1, int t2, struct pool *pool,
                        struct binning *binning, struct error *err)
{
    /* Only one triangle need be filled. */
    const bool own = edges_of(p, t1, t2).count > 0;
    const int row = own ? t1 : t2, column = own ? t2 : t1;
    const struct yardl_list edges = edges_of(p, row, column);
    const double fwhm_mm = yardl_number(entry(p, "tofResolution", row, column));

    if (edges.count <= 2)
        return 0;
    if (edges.count > 1 << 16)
        return error_input(err, "it has more than %d TOF bins", (1 << 16) - 1);
    binning->bins = edges.count - 1;
    binning->sigma_mm = fwhm_mm > 0 && fwhm_mm < 1e6 ? fwhm_mm / FWHM_PER_SIGMA : 0;
    binning->edges_mm = pool_host(pool, edges.count, sizeof *binning->edges_mm, err);
    if (!binning->edges_mm)
        return -1;
    yardl_floats(edges, binning->edges_mm);
    for (int64_t n = 0; n < binning->bins; n++)
        if (!(binning->edges_mm[n + 1] - binning->edges_mm[n] > 1e-6f &&
              fabsf(binning->edges_mm[n]) + fabsf(binning->edges_mm[n + 1]) < 1e7f))
            return error_input(err, "it is damaged: the edges of its TOF bins do not rise");
    return 0;
}

static double window_mm(const struct binning *b)
{
    return (double)b->edges_mm[b->bins] - b->edges_mm[0];
}

static double reach_mm(const struct binning *b)
{
    return fmaxf(-b->edges_mm[0], b->edges_mm[b->bins]);
}

/* The resolution together with the width of the middle bin. */
static double binned_sigma_mm(const struct binning *b)
{
    const double bin_mm = b->edges_mm[b->bins / 2 + 1] - b->edges_mm[b->bins / 2];

    return sqrt(b->sigma_mm * b->sigma_mm + bin_mm * bin_mm / 12);
}

static bool has_form(const struct binning *b, const struct tof *tof)
{
    bool same = b->bins == tof->bins && tof->bins % 2 == 1 && tof->bins < SCAN_MAX_TOF_BINS &&
                fabs(b->sigma_mm - tof->sigma_mm) <= 1e-3 * tof->sigma_mm;

    for (int n = 0; same && n <= tof->bins; n++)
        same = fabs(b->edges_mm[n] - (n - tof->bins / 2.0) * tof->bin_mm) <= 0.01 * tof->bin_mm;
    return same;
}

/* Leaves the scan without TOF if some pair of types has none, or a much shorter window. */
static bool choose_model(const struct binning *all, int count, struct tof *tof)
{
    double reach = 0, longest_mm = 0, shortest_mm = INFINITY, sigma_mm = 0;

    *tof = (struct tof){0};
    for (int n = 0; n < count; n++) {
        if (!all[n].edges_mm)
            return false;
        reach = fmax(reach, reach_mm(&all[n]));
        longest_mm = fmax(longest_mm, window_mm(&all[n]));
        shortest_mm = fmin(shortest_mm, window_mm(&all[n]));
        sigma_mm = fmax(sigma_mm, binned_sigma_mm(&all[n]));
    }
    if (count < 1 || shortest_mm < least_window_share * longest_mm)
        return false;

    bool kept = true;
    *tof = (struct tof){(int)all->bins, (float)(window_mm(all) / (double)all->bins),
                        (float)all->sigma_mm, 0};
    for (int n = 0; n < count; n++)
        kept = kept && has_form(&all[n], tof);
    if (!kept)
        *tof = fine_tof(2 * reach, sigma_mm);
    return !kept;
}

/* The file's offsets are positive towards the second crystal, and ours towards the first. */
static int fill_map(const struct binning *b, const struct tof *tof, bool is_fine, struct pool *pool,
                    struct tof_map *map, struct error *err)
{
    int32_t *bin = pool_host(pool, b->bins, sizeof *bin, err);
    const double own_mm = binned_sigma_mm(b);

    if (!bin)
        return -1;
    for (int64_t n = 0; n < b->bins; n++)
        bin[n] = fine_tof_bin(tof, -((double)b->edges_mm[n] + b->edges_mm[n + 1]) / 2);
    *map = (struct tof_map){b->bins, bin, 0};
    if (is_fine && own_mm < 0.99 * tof->sigma_mm)
        map->blur_bins =
            (float)(sqrt((double)tof->sigma_mm * tof->sigma_mm - own_mm * own_mm) / tof->bin_mm);
    return 0;
}

int petsird_map_tof(struct petsird *p, struct pool *pool, struct error *err)
{
    struct binning all[PETSIRD_MAX_TYPES * PETSIRD_MAX_TYPES] = {0};
    const int types = p->type_count;

    for (int n = 0; n < types * types; n++) {
        if (read_binning(p, n / types, n % types, pool, &all[n], err))
            return -1;
        p->has_tof_bins |= all[n].bins > 0;
    }

    const bool is_fine = choose_model(all, types * types, &p->tof);
    for (int n = 0; n < types * types && p->tof.bins > 0; n++)
        if (fill_map(&all[n], &p->tof, is_fine, pool, &p->tof_maps[n / types][n % types], err))
            return -1;
    return 0;
}
