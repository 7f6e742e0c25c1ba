#include "app/formats/petsird/yardl.h"

uint64_t yardl_long_varint(const uint8_t **at, const uint8_t *end)
{
    uint64_t value = 0;

    for (int shift = 0; *at && *at < end; shift = min_int(shift + 7, 70)) {
        const uint8_t byte = *(*at)++;

        if (shift < 63)
            value |= (uint64_t)(byte & 0x7f) << shift;
        else if (byte & 0x7f)
            value = UINT64_MAX;
        if (byte < 0x80)
            return value;
    }
    *at = NULL;
    return 0;
}

/* A varint ends with the first byte whose top bit is clear, so those are counted, eight at once. */
const uint8_t *yardl_skip_varints(const uint8_t *at, const uint8_t *end, int64_t count)
{
    const uint64_t ones = 0x0101010101010101U;

    for (; count > 8 && end - at >= 8; at += 8) {
        uint64_t word;

        memcpy(&word, at, 8);
        count -= (int64_t)((~word >> 7 & ones) * ones >> 56);
    }
    for (; count > 0 && at < end; at++)
        count -= *at < 0x80;
    return count == 0 ? at : NULL;
}

static const uint8_t *skip_bytes(const uint8_t *at, const uint8_t *end, uint64_t bytes)
{
    return at && bytes <= (uint64_t)(end - at) ? at + bytes : NULL;
}

static struct yardl_value chosen_case(struct yardl_value value)
{
    if (value.at == value.end || *value.at >= value.type->member_count)
        return (struct yardl_value){0};
    return (struct yardl_value){value.type->members[*value.at].type, value.at + 1, value.end};
}

static struct yardl_value unwrapped(struct yardl_value value)
{
    while (value.type && value.type->kind == YARDL_UNION)
        value = chosen_case(value);
    return value;
}

/* No type is empty, so a count is bounded by the bytes that remain. */
static struct yardl_list checked_list(struct yardl_value first, double count, uint64_t columns)
{
    const int64_t item_bytes = max_int64(1, max_int64(first.type->bytes, first.type->varints));

    if (!first.at || !(count * (double)item_bytes <= (double)(first.end - first.at)))
        return (struct yardl_list){0};
    return (struct yardl_list){first, (int64_t)count, count > 0 ? (int64_t)columns : 0};
}

struct yardl_list yardl_items(struct yardl_value value)
{
    value = unwrapped(value);

    const struct yardl_type *type = value.type;
    if (!type || type->kind != YARDL_LIST)
        return (struct yardl_list){.next.at = value.at};
    value.type = type->item;
    if (type->length > 0)
        return checked_list(value, (double)type->length, (uint64_t)type->columns);

    const uint64_t rank =
        type->rank < 0 ? yardl_long_varint(&value.at, value.end) : (uint64_t)type->rank;
    uint64_t size = 0;
    double count = 1;
    for (uint64_t n = 0; n < rank && value.at; n++) {
        size = yardl_long_varint(&value.at, value.end);
        count *= (double)size;
    }
    return checked_list(value, count, rank == 2 ? size : 0);
}

/* NOLINTBEGIN(misc-no-recursion): as deep as the types, which yardl_open has bounded */
static const uint8_t *skip_items(struct yardl_list list)
{
    struct yardl_value item = list.next;

    if (!item.at || list.count == 0)
        return item.at;
    if (item.type->bytes > 0)
        return item.at + list.count * item.type->bytes;
    if (item.type->varints > 0)
        return yardl_skip_varints(item.at, item.end, list.count * item.type->varints);
    for (int64_t n = 0; n < list.count && item.at; n++)
        item.at = yardl_skip(item);
    return item.at;
}

static const uint8_t *skip_stream(struct yardl_value stream)
{
    struct yardl_value item = {stream.type->item, stream.at, stream.end};

    for (uint64_t count = 1; count > 0 && item.at;) {
        count = yardl_long_varint(&item.at, item.end);
        item.at = skip_items(checked_list(item, (double)count, 0));
    }
    return item.at;
}

