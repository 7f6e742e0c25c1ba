/* The types of key that hold numbers. */
#include "app/config/keys.h"
#include "app/files/text.h"
#include "priors/gibbs.h"

#include <ctype.h>
#include <string.h>

void key_describe_range(const struct key *key, char *text, size_t size)
{
    const struct number_text low = text_of_number(key->low), high = text_of_number(key->high);

    if (key->low == key->high || isinf(key->low))
        snprintf(text, size, "%s", "");
    else if (isinf(key->high))
        snprintf(text, size, key->above_low ? "above %s" : "%s or more", low.text);
    else
        snprintf(text, size, key->above_low ? "above %s, up to %s" : "%s to %s", low.text,
                 high.text);
}

static int read_number(const struct reader *in, const struct value *value, void *field)
{
    double *number = field;
    char range[96];

    if (value_to_number(value, number, in->err))
        return -1;
    if (fabs(*number) > 1e30) /* much of the arithmetic is in single precision */
        return error_input(in->err, "%g is too large", *number);
    if (*number >= in->key->low && *number <= in->key->high &&
        !(in->key->above_low && *number == in->key->low))
        return 0;
    key_describe_range(in->key, range, sizeof range);
    return error_input(in->err, "%s is out of range; it must be %s", text_of_number(*number).text,
                       range);
}

static void print_one_number(const void *field, struct printer *printer)
{
    print_number(printer, *(const double *)field);
}

const struct key_type type_number = {"number", read_number, print_one_number};

static int read_integer(const struct reader *in, const struct value *value, void *field)
{
    double number = 0;

    if (read_number(in, value, &number))
        return -1;
    if (number != rint(number))
        return value_mismatch(value, "a whole number", in->err);
    *(int *)field = (int)number;
    return 0;
}

static void print_integer(const void *field, struct printer *printer)
{
    print_number(printer, *(const int *)field);
}

const struct key_type type_integer = {"whole number", read_integer, print_integer};

static int read_count_or_auto(const struct reader *in, const struct value *value, void *field)
{
    *(int *)field = 0;
    if (!value_is_text(value) || strpbrk(value->text, "0123456789"))
        return read_integer(in, value, field);
    if (strcasecmp(value->text, "auto") != 0)
        return value_mismatch(value, "a whole number or \"auto\"", in->err);
    return 0;
}

static void print_count_or_auto(const void *field, struct printer *printer)
{
    if (*(const int *)field == 0)
        print_quoted(printer, "auto");
    else
        print_integer(field, printer);
}

const struct key_type type_count_or_auto = {"`\"auto\"` or whole number", read_count_or_auto,
                                            print_count_or_auto};

static int read_boolean(const struct reader *in, const struct value *value, void *field)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};

    *(bool *)field = value->number != 0;
    for (int n = 0; value->kind == VALUE_WORD && n < COUNT_OF(words); n++) {
        *(bool *)field = n % 2;
        if (strcasecmp(value->text, words[n]) == 0)
            return 0;
    }
    return value->kind == VALUE_BOOLEAN ? 0 : value_mismatch(value, "true or false", in->err);
}

static void print_boolean(const void *field, struct printer *printer)
{
    print_text(printer, *(const bool *)field ? "true" : "false");
}

const struct key_type type_boolean = {"true or false", read_boolean, print_boolean};

/* An array in the key's field, whose length follows from the field's size. */
struct array_form {
    const struct key_type *item;
    size_t item_bytes;
    int count;
    bool one_for_all;
};

static struct array_form form_of(const struct key *key)
{
    const bool whole = key->type == &type_integers;
    const size_t bytes = whole ? sizeof(int) : sizeof(double);

    return (struct array_form){whole ? &type_integer : &type_number, bytes,
                               (int)(key->size / bytes), !whole && key->type != &type_numbers};
}

static int read_array(const struct reader *in, const struct value *value, void *field)
{
    const struct array_form form = form_of(in->key);
    struct value list;
    char what[96];

    if (value_as_list(value, ",; x", in->pool, &list, in->err))
        return -1;
    if (list.count != form.count && !(form.one_for_all && list.count == 1)) {
        snprintf(what, sizeof what, "%sa list of %d numbers%s",
                 form.one_for_all ? "one number or " : "", form.count,
                 list.count > 1 && form.item == &type_number ? " (with no decimal comma)" : "");
        return value_mismatch(value, what, in->err);
    }
    for (int n = 0; n < form.count; n++)
        if (form.item->read(in, &list.items[n % list.count], (char *)field + n * form.item_bytes))
            return -1;
    return 0;
}

static void print_items(const void *items, int count, struct printer *printer)
{
    const struct array_form form = form_of(printer->key);

    for (int n = 0; n < count; n++) {
        print_text(printer, n == 0 ? "(" : ", ");
        form.item->print((const char *)items + n * form.item_bytes, printer);
    }
    print_text(printer, ")");
}

