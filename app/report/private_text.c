#include "app/report/private_text.h"

#include "app/files/path.h"

#include <stdio.h>
#include <string.h>

/* The longest input, or folder of an input, that begins a text. */
struct match {
    const char *text, *key; /* the latter is NULL for a folder */
    size_t length;
};

static void try_path(struct match *match, const char *path, const char *key)
{
    size_t shared = 0;

    while (path[shared] && path[shared] == match->text[shared])
        shared++;
    if (path[shared] || !key) {
        key = NULL;
        while (shared > 0 && path[shared - 1] != '/')
            shared--;
    }
    if (shared > match->length)
        *match = (struct match){match->text, key, shared};
}

static int try_input(void *match, const char *key, const char *path, struct error *err)
{
    (void)err;
    try_path(match, path, key);
    return 0;
}

/* Units such as Bq/mL and 1/cm are no paths. */
static bool is_path(const char *word, size_t length)
{
    const char *slash = memchr(word, '/', length);

    return slash && length > 1 &&
           (slash == word || memchr(slash, '.', length - (size_t)(slash - word) - 1));
}

struct private_text text_without_paths(const char *text, const struct settings *settings)
{
    struct private_text out = {""};
    char stem[PATH_MAX] = "";
    size_t used = 0;

    path_with_suffix(settings->output.image, "", stem, &(struct error){0});
    while (*text && used < sizeof out.text - 1) {
        struct match match = {.text = text};
        size_t length = strcspn(text, " \"(");

        if (*text == '/') {
            try_path(&match, stem, "NAME");
            settings_visit_inputs(settings, try_input, &match, &(struct error){0});
        }
        if (match.key) {
            length = match.length;
        } else if (is_path(text, length)) {
            /* A known folder may have blanks in its name. */
            length = match.length + strcspn(text + match.length, " \"");
            length -= strchr(",;:.)", text[length - 1]) != NULL;
            match.key = "a file";
        }
        length += length == 0;
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%.*s",
                                 match.key ? (int)strlen(match.key) : (int)length,
                                 match.key ? match.key : text);
        text += length;
    }
    return out;
}
