#include "tests/support/diagnostics.h"

#include "tests/support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The start of the first line from `text` on that has the id, or NULL. */
static const char *find_line(const char *text, const char *id)
{
    char ending[80];

    snprintf(ending, sizeof ending, " [%s]\n", id);

    const char *at = strstr(text, ending);
    while (at && at > text && at[-1] != '\n')
        at--;
    return at;
}

static const char *find_next(const char *line, const char *id)
{
    return find_line(line + strcspn(line, "\n") + 1, id);
}

int diagnostic_count(const char *messages, const char *id)
{
    int count = 0;

    for (const char *line = find_line(messages, id); line; line = find_next(line, id))
        count++;
    return count;
}

double diagnostic_number(const char *messages, const char *id)
{
    const char *line = find_line(messages, id);

    assert_that(line);
    line += strcspn(line, "0123456789\n");
    assert_that(*line != '\n');
    return strtod(line, NULL);
}

void check_diagnostic(const char *messages, const char *id, const char *const *facts,
                      const char *file, int line)
{
    for (const char *found = find_line(messages, id); found; found = find_next(found, id)) {
        const char *const *fact = facts;

        while (*fact && memmem(found, strcspn(found, "\n"), *fact, strlen(*fact)))
            fact++;
        if (!*fact)
            return;
    }
    check_failed(file, line, "no [%s] with \"%s\"%s is in: %.2000s", id, facts[0],
                 facts[1] ? " and the rest" : "", messages);
}

void check_no_diagnostic(const char *messages, const char *const *ids, const char *file, int line)
{
    for (; *ids; ids++)
        if (find_line(messages, *ids))
            check_failed(file, line, "[%s] is in: %.2000s", *ids, messages);
}
