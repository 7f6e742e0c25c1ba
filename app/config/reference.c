/* Prints docs/settings.md from the table of keys. */
#include "app/config/keys.h"
#include "app/files/text.h"
#include "priors/gibbs.h"

#include <string.h>

static void print_values(FILE *stream, const struct key *key)
{
    const char *const *words = key->type == &type_potential ? gibbs_potential_names() : key->words;
    char text[256] = "", range[96];

    for (; words && *words; words++)
        if (**words)
            text_append(text, sizeof text, "%s`\"%s\"`", *text ? ", " : "", *words);
    if (*text && *key->type->description)
        text_append(text, sizeof text, " or ");
    if (key->type == &type_integers || key->type == &type_numbers)
        text_append(text, sizeof text, "%zu ",
                    key->size / (key->type == &type_integers ? sizeof(int) : sizeof(double)));
    key_describe_range(key, range, sizeof range);
    fprintf(stream, "%s%s%s%s", text, key->type->description, *range ? ": " : "", range);
}

static void print_row(FILE *stream, const struct key *key)
{
    const bool word = key->words || key->type == &type_count_or_auto;

    fprintf(stream, "| `%s` | ", key->name);
    print_values(stream, key);
    if (key->fallback)
        fprintf(stream, word ? " | `\"%s\"`" : " | `%s`", key->fallback);
    else
        fprintf(stream, " | %s", key->required ? "required" : key->otherwise ? key->otherwise : "");
    fprintf(stream, " | %s", key->doc);
    if (key->needs || (key->when && key->when != &with_pet && key->when != &with_rings))
        fprintf(stream, " Only with %s.", key_condition(key).text);
    fputs(" |\n", stream);
}

static void print_heading(FILE *stream, const char *title, int length)
{
    fprintf(stream,
            "\n## %.*s\n\n| Key | Values | Default | Meaning |\n| --- | --- | --- | --- |\n",
            length, title);
}

void reference_print(FILE *stream)
{
    fputs("# Settings reference\n\n"
          "Every key of a config file. `recon.iterations` is written `recon = { iterations = 4; };`"
          "\nin a file and `--set recon.iterations=4` on the command line. A volume is a NIfTI\n"
          "or Interfile image, or a DICOM series: its path, or `{ file = \"mu.nii\"; align = "
          "\"centre\"; }`.\n"
          "[Config files](config-files.md) explains the syntax, `extends` and `sweep`.\n\n"
          "`petrecon --help settings` prints this page from the table in `app/config/keys.c`.\n",
          stream);
    for (int k = 0; k < key_count; k++) {
        const size_t group = strcspn(keys[k].name, ".");

        if (k == 0 || strncmp(keys[k].name, keys[k - 1].name, group + 1) != 0)
            print_heading(stream, keys[k].name, (int)group);
        print_row(stream, &keys[k]);
        if (keys[k].type != &type_beds)
            continue;
        print_heading(stream, "Each group of beds", INT16_MAX);
        for (int n = 0; bed_keys[n].name; n++)
            print_row(stream, &bed_keys[n]);
    }
}
