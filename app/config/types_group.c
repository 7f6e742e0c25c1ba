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
};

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
        if (value &&
            key->type->read(&(struct reader){key, in->pool, in->err}, value, item + key->offset))
            return error_context(in->err, "%s", key->name);
    }
    return 0;
}

/* Returns the items, or NULL. */
static void *read_groups(const struct reader *in, const struct group_form *form,
                         const struct value *list)
{
    char *items = NULL;

    if (list->kind != VALUE_LIST)
        value_set_mismatch(list, "a list of groups: ( { ... }, { ... } )", in->err);
    else if (list->count > form->limit)
        error_input(in->err, "there are %d %ss; the limit is %d%s", list->count, form->noun,
                    form->limit, form->over_limit);
    else
        items = pool_host(in->pool, list->count, form->bytes, in->err);
    for (int n = 0; items && n < list->count; n++) {
        if (read_group(in, form->members, &list->items[n], items + n * form->bytes)) {
            error_add_context(in->err, "%s %d", form->noun, n + 1);
            return NULL;
        }
    }
    return items;
}

/* An optional member is left out while it is zero. */
static void print_groups(const struct group_form *form, const void *items, int count,
                         struct printer *printer)
{
    static const char zeros[sizeof(struct number_list)];

    print_text(printer, "(");
    for (int n = 0; n < count; n++) {
        print_text(printer, n == 0 ? form->first : form->next);
        for (const struct key *key = form->members; key->name; key++) {
            const char *field = (const char *)items + n * form->bytes + key->offset;

            if (!key->required && memcmp(field, zeros, key->size) == 0)
                continue;
            printer->key = key;
            print_text(printer, key->name);
            print_text(printer, " = ");
            key->type->print(field, printer);
            print_text(printer, "; ");
        }
        print_text(printer, "}");
    }
    print_text(printer, form->last);
}

static const struct group_form bed_form = {.noun = "bed",
                                           .members = bed_keys,
                                           .bytes = sizeof(struct bed_settings),
                                           .limit = SETTINGS_MAX_BEDS,
                                           .over_limit = "",
                                           .first = "\n    { ",
                                           .next = ",\n    { ",
                                           .last = "\n)"};

static int read_beds(const struct reader *in, const struct value *value, void *field)
{
    struct bed_list *beds = field;

    *beds = (struct bed_list){read_groups(in, &bed_form, value), value->count};
    return beds->items ? 0 : -1;
}

static void print_beds(const void *field, struct printer *printer)
{
    const struct bed_list *beds = field;

    print_groups(&bed_form, beds->items, beds->count, printer);
}

const struct key_type type_beds = {"list of groups", read_beds, print_beds};

static const struct group_form curve_form = {.noun = "curve",
                                             .members = curve_keys,
                                             .bytes = sizeof(struct curve_setting),
                                             .limit = SIMULATE_MAX_CURVES,
                                             .over_limit = ", so let regions share one",
                                             .first = "{ ",
                                             .next = ", { ",
                                             .last = ")"};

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

static int read_curves(const struct reader *in, const struct value *value, void *field)
{
    struct curve_list *curves = field;

    *curves = (struct curve_list){read_groups(in, &curve_form, value), value->count};
    for (int n = 0; curves->items && n < curves->count; n++)
        if (check_curve(&curves->items[n], in->err))
            return error_context(in->err, "curve %d", n + 1);
    return curves->items ? 0 : -1;
}

static void print_curves(const void *field, struct printer *printer)
{
    const struct curve_list *curves = field;

    print_groups(&curve_form, curves->items, curves->count, printer);
}

const struct key_type type_curves = {"list of groups", read_curves, print_curves};
