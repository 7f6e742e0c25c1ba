#include "app/commands/commands.h"
#include "app/config/embedded.h"
#include "app/files/text.h"

#include <stdio.h>
#include <string.h>

/* A scanner's preset is a template too: for a scanner of one's own. */
int command_init(const struct arguments *arguments, struct error *err)
{
    const struct embedded_file *const sets[] = {embedded_templates, embedded_scanners};
    char list[sizeof err->message] = "";

    for (int n = 0; arguments->operand && n < COUNT_OF(sets); n++) {
        for (const struct embedded_file *file = sets[n]; file->name; file++) {
            if (strcasecmp(file->name, arguments->operand) == 0) {
                fputs(file->text, stdout);
                return 0;
            }
        }
    }
    /* A template's first line is a comment that says what it is for. */
    for (const struct embedded_file *file = embedded_templates; file->name; file++)
        text_append(list, sizeof list, "\n  %-12s%.*s", file->name,
                    (int)strcspn(file->text + 2, "\n"), file->text + 2);
    if (!arguments->operand)
        return error_input(err, "init needs a template, as in petrecon init osem > scan.cfg:%s",
                           list);
    return error_input(err, "there is no template \"%s\"; these exist:%s", arguments->operand,
                       list);
}
