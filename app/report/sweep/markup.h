/* Writes users' text into HTML, SVG and CSV so that it stays text. */
#pragma once

#include "core/portable.h"

#include <stdio.h>

/* For an element's content, or an attribute in double quotes. */
void markup_html(FILE *stream, const char *text);
/* The same between two pieces of our own markup. */
void markup_between(FILE *stream, const char *before, const char *text, const char *after);
/* A relative path as a URL. */
void markup_url(FILE *stream, const char *path);
void markup_base64(FILE *stream, const uint8_t *bytes, size_t size);

/* One cell. Text that a spreadsheet would run as a formula gets an apostrophe before it. */
void markup_csv(FILE *stream, const char *text);
/* The same for a relative path, which gets "./" instead and so still opens. */
void markup_csv_path(FILE *stream, const char *path);

/* NaN unless all of the text is one finite number. */
double markup_number(const char *text);
