/* The type of simulate.curves. */
#include "app/config/keys.h"

#define LIST(field, first, last)                                                                   \
    {                                                                                              \
        .name = #field, .offset = offsetof(struct curve_setting, field), .low = (first),           \
        .high = (last)                                                                             \
    }

/* Labels are read as floats, which hold whole numbers up to 2^24. */
static const struct key members[] = {LIST(regions, 1, 1 << 24), LIST(times_s, -1e9, 1e9),
                                     LIST(bq_per_ml, 0, 1e12)};

static int check_curve(const struct curve_setting *curve, struct error *err)
{
    const struct number_list *times_s = &curve->times_s;

    for (int n = 0; n < curve->regions.count; n++)
        if (curve->regions.values[n] != rint(curve->regions.values[n]))
            return error_input(err, "regions: %g is not a whole number", curve->regions.values[n]);
    if (times_s->count != curve->bq_per_ml.count)
        return error_input(err, "there are %d times_s for %d values of bq_per_ml", times_s->count,
                           curve->bq_per_ml.count);
    for (int n = 1; n < times_s->count; n++)
        if (times_s->values[n] <= times_s->values[n - 1])
            return error_input(err, "times_s must rise, but %g follows %g", times_s->values[n],
                               times_s->values[n - 1]);
    return 0;
}

static int read_curve(const struct value *group, struct curve_setting *curve, struct pool *pool,
                      struct error *err)
{
    if (value_check_members(
            group, (const char *const[]){members[0].name, members[1].name, members[2].name, NULL},
            err))
        return -1;
    for (const struct key *key = members; key < members + COUNT_OF(members); key++) {
        const struct value *value = value_member(group, key->name);

        if (!value)
            return error_input(err, "%s is missing", key->name);
        if (type_number_list.read(key, value, (char *)curve + key->offset, pool, err))
            return error_context(err, "%s", key->name);
    }
    return check_curve(curve, err);
}

static int read_curves(const struct key *key, const struct value *value, void *field,
                       struct pool *pool, struct error *err)
{
    (void)key;
    if (value->kind != VALUE_LIST)
        return value_mismatch(value, "a list of groups: ( { ... }, { ... } )", err);
    if (value->count > SIMULATE_MAX_CURVES)
        return error_input(err, "there are %d curves, and the limit is %d; let regions share one",
                           value->count, SIMULATE_MAX_CURVES);

    struct curve_setting *curves = pool_host(pool, value->count, sizeof *curves, err);
    if (!curves)
        return -1;
    for (int n = 0; n < value->count; n++)
        if (read_curve(&value->items[n], &curves[n], pool, err))
            return error_context(err, "curve %d", n + 1);
    *(struct curve_list *)field = (struct curve_list){curves, value->count};
    return 0;
}

static void print_curves(const struct key *key, const void *field, struct printer *printer)
{
    const struct curve_list *curves = field;

    print_text(printer, "(");
    for (int n = 0; n < curves->count; n++) {
        print_text(printer, n == 0 ? "{ " : ", { ");
        for (key = members; key < members + COUNT_OF(members); key++) {
            print_text(printer, key->name);
            print_text(printer, " = ");
            type_number_list.print(key, (const char *)&curves->items[n] + key->offset, printer);
            print_text(printer, "; ");
        }
        print_text(printer, "}");
    }
    print_text(printer, ")");
}

const struct key_type type_curves = {"list of groups", read_curves, print_curves};
