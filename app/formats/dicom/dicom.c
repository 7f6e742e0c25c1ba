#include "app/formats/dicom/dicom.h"

#include "app/files/module.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Old files have no preamble, and begin with a low element of group 2 or 8 and its short value. */
static bool begins_with_element(const uint8_t *bytes)
{
    const bool has_type = bytes[4] >= 'A' && bytes[4] <= 'Z' && bytes[5] >= 'A' && bytes[5] <= 'Z';
    const bool is_short = bytes[4] > 0 && bytes[4] % 2 == 0 && !bytes[5] && !bytes[6];

    return (bytes[0] == 2 || bytes[0] == 8) && !bytes[1] && bytes[2] <= 0x16 && !bytes[3] &&
           (has_type || is_short) && !bytes[7];
}

bool dicom_has_magic(const uint8_t *bytes, int64_t size)
{
    return size >= DICOM_MAGIC_BYTES &&
           (memcmp(bytes + DICOM_MAGIC_BYTES - 4, "DICM", 4) == 0 || begins_with_element(bytes));
}

static const struct dicom_calls *load_module(struct dicom_file *file, struct error *err)
{
    const struct dicom_calls *calls =
        module_symbol(DICOM_MODULE_FILE, DICOM_MODULE_SYMBOL, RTLD_LAZY, err);

    *file = (struct dicom_file){.set.calls = calls};
    if (!calls)
        error_add_context(err, "DICOM needs " DICOM_MODULE_FILE ", which is built and installed "
                               "with the program");
    return calls;
}

static int take(const char *path, struct toolkit_file *opened, const struct toolkit_cause *cause,
                struct dicom_file *file, struct error *err)
{
    if (!opened)
        return error_input(err, "%s is a truncated or damaged DICOM file: %s", path, cause->text);
    file->file = opened;
    file->set.item = file->set.calls->data_set(opened);
    return 0;
}

int dicom_open(const char *path, struct dicom_file *file, struct error *err)
{
    const struct dicom_calls *calls = load_module(file, err);
    struct toolkit_cause cause = {""};

    return calls ? take(path, calls->open(path, &cause), &cause, file, err) : -1;
}

int dicom_parse(const char *path, const uint8_t *bytes, int64_t size, struct dicom_file *file,
                struct error *err)
{
    const struct dicom_calls *calls = load_module(file, err);
    struct toolkit_cause cause = {""};

    return calls ? take(path, calls->parse(bytes, size, &cause), &cause, file, err) : -1;
}

int dicom_create(struct dicom_file *file, struct error *err)
{
    const struct dicom_calls *calls = load_module(file, err);

    return calls ? take("", calls->create(), &(struct toolkit_cause){""}, file, err) : -1;
}

void dicom_close(struct dicom_file *file)
{
    if (file->file)
        file->set.calls->close(file->file);
    *file = (struct dicom_file){0};
}

struct dicom_item dicom_item_at(struct dicom_item parent, uint32_t tag, int index)
{
    return (struct dicom_item){parent.calls,
                               parent.item ? parent.calls->item(parent.item, tag, index) : NULL};
}

struct dicom_text dicom_text(struct dicom_item item, uint32_t tag)
{
    struct dicom_text value = {""};

    if (item.item)
        item.calls->text(item.item, tag, value.text, sizeof value.text);
    return value;
}

bool dicom_has_value(struct dicom_item item, uint32_t tag, const char *word)
{
    struct dicom_text values = dicom_text(item, tag);

    for (char *rest = values.text; rest;)
        if (strcmp(strsep(&rest, "\\"), word) == 0)
            return true;
    return false;
}

bool dicom_numbers(struct dicom_item item, uint32_t tag, int count, double *values)
{
    const struct dicom_text all = dicom_text(item, tag);
    const char *text = all.text;

    for (int n = 0; n < count; n++) {
        char *end = NULL;

        values[n] = strtod(text, &end);
        if (end == text || !isfinite(values[n]) || (*end != '\\' && *end != '\0'))
            return false;
        text = end + (*end == '\\');
    }
    return true;
}

double dicom_number(struct dicom_item item, uint32_t tag, double fallback)
{
    double value = 0;

    return dicom_numbers(item, tag, 1, &value) ? value : fallback;
}

int dicom_count(struct dicom_item item, uint32_t tag, int fallback)
{
    const double value = dicom_number(item, tag, -1);

    return value >= 0 && value <= INT_MAX && value == floor(value) ? (int)value : fallback;
}
