/* The types of key that hold words, paths and volumes. */
#include "app/config/keys.h"
#include "app/files/file.h"
#include "app/files/text.h"
#include "priors/gibbs.h"

#include <ctype.h>
#include <string.h>

static void print_word(const void *field, struct printer *printer)
{
    const struct key *key = printer->key;

    if (key->type == &type_choice)
        print_quoted(printer, key->words[*(const int *)field]);
    else
        print_quoted(printer, key->type == &type_name ? field : *(const char *const *)field);
}

/* Paths are absolute; anything else is a scanner's preset, or a word. */
static void print_file(const void *field, struct printer *printer)
{
    const char *path = *(const char *const *)field;

    if ((printer->key->type == &type_scanner || printer->key->type == &type_poses) && *path != '/')
        print_quoted(printer, path);
    else
        print_path(printer, path);
}

static int read_choice(const struct reader *in, const struct value *value, void *field)
{
    return value_to_choice(value, in->key->words, field, in->err);
}

static int read_text(const struct reader *in, const struct value *value, void *field)
{
    const char *text = NULL;

    if (value_to_text(value, &text, in->err))
        return -1;
    if (in->key->type == &type_text)
        *(const char **)field = text;
    else if (snprintf(field, in->key->size, "%s", text) >= (int)in->key->size)
        return error_input(in->err, "the name is longer than %d bytes", (int)in->key->size - 1);
    return 0;
}

static int read_potential(const struct reader *in, const struct value *value, void *field)
{
    int index = 0;

    if (value_to_choice(value, gibbs_potential_names(), &index, in->err))
        return -1;
    *(const char **)field = gibbs_potential_names()[index];
    return 0;
}

/* As an output, a Windows path would become one odd file name that nobody looks for. */
static int read_path(const struct reader *in, const struct value *value, void *field)
{
    const char *text = in->key->type == &type_output && value_is_text(value) ? value->text : "";

    if (strchr(text, '\\') || (isalpha((unsigned char)*text) && text_starts_with(text + 1, ":/")))
        return error_input(in->err, "\"%s\" is a path of Windows; write paths with / and no drive",
                           text);
    return value_to_path(value, in->pool, field, in->err);
}

static int read_scanner(const struct reader *in, const struct value *value, void *field)
{
    const char *presets[64] = {0};
    int index = 0;

    if (value_is_text(value) && strpbrk(value->text, "./"))
        return read_path(in, value, field);
    for (int n = 0; n + 1 < COUNT_OF(presets); n++)
        presets[n] = scanner_preset_name(n);
    if (value_to_choice(value, presets, &index, in->err))
        return -1;
    *(const char **)field = presets[index];
    return 0;
}

static int read_poses(const struct reader *in, const struct value *value, void *field)
{
    static const char *const words[] = {"estimate", "none", NULL};
    int index = 0;

    if (!value_is_text(value) || strpbrk(value->text, "./"))
        return read_path(in, value, field);
    if (value_to_choice(value, words, &index, in->err)) {
        text_append(in->err->message, sizeof in->err->message, ", or the path of a file of poses");
        return -1;
    }
    *(const char **)field = index == 0 ? words[0] : NULL;
    return 0;
}

static const char *const alignments[] = {"affine", "centre", "centre-xyz", NULL};
static const char *const keywords[] = {"", "auto", "nema", "cylinder", "brain", "hessian", NULL};

static int read_keyword(const struct reader *in, const struct value *value,
                        struct volume_setting *volume)
{
    int index = 0;

    if (value_to_choice(value, in->key->words, &index, in->err)) {
        text_append(in->err->message, sizeof in->err->message, ", or the path of a volume");
        return -1;
    }
    if (value_to_choice(value, keywords, &index, in->err))
        return -1;
    volume->keyword = (enum volume_keyword)index;
    return 0;
}

