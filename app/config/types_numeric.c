/* The types of key that hold numbers. */
#include "app/config/keys.h"
#include "app/files/text.h"
#include "priors/gibbs.h"

#include <ctype.h>
#include <stdlib.h>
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

static bool is_whole(const struct key *key)
{
    return key->type == &type_integer || key->type == &type_integers ||
           key->type == &type_count_or_auto;
}

static size_t item_bytes(const struct key *key)
{
    return is_whole(key) ? sizeof(int) : sizeof(double);
}

/* Into an int or a double, as the key's type says. */
static int read_number(const struct reader *in, const struct value *value, void *field)
{
    const struct key *key = in->key;
    double number = 0;
    char range[96];

    if (value_to_number(value, &number, in->err))
        return -1;
    if (fabs(number) > 1e30) /* much of the arithmetic is in single precision */
        return error_input(in->err, "%g is too large", number);
    if (number < key->low || number > key->high || (key->above_low && number == key->low)) {
        key_describe_range(key, range, sizeof range);
        return error_input(in->err, "%s is out of range; it must be %s",
                           text_of_number(number).text, range);
    }
    if (is_whole(key) && number != rint(number))
        return value_mismatch(value, "a whole number", in->err);
    if (is_whole(key))
        *(int *)field = (int)number;
    else
        *(double *)field = number;
    return 0;
}

static int read_count_or_auto(const struct reader *in, const struct value *value, void *field)
{
    *(int *)field = 0;
    if (!value_is_text(value) || strpbrk(value->text, "0123456789"))
        return read_number(in, value, field);
    if (strcasecmp(value->text, "auto") != 0)
        return value_mismatch(value, "a whole number or \"auto\"", in->err);
    return 0;
}

static void print_number(const void *field, struct printer *printer)
{
    const double number = is_whole(printer->key) ? *(const int *)field : *(const double *)field;

    if (printer->key->type == &type_count_or_auto && number == 0)
        print_quoted(printer, "auto");
    else
        print_text(printer, text_of_number(number).text);
}

const struct key_type type_number = {"number", read_number, print_number};
const struct key_type type_integer = {"whole number", read_number, print_number};
const struct key_type type_count_or_auto = {"`\"auto\"` or whole number", read_count_or_auto,
                                            print_number};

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

static bool takes_one_for_all(const struct key *key)
{
    return key->type == &type_one_or_two || key->type == &type_one_or_three;
}

/* The array's length follows from the field's size. */
static int read_array(const struct reader *in, const struct value *value, void *field)
{
    const int count = (int)(in->key->size / item_bytes(in->key));
    struct value list;
    char what[96];

    if (value_as_list(value, ",; x", in->pool, &list, in->err))
        return -1;
    if (list.count != count && !(takes_one_for_all(in->key) && list.count == 1)) {
        snprintf(what, sizeof what, "%sa list of %d numbers%s",
                 takes_one_for_all(in->key) ? "one number or " : "", count,
                 list.count > 1 && !is_whole(in->key) ? " (with no decimal comma)" : "");
        return value_mismatch(value, what, in->err);
    }
    for (int n = 0; n < count; n++)
        if (read_number(in, &list.items[n % list.count], (char *)field + n * item_bytes(in->key)))
            return -1;
    return 0;
}

static void print_items(const void *items, int count, struct printer *printer)
{
    for (int n = 0; n < count; n++) {
        print_text(printer, n == 0 ? "(" : ", ");
        print_number((const char *)items + n * item_bytes(printer->key), printer);
    }
    print_text(printer, ")");
}

