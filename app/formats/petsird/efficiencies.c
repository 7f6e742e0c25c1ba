/* The header's efficiencies. Whatever part is absent or empty counts as 1. Tables are lower
 * triangles since 0.10. Before, they are square, and either triangle may be the one in use. */
#include "app/formats/petsird/petsird.h"

enum {
    UNSAID = -2 /* in `table_of`, until all tables are read */
};

struct reading {
    const struct petsird *p;
    struct yardl_value all;
    int32_t *table_of;
    struct module_table *tables;
    float *values;
    int64_t table_count, value_count;
    struct error *err;
};

static int check_values(const float *values, int64_t count, struct error *err)
{
    bool sound = true;

    for (int64_t n = 0; n < count; n++)
        sound &= values[n] >= 0 && values[n] < 1e30f;
    return sound ? 0 : error_input(err, "it is damaged: an efficiency is negative or not finite");
}

static int read_bins(const struct reading *r, struct pool *pool, struct module_efficiencies *out,
                     bool *any)
{
    const struct petsird *p = r->p;
    struct crystal_place *places = pool_host(pool, p->crystals, sizeof *places, r->err);
    float *bin = pool_host(pool, p->bins, sizeof *bin, r->err);

    if (!places || !bin)
        return -1;
    for (int t = 0; t < p->type_count; t++) {
        const struct module_type *type = &p->types[t];
        const struct yardl_list given =
            yardl_items(yardl_item(yardl_field(r->all, "detectionBinEfficiencies"), t));

        if (given.count != 0 && given.count != module_type_bins(type))
            return error_input(r->err,
                               "it has %lld efficiencies for the %d detection bins of type %d",
                               (long long)given.count, module_type_bins(type), t);
        for (int n = 0; n < module_type_bins(type); n++)
            bin[type->first_bin + n] = 1;
        yardl_floats(given, bin + type->first_bin);
        *any |= given.count > 0;
        for (int n = 0; n < type->modules * type->elements; n++)
            places[type->first_crystal + n] = (struct crystal_place){
                type->first_module + n / type->elements, n % type->elements * type->windows,
                type->first_bin + n * type->windows, type->windows};
    }
    *out = (struct module_efficiencies){
        .modules = p->modules, .bins = p->bins, .places = places, .bin = bin};
    return check_values(bin, p->bins, r->err);
}

static struct yardl_list entry(const struct reading *r, const char *name, int t1, int t2)
{
    return yardl_items(yardl_item(yardl_item(yardl_field(r->all, name), t1), t2));
}

static int copy_matrix(struct reading *r, struct yardl_list matrix, int rows, int columns)
{
    bool fits = yardl_rows(&matrix) == rows;

    for (int n = 0; fits && n < rows; n++) {
        const struct yardl_list row = yardl_next_row(&matrix);

        fits = row.count == columns;
        if (fits && r->values)
            yardl_floats(row, r->values + r->value_count);
        r->value_count += columns;
    }
    if (!fits)
        return error_input(r->err,
                           "the efficiencies of a pair of modules are not %d x %d, as their "
                           "detection bins are",
                           rows, columns);
    return 0;
}

/* Each group gives two tables: as it is stored, and transposed. Without arrays, it only counts. */
static int read_groups(struct reading *r, int t1, int t2)
{
    const struct module_type *first = &r->p->types[t1], *second = &r->p->types[t2];
    const int rows = first->elements * first->windows, columns = second->elements * second->windows;
    struct yardl_list groups = entry(r, "modulePairEfficienciesVectors", t1, t2);

    for (; groups.count > 0; r->table_count += 2) {
        const struct yardl_list matrix = yardl_items(yardl_field(yardl_next(&groups), "values"));

        if (matrix.count == 0)
            continue; /* a zeroed table is the ones */
        if (r->tables) {
            r->tables[r->table_count] = (struct module_table){r->value_count, {columns, 1}};
            r->tables[r->table_count + 1] = (struct module_table){r->value_count, {1, columns}};
        }
        if (copy_matrix(r, matrix, rows, columns))
            return -1;
    }
    return 0;
}

/* A pair is in coincidence if either of its orders says so, and the lower triangle's table wins. */
static void assign(const struct reading *r, int module1, int module2, int32_t table)
{
    const bool swapped = module1 < module2;
    int32_t *slot = &r->table_of[triangle_index(module1, module2)];

    if (table < 0)
        *slot = *slot < 0 ? MODULES_APART : *slot;
    else if (!swapped || *slot < 0)
        *slot = table + (swapped && table > 0);
}