static int read_volume(const struct reader *in, const struct value *value, void *field)
{
    struct volume_setting *volume = field;
    int align = ALIGN_AFFINE;

    *volume = (struct volume_setting){0};
    if (in->key->words && value_is_text(value) && !strpbrk(value->text, "./"))
        return read_keyword(in, value, volume);
    if (value->kind != VALUE_GROUP)
        return value_to_path(value, in->pool, &volume->file, in->err);

    if (value_check_members(value, (const char *const[]){"file", "align", NULL}, in->err))
        return -1;
    const struct value *file = value_member(value, "file"), *how = value_member(value, "align");
    if (!file)
        return error_input(in->err, "the volume needs a file");
    if (how && value_to_choice(how, alignments, &align, in->err))
        return -1;
    volume->align = (enum volume_align)align;
    return value_to_path(file, in->pool, &volume->file, in->err);
}

static void print_volume(const void *field, struct printer *printer)
{
    const struct volume_setting *volume = field;

    if (!volume->file) {
        print_quoted(printer, keywords[volume->keyword]);
    } else if (volume->align == ALIGN_AFFINE) {
        print_path(printer, volume->file);
    } else {
        print_text(printer, "{ file = ");
        print_path(printer, volume->file);
        print_text(printer, "; align = ");
        print_quoted(printer, alignments[volume->align]);
        print_text(printer, "; }");
    }
}

static int read_volume_list(const struct reader *in, const struct value *value, void *field)
{
    struct value list;
    const char *path = NULL;

    /* A word that names a file is that file, whatever commas it has. */
    if (value->kind == VALUE_WORD &&
        value_to_path(value, in->pool, &path, &(struct error){0}) == 0 && file_exists(path))
        list = (struct value){.items = value, .count = 1};
    else if (value_as_list(value, ",;", in->pool, &list, in->err))
        return -1;

    struct volume_setting *items = pool_host(in->pool, list.count, sizeof *items, in->err);
    if (!items)
        return -1;
    for (int n = 0; n < list.count; n++)
        if (read_volume(in, &list.items[n], &items[n]))
            return -1;
    *(struct volume_list *)field = (struct volume_list){items, list.count};
    return 0;
}

static void print_volume_list(const void *field, struct printer *printer)
{
    const struct volume_list *list = field;

    print_text(printer, list->count == 1 ? "" : "(");
    for (int n = 0; n < list->count; n++) {
        print_text(printer, n == 0 ? "" : ", ");
        print_volume(&list->items[n], printer);
    }
    print_text(printer, list->count == 1 ? "" : ")");
}

const struct key_type type_choice = {"", read_choice, print_word};
const struct key_type type_text = {"text", read_text, print_word};
const struct key_type type_potential = {"", read_potential, print_word};
const struct key_type type_name = {"text", read_text, print_word};
const struct key_type type_input = {"file", read_path, print_file};
const struct key_type type_series = {"DICOM folder or file", read_path, print_file};
const struct key_type type_output = {"path", read_path, print_file};
const struct key_type type_scanner = {"preset or file", read_scanner, print_file};
const struct key_type type_poses = {"\"estimate\", \"none\" or file", read_poses, print_file};
const struct key_type type_volume = {"volume", read_volume, print_volume};
const struct key_type type_volume_list = {"volume, or list of volumes", read_volume_list,
                                          print_volume_list};

static int read_choices(const struct reader *in, const struct value *value, void *field)
{
    struct value list;

    *(uint64_t *)field = 0;
    if (value_as_list(value, ",; ", in->pool, &list, in->err))
        return -1;
    for (int n = 0, index = 0; n < list.count; n++) {
        if (value_to_choice(&list.items[n], in->key->words, &index, in->err))
            return -1;
        *(uint64_t *)field |= UINT64_C(1) << index;
    }
    return 0;
}

static void print_choices(const void *field, struct printer *printer)
{
    const char *separator = "";

    print_text(printer, "(");
    for (int n = 0; printer->key->words[n]; n++)
        if (*(const uint64_t *)field >> n & 1) {
            print_text(printer, separator);
            print_quoted(printer, printer->key->words[n]);
            separator = ", ";
        }
    print_text(printer, ")");
}

const struct key_type type_choices = {"a list of those", read_choices, print_choices};
