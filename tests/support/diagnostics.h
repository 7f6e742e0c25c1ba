/* Finds warnings and notes in the program's messages by their ids, so that their wording is free to
 * change. Each is a line that ends in "[id]". */
#pragma once

int diagnostic_count(const char *messages, const char *id);
/* The first number in the line of a diagnostic that must be there. */
double diagnostic_number(const char *messages, const char *id);

void check_diagnostic(const char *messages, const char *id, const char *const *facts,
                      const char *file, int line);
void check_no_diagnostic(const char *messages, const char *const *ids, const char *file, int line);

#define assert_diagnostic(messages, id) assert_diagnostic_says(messages, id, "")
/* One line has the id and all of the facts: numbers, keys or names. */
#define assert_diagnostic_says(messages, id, ...)                                                  \
    check_diagnostic(messages, id, (const char *const[]){__VA_ARGS__, NULL}, __FILE__, __LINE__)
/* None of the ids is there. */
#define assert_no_diagnostic(messages, ...)                                                        \
    check_no_diagnostic(messages, (const char *const[]){__VA_ARGS__, NULL}, __FILE__, __LINE__)