const uint8_t *yardl_skip(struct yardl_value value)
{
    const struct yardl_type *type = value.type;
    const uint8_t *at = value.at, *end = value.end;

    if (!type || !at)
        return at;
    if (type->bytes > 0)
        return skip_bytes(at, end, (uint64_t)type->bytes);
    if (type->varints > 0)
        return yardl_skip_varints(at, end, type->varints);
    if (type->kind == YARDL_UNION)
        return yardl_skip(chosen_case(value));
    if (type->kind == YARDL_LIST)
        return skip_items(yardl_items(value));
    if (type->kind == YARDL_STREAM)
        return skip_stream(value);
    if (type->kind == YARDL_STRING) {
        const uint64_t bytes = yardl_long_varint(&at, end);

        return skip_bytes(at, end, bytes);
    }
    for (int n = 0; n < type->member_count && at; n++)
        at = yardl_skip((struct yardl_value){type->members[n].type, at, end});
    return at;
}
/* NOLINTEND(misc-no-recursion) */

static struct yardl_value one_field(struct yardl_value record, const char *name, size_t length)
{
    const struct yardl_type *type = record.type;

    for (int n = 0; type && type->kind == YARDL_RECORD && n < type->member_count; n++) {
        const struct yardl_member *member = &type->members[n];

        record.type = member->type;
        if (strlen(member->name) == length && memcmp(member->name, name, length) == 0)
            return unwrapped(record);
        record.at = yardl_skip(record);
    }
    return (struct yardl_value){0};
}

struct yardl_value yardl_field(struct yardl_value record, const char *path)
{
    for (;; path++) {
        const size_t length = strcspn(path, ".");

        record = one_field(unwrapped(record), path, length);
        path += length;
        if (!*path)
            return record;
    }
}

double yardl_number(struct yardl_value value)
{
    value = unwrapped(value);
    if (!value.type || value.type->kind > YARDL_FLOAT)
        return NAN;
    if (value.type->kind == YARDL_FLOAT) {
        float narrow = 0;
        double wide = 0;

        memcpy(value.type->bytes == 4 ? (void *)&narrow : (void *)&wide, value.at,
               (size_t)value.type->bytes);
        return narrow + wide;
    }

    const uint64_t stored = yardl_long_varint(&value.at, value.end), half = stored / 2;
    if (value.type->kind == YARDL_UNSIGNED)
        return (double)stored;
    return stored % 2 ? -1 - (double)half : (double)half;
}

void yardl_text(struct yardl_value value, char *text, size_t size)
{
    size_t length = 0;

    value = unwrapped(value);
    if (value.type && value.type->kind == YARDL_STRING)
        length =
            (size_t)min_int64((int64_t)yardl_long_varint(&value.at, value.end), (int64_t)size - 1);
    for (size_t n = 0; n < length && value.at; n++)
        text[n] = (char)(value.at[n] >= ' ' && value.at[n] <= '~' ? value.at[n] : '?');
    text[length] = 0;
}

struct yardl_value yardl_next(struct yardl_list *list)
{
    const struct yardl_value item = list->next;

    if (list->count == 0)
        return (struct yardl_value){0};
    list->next.at = yardl_skip(item);
    list->count--;
    return item;
}

struct yardl_value yardl_item(struct yardl_value list, int64_t index)
{
    struct yardl_list items = yardl_items(list);

    if (index >= items.count)
        return (struct yardl_value){0};
    items.count = index;
    items.next.at = skip_items(items);
    return items.next;
}

void yardl_floats(struct yardl_list list, float *values)
{
    if (list.count > 0 && list.next.type->kind == YARDL_FLOAT && list.next.type->bytes == 4) {
        memcpy(values, list.next.at, (size_t)list.count * sizeof *values);
        return;
    }
    while (list.count > 0) {
        const double value = yardl_number(yardl_next(&list));

        *values++ = fabs(value) < 1e38 ? (float)value : NAN;
    }
}

struct yardl_list yardl_next_row(struct yardl_list *matrix)
{
    if (matrix->columns == 0 || matrix->count == 0)
        return yardl_items(yardl_next(matrix));

    const struct yardl_list row = {matrix->next, matrix->columns, 0};
    matrix->next.at = skip_items(row);
    matrix->count -= row.count;
    return row;
}
