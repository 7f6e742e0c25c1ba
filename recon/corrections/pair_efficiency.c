#include "recon/corrections/pair_efficiency.h"

#include "recon/corrections/pair_efficiency_kernels.h"
#include "recon/model/term.h"

struct pair_efficiency {
    struct term term;
    struct pair_efficiency_args args;
    struct pool pool;
};

/* A pair that lies just at a limit is in coincidence, whatever the rounding. */
static struct pair_efficiency_args args_on_host(const struct pair_model *model,
                                                const struct scanner *scanner)
{
    const struct coincidence_rule *rule = &model->rule;
    const double min_mm = fmax(0, rule->min_distance_mm - 1e-3);

    return (struct pair_efficiency_args){
        .crystal_mm = scanner->table_mm,
        .normal = rule->min_angle_deg > 0 ? model->normal : NULL,
        .scale = model->scale > 0 ? (float)model->scale : 1,
        .min_square_mm2 = (float)(min_mm * min_mm),
        .max_axial_mm = rule->max_axial_mm > 0 ? (float)(rule->max_axial_mm + 1e-3) : INFINITY,
        .max_cosine = (float)(cos(rule->min_angle_deg * M_PI / 180 - 1e-4) + 1e-6),
        .crystal = model->crystal,
        .listed = model->listed,
        .modules = model->modules};
}

float pair_efficiency_of(const struct pair_model *model, const struct scanner *scanner, int first,
                         int second)
{
    const struct pair_efficiency_args args = args_on_host(model, scanner);

    return efficiency_of_pair(&args, first, second);
}

/* With a pool it copies each array to the device; without, it only adds up their sizes. */
struct transfer {
    struct pool *pool;
    int64_t bytes;
    struct error *err;
};

static const void *transfer(struct transfer *t, const void *host, int64_t count, size_t item_bytes)
{
    t->bytes += host ? count * (int64_t)item_bytes : 0;
    return host && t->pool ? pool_upload(t->pool, host, count, item_bytes, t->err) : NULL;
}

static void transfer_all(struct transfer *t, int crystals, struct pair_efficiency_args *args)
{
    struct module_efficiencies *m = &args->modules;

    args->normal = (const float(*)[3])transfer(t, args->normal, crystals, sizeof *args->normal);
    args->crystal = transfer(t, args->crystal, crystals, sizeof(float));
    args->listed = transfer(t, args->listed, triangle_size(crystals), sizeof(float));
    m->places = transfer(t, m->places, crystals, sizeof *m->places);
    m->bin = transfer(t, m->bin, m->bins, sizeof(float));
    m->table_of = transfer(t, m->table_of, triangle_size(m->modules), sizeof *m->table_of);
    m->tables = transfer(t, m->tables, m->table_count, sizeof *m->tables);
    m->values = transfer(t, m->values, m->value_count, sizeof(float));
    m->live_bin = transfer(t, m->live_bin, m->bins, sizeof(float));
    m->live_pair = transfer(t, m->live_pair, triangle_size(m->modules), sizeof(float));
}

int64_t pair_efficiency_bytes(const struct pair_model *model, int crystals)
{
    struct pair_efficiency_args args = args_on_host(model, &(struct scanner){0});
    struct transfer counting = {0};

    transfer_all(&counting, crystals, &args);
    return counting.bytes;
}

static int evaluate(struct term *term, struct event_span span, float *values, struct error *err)
{
    struct pair_efficiency_args args = ((const struct pair_efficiency *)term)->args;

    args.events = span.events;
    args.values = values;
    return pair_efficiency_run(term->layout->backend, span.count, &args, err);
}

static void destroy(struct term *term)
{
    OBJECT_DESTROY((struct pair_efficiency *)term);
}

int pair_efficiency_create(const struct layout *layout, const struct pair_model *model,
                           struct term **out, struct error *err)
{
    static const struct term_ops ops = {
        .views = term_of_table_views, .events = evaluate, .destroy = destroy};
    struct pair_efficiency *pairs = OBJECT_CREATE(
        err, struct pair_efficiency, .term = {.ops = &ops, .layout = layout},
        .args = args_on_host(model, &layout->scanner), .pool.backend = layout->backend);

    if (!pairs)
        return -1;
    pairs->args.crystal_mm = layout->crystal_mm;
    transfer_all(&(struct transfer){&pairs->pool, 0, err}, scanner_crystals(&layout->scanner),
                 &pairs->args);
    if (pairs->pool.failed) {
        destroy(&pairs->term);
        return -1;
    }
    *out = &pairs->term;
    return 0;
}
