/* The types of key that hold a list of groups: `beds` and `simulate.curves`. */
#include "app/config/keys.h"

#include <string.h>

struct group_form {
    const char *noun;
    const struct key *members; /* they end in a row without a name */
    size_t bytes;
    int limit;
    const char *over_limit;          /* the cure */
    const char *first, *next, *last; /* printed before and after groups; fingerprints hash them */
    int (*check)(const void *item, struct error *err); /* optional */
};

/* The layout that struct bed_list and struct curve_list share. */
struct group_list {
    char *items;
    int count;
};

static int check_curve(const void *item, struct error *err)
{
    const struct curve_setting *curve = item;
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

static struct group_form form_of(const struct key *key)
{
    if (key->type == &type_beds)
        return (struct group_form){"bed",
                                   bed_keys,
                                   sizeof(struct bed_settings),
                                   SETTINGS_MAX_BEDS,
                                   "",
                                   "\n    { ",
                                   ",\n    { ",
                                   "\n)",
                                   NULL};
    return (struct group_form){"curve",
                               curve_keys,
                               sizeof(struct curve_setting),
                               SIMULATE_MAX_CURVES,
                               ", so let regions share one",
                               "{ ",
                               ", { ",
                               ")",
                               check_curve};
}

static int read_group(const struct reader *in, const struct key *members, const struct value *group,
                      char *item)
{
    const char *names[KEYS_MAX] = {0};

    for (int n = 0; members[n].name; n++)
        names[n] = members[n].name;
    if (value_check_members(group, names, in->err))
        return -1;
    for (const struct key *key = members; key->name; key++) {
        const struct value *value = value_member(group, key->name);

        if (!value && key->required)
            return error_input(in->err, "%s is missing", key->name);
        if (key->nan_if_absent)
            *(double *)(item + key->offset) = NAN;
        if (value &&
            key->type->read(&(struct reader){key, in->pool, in->err}, value, item + key->offset))
            return error_context(in->err, "%s", key->name);
    }
    return 0;
}

static int read_groups(const struct reader *in, const struct value *list, void *field)
{
    const struct group_form form = form_of(in->key);

    if (list->kind != VALUE_LIST)
        return value_mismatch(list, "a list of groups: ( { ... }, { ... } )", in->err);
    if (list->count > form.limit)
        return error_input(in->err, "there are %d %ss; the limit is %d%s", list->count, form.noun,
                           form.limit, form.over_limit);

    char *items = pool_host(in->pool, list->count, form.bytes, in->err);
    for (int n = 0; items && n < list->count; n++)
        if (read_group(in, form.members, &list->items[n], items + n * form.bytes) ||
            (form.check && form.check(items + n * form.bytes, in->err)))
            return error_context(in->err, "%s %d", form.noun, n + 1);
    memcpy(field, &(struct group_list){items, list->count}, sizeof(struct group_list));
    return items ? 0 : -1;
}

/* An optional member is left out while it has no value. */
static void print_groups(const void *groups, struct printer *printer)
{
    static const char zeros[sizeof(struct number_list)];
    const struct group_form form = form_of(printer->key);
    struct group_list list;

    memcpy(&list, groups, sizeof list);
    print_text(printer, "(");
    for (int n = 0; n < list.count; n++) {
        print_text(printer, n == 0 ? form.first : form.next);
        for (const struct key *key = form.members; key->name; key++) {
            const char *field = list.items + n * form.bytes + key->offset;

            if (key->nan_if_absent ? isnan(*(const double *)field)
                                   : !key->required && memcmp(field, zeros, key->size) == 0)
                continue;
            printer->key = key;
            print_text(printer, key->name);
            print_text(printer, " = ");
            key->type->print(field, printer);
            print_text(printer, "; ");
        }
        print_text(printer, "}");
    }
    print_text(printer, form.last);
}

const struct key_type type_beds = {"list of groups", read_groups, print_groups};
const struct key_type type_curves = {"list of groups", read_groups, print_groups};