static void print_array(const void *field, struct printer *printer)
{
    const int count = (int)(printer->key->size / item_bytes(printer->key));
    const double *all = takes_one_for_all(printer->key) ? field : NULL;

    if (all && all[0] == all[1] && all[0] == all[count - 1])
        print_number(field, printer);
    else
        print_items(field, count, printer);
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

enum {
    MAX_LIST_NUMBERS = 1 << 20
};

/* Turns "6 x 10" into "6x10", since blanks also separate items. */
static const char *join_repeats(const char *text, const struct reader *in)
{
    static const char signs[] = "xX*\xc3\x97";
    char *joined = pool_host(in->pool, (int64_t)strlen(text) + 1, 1, in->err);

    for (size_t length = 0; joined && *text; text++) {
        const char next = text[strspn(text, " ")];

        if (*text != ' ' || !(strchr(signs, next) || (length && strchr(signs, joined[length - 1]))))
            joined[length++] = *text;
    }
    return joined;
}

/* An item such as 6x10 or 6*10 stands for six tens. `*item` is left with the number. */
static int read_repeats(const struct reader *in, struct value *item, int *repeats)
{
    static const char *const signs[] = {"x", "X", "*", "\xc3\x97"};
    const char *text = value_is_text(item) ? item->text : "";
    const char *sign = text + strspn(text, "0123456789");

    *repeats = 1;
    for (int n = 0; n < COUNT_OF(signs) && sign > text; n++) {
        const char *at = sign + strspn(sign, " ");
        const long count = strtol(text, NULL, 10);

        if (!text_starts_with(at, signs[n]))
            continue;
        if (count < 1 || count > SETTINGS_MAX_FRAMES)
            return error_input(in->err, "\"%s\": a number can be repeated 1 to %d times", text,
                               SETTINGS_MAX_FRAMES);
        *repeats = (int)count;
        item->kind = VALUE_WORD;
        item->text = at + strlen(signs[n]) + strspn(at + strlen(signs[n]), " ");
    }
    return 0;
}

static int read_number_list(const struct reader *in, const struct value *value, void *field)
{
    const bool has_signs = value_is_text(value) && strpbrk(value->text, "xX*\xc3");
    struct value typed = *value, list;
    double *numbers = NULL;
    int64_t count = 0;

    typed.kind = has_signs ? VALUE_WORD : typed.kind;
    if (typed.kind == VALUE_WORD && has_decimal_commas(typed.text))
        return error_input(in->err, "\"%s\" seems to have decimal commas; write decimal points",
                           typed.text);
    if (has_signs && !(typed.text = join_repeats(typed.text, in)))
        return -1;
    if (value_as_list(&typed, ",; ", in->pool, &list, in->err))
        return -1;
    if (list.count == 0)
        return value_mismatch(value, "at least one number", in->err);

    /* The first pass counts. */
    for (int pass = 0; pass < 2; pass++) {
        count = 0;
        for (int n = 0, repeats = 0; n < list.count; n++) {
            struct value item = list.items[n];
            double number = 0;

            if (read_repeats(in, &item, &repeats) || read_number(in, &item, &number))
                return -1;
            for (int k = 0; numbers && k < repeats; k++)
                numbers[count + k] = number;
            count += repeats;
        }
        if (count > MAX_LIST_NUMBERS)
            return error_input(in->err, "the limit is %d numbers", MAX_LIST_NUMBERS);
        if (!numbers && !(numbers = pool_host(in->pool, count, sizeof *numbers, in->err)))
            return -1;
    }
    *(struct number_list *)field = (struct number_list){numbers, (int)count};
    return 0;
}

static void print_number_list(const void *field, struct printer *printer)
{
    const struct number_list *list = field;

    print_items(list->values, list->count, printer);
}

const struct key_type type_number_list = {"list of numbers", read_number_list, print_number_list};

/* "1e3" is a number, although it has a letter. */
static bool is_keyword(const struct value *value)
{
    return value_is_text(value) && isalpha((unsigned char)*value->text);
}

static int read_calibration(const struct reader *in, const struct value *value, void *field)
{
    if (!is_keyword(value))
        return read_number(in, value, field);
    *(double *)field = CALIBRATION_FROM_HEADER;
    return strcasecmp(value->text, "header") == 0
               ? 0
               : value_mismatch(value, "a number or \"header\"", in->err);
}

static void print_calibration(const void *field, struct printer *printer)
{
    if (*(const double *)field == CALIBRATION_FROM_HEADER)
        print_quoted(printer, "header");
    else
        print_number(field, printer);
}

const struct key_type type_calibration = {"number", read_calibration, print_calibration};

static int read_dead_time(const struct reader *in, const struct value *value, void *field)
{
    struct number_list factors = {0};
    int method = DEAD_TIME_GIVEN;

    if (is_keyword(value) ? value_to_choice(value, in->key->words, &method, in->err)
                          : read_number_list(in, value, &factors))
        return -1;
    *(struct dead_time_setting *)field =
        (struct dead_time_setting){factors.values, factors.count, (enum dead_time_method)method};
    return 0;
}

static void print_dead_time(const void *field, struct printer *printer)
{
    const struct dead_time_setting *setting = field;

    if (setting->method == DEAD_TIME_GIVEN)
        print_items(setting->values, setting->count, printer);
    else
        print_quoted(printer, printer->key->words[setting->method]);
}

const struct key_type type_dead_time = {"list of numbers", read_dead_time, print_dead_time};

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
            double row[GIBBS_MAX_BOX] = {0};

            for (int x = 0; x < box[0]; x++)
                row[x] = weights->values[(x * box[1] + y) * box[2] + z];
            print_text(printer, y == 0 ? "" : ", ");
            print_items(row, box[0], printer);
        }
    }
    print_text(printer, "))");
}

const struct key_type type_weights = {"nested lists of numbers", read_weights, print_weights};