static void print_array(const void *field, struct printer *printer)
{
    const struct array_form form = form_of(printer->key);
    const double *numbers = field;

    if (form.one_for_all && numbers[0] == numbers[1] && numbers[0] == numbers[form.count - 1])
        print_number(printer, numbers[0]);
    else
        print_items(field, form.count, printer);
}

const struct key_type type_integers = {"whole numbers", read_array, print_array};
const struct key_type type_numbers = {"numbers", read_array, print_array};
const struct key_type type_one_or_two = {"one number or two", read_array, print_array};
const struct key_type type_one_or_three = {"one number or three", read_array, print_array};

/* Finds "1,05", and commas inside numbers that blanks separate, as in "30,5 60,5". */
static bool has_decimal_commas(const char *typed)
{
    bool tight_comma = false, bare_blank = false;

    for (const char *c = typed; *c; c++) {
        if (!isdigit((unsigned char)*c))
            continue;
        if (text_is_decimal_comma(c + 1))
            return true;
        tight_comma |= c[1] == ',' && isdigit((unsigned char)c[2]);
        bare_blank |= c[1] == ' ' && isdigit((unsigned char)c[1 + strspn(c + 1, " ")]);
    }
    return tight_comma && bare_blank;
}

static int read_number_list(const struct reader *in, const struct value *value, void *field)
{
    struct value list;

    if (value->kind == VALUE_WORD && has_decimal_commas(value->text))
        return error_input(in->err, "\"%s\" seems to have decimal commas; write decimal points",
                           value->text);
    if (value_as_list(value, ",; ", in->pool, &list, in->err))
        return -1;
    if (list.count == 0)
        return value_mismatch(value, "at least one number", in->err);

    double *numbers = pool_host(in->pool, list.count, sizeof *numbers, in->err);
    if (!numbers)
        return -1;
    for (int n = 0; n < list.count; n++)
        if (read_number(in, &list.items[n], &numbers[n]))
            return -1;
    *(struct number_list *)field = (struct number_list){numbers, list.count};
    return 0;
}

static void print_number_list(const void *field, struct printer *printer)
{
    const struct number_list *list = field;

    print_items(list->values, list->count, printer);
}

const struct key_type type_number_list = {"list of numbers", read_number_list, print_number_list};

/* Users write weights as STIR does, in planes of rows: [z][y][x]. */
static int read_weights_along(const struct reader *in, const struct value *value, int axis,
                              int voxel[3], const int box[3], float *weights)
{
    double weight = 0;

    if (axis < 0) {
        if (read_number(in, value, &weight))
            return -1;
        weights[(voxel[0] * box[1] + voxel[1]) * box[2] + voxel[2]] = (float)weight;
        return 0;
    }
    if (value->kind != VALUE_LIST || value->count != box[axis])
        return value_mismatch(value, "rows, and planes, of equal length", in->err);
    for (voxel[axis] = 0; voxel[axis] < box[axis]; voxel[axis]++)
        if (read_weights_along(in, &value->items[voxel[axis]], axis - 1, voxel, box, weights))
            return -1;
    return 0;
}

static int read_weights(const struct reader *in, const struct value *value, void *field)
{
    struct weights_setting *weights = field;
    const struct value *part = value;

    for (int axis = 2; axis >= 0; axis--, part = part->items) {
        if (part->kind != VALUE_LIST)
            return value_mismatch(value, "a list of planes, each a list of rows of numbers",
                                  in->err);
        if (part->count % 2 == 0 || part->count > GIBBS_MAX_BOX)
            return error_input(in->err,
                               "a side has %d weights; that must be an odd number up to %d",
                               part->count, GIBBS_MAX_BOX);
        weights->box[axis] = part->count;
    }

    const int *box = weights->box;
    float *values = pool_host(in->pool, (int64_t)box[0] * box[1] * box[2], sizeof *values, in->err);
    weights->values = values;
    return values ? read_weights_along(in, value, 2, (int[3]){0}, box, values) : -1;
}

static void print_weights(const void *field, struct printer *printer)
{
    const struct weights_setting *weights = field;
    const int *box = weights->box;

    for (int z = 0; z < box[2]; z++) {
        print_text(printer, z == 0 ? "((" : "), (");
        for (int y = 0; y < box[1]; y++) {
            double row[GIBBS_MAX_BOX];

            for (int x = 0; x < box[0]; x++)
                row[x] = weights->values[(x * box[1] + y) * box[2] + z];
            print_text(printer, y == 0 ? "" : ", ");
            print_items(row, box[0], printer);
        }
    }
    print_text(printer, "))");
}

const struct key_type type_weights = {"nested lists of numbers", read_weights, print_weights};
