#include "app/config/keys.h"

#include <string.h>
#include <xxhash.h>

static void print_bytes(struct printer *printer, const char *bytes, size_t size)
{
    printer->hash = XXH3_64bits_withSeed(bytes, size, printer->hash);
    if (printer->stream)
        fwrite(bytes, 1, size, printer->stream);
}

void print_text(struct printer *printer, const char *text)
{
    print_bytes(printer, text, strlen(text));
}

static void print_escaped(struct printer *printer, const char *text)
{
    while (*text) {
        const size_t plain = strcspn(text, "\"\\");

        print_bytes(printer, text, plain);
        text += plain;
        if (*text) {
            print_text(printer, "\\");
            print_bytes(printer, text++, 1);
        }
    }
}

void print_quoted(struct printer *printer, const char *text)
{
    print_text(printer, "\"");
    print_escaped(printer, text);
    print_text(printer, "\"");
}

/* Where the slash is that ends the last folder which the two have in common. */
static size_t shared_length(const char *folder, const char *path)
{
    size_t shared = 0;

    for (size_t i = 0; path[i]; i++) {
        if (path[i] == '/' && (folder[i] == '/' || !folder[i]))
            shared = i;
        if (path[i] != folder[i])
            break;
    }
    return shared;
}

void print_path(struct printer *printer, const char *path)
{
    const size_t shared = printer->folder ? shared_length(printer->folder, path) : 0;

    if (printer->visit && !printer->status && printer->key->type != &type_output)
        printer->status = printer->visit(printer->context, printer->name, path, printer->err);
    print_text(printer, "\"");
    if (shared > 0) {
        for (const char *c = printer->folder + shared; *c; c++)
            if (*c == '/')
                print_text(printer, "../");
        path += shared + 1;
        if (!strchr(path, '.') || *path == '~') /* not to be read back as a keyword, or as home */
            print_text(printer, "./");
    }
    print_escaped(printer, path);
    print_text(printer, "\"");
}