static int read_lookup(const struct reading *r, int t1, int t2, int64_t first_table)
{
    const struct module_type *first = &r->p->types[t1], *second = &r->p->types[t2];
    const int64_t groups = (r->table_count - first_table) / 2;
    struct yardl_list lookup = entry(r, "modulePairSGIDLUT", t1, t2);
    bool fits = lookup.count == 0 || yardl_rows(&lookup) == first->modules;

    for (int m1 = 0; fits && lookup.count > 0; m1++) {
        struct yardl_list row = yardl_next_row(&lookup);

        fits = row.count == second->modules || (t1 == t2 && row.count == m1 + 1);
        for (int m2 = 0; fits && row.count > 0; m2++) {
            const double group = yardl_number(yardl_next(&row));

            if (!(group < (groups > 0 ? (double)groups : INFINITY)))
                return error_input(
                    r->err,
                    "a pair of modules names symmetry group %.0f, but only %lld have "
                    "efficiencies",
                    group, (long long)groups);
            assign(r, first->first_module + m1, second->first_module + m2,
                   group < 0     ? MODULES_APART
                   : groups == 0 ? 0
                                 : (int32_t)(first_table + 2 * (int64_t)group));
        }
    }
    if (!fits)
        return error_input(r->err, "its table of symmetry groups does not fit %d x %d modules",
                           first->modules, second->modules);
    return 0;
}

/* Table 0 has steps of 0 and points at a value of 1. */
static int read_tables(struct reading *r)
{
    const int types = r->p->type_count;

    r->table_count = r->value_count = 1;
    for (int n = 0; n < types * types; n++) {
        const int64_t first_table = r->table_count;

        if (read_groups(r, n / types, n % types) ||
            (r->table_of && read_lookup(r, n / types, n % types, first_table)))
            return -1;
    }
    if (r->table_count > INT32_MAX)
        return error_input(r->err, "it has too many symmetry groups");
    return 0;
}

int petsird_check_pairing(const struct petsird *p, struct error *err)
{
    if (p->modules > PETSIRD_MAX_PAIRED_MODULES)
        return error_input(err, "it has a table over pairs of %d modules; the limit is %d",
                           p->modules, PETSIRD_MAX_PAIRED_MODULES);
    return 0;
}

static int read_module_pairs(struct reading *r, struct pool *pool, struct module_efficiencies *out)
{
    const int types = r->p->type_count;
    const int64_t pairs = triangle_size(r->p->modules);
    bool has_lookup = false;

    for (int n = 0; n < types * types; n++)
        has_lookup = has_lookup || entry(r, "modulePairSGIDLUT", n / types, n % types).count > 0;
    if (!has_lookup)
        return 0;
    if (petsird_check_pairing(r->p, r->err) || read_tables(r))
        return -1;
    r->table_of = pool_host(pool, pairs, sizeof *r->table_of, r->err);
    r->tables = pool_host(pool, r->table_count, sizeof *r->tables, r->err);
    r->values = pool_host(pool, r->value_count, sizeof *r->values, r->err);
    if (!r->table_of || !r->tables || !r->values)
        return -1;
    r->values[0] = 1;
    for (int64_t n = 0; n < pairs; n++)
        r->table_of[n] = UNSAID;
    if (read_tables(r))
        return -1;
    for (int64_t n = 0; n < pairs; n++)
        r->table_of[n] = r->table_of[n] == UNSAID ? 0 : r->table_of[n];
    out->table_of = r->table_of;
    out->tables = r->tables;
    out->values = r->values;
    out->table_count = r->table_count;
    out->value_count = r->value_count;
    return check_values(r->values, r->value_count, r->err);
}

int petsird_read_efficiencies(const struct petsird *p, struct pool *pool, struct pair_model *model,
                              struct error *err)
{
    struct reading r = {
        .p = p, .all = yardl_field(p->scanner, "detectionEfficiencies"), .err = err};
    const struct yardl_value calibration = yardl_field(r.all, "calibrationFactor");
    /* 0 is the default of the makers' writer. */
    const double factor = calibration.type ? yardl_number(calibration) : 0;
    bool has_bins = false;

    if (!(factor == 0 || (factor > 1e-30 && factor < 1e30)))
        return error_input(err, "its calibration factor is %g; it must be positive", factor);
    if (read_bins(&r, pool, &model->modules, &has_bins) ||
        read_module_pairs(&r, pool, &model->modules))
        return -1;
    model->scale = factor;
    model->is_normalisation = has_bins || r.value_count > 1 || (factor != 0 && factor != 1);
    return 0;
}
