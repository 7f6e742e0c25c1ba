#include "app/report/sweep/markup.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

void markup_html(FILE *stream, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(stream, "&#%d;", *text);
        else
            fputc(*text, stream);
    }
}

void markup_between(FILE *stream, const char *before, const char *text, const char *after)
{
    fputs(before, stream);
    markup_html(stream, text);
    fputs(after, stream);
}

void markup_url(FILE *stream, const char *path)
{
    for (; *path; path++) {
        if (isalnum((unsigned char)*path) || strchr("/._-", *path))
            fputc(*path, stream);
        else
            fprintf(stream, "%%%02X", (unsigned char)*path);
    }
}

void markup_base64(FILE *stream, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

    for (size_t i = 0; i < size; i += 3) {
        uint32_t bits = 0;

        for (size_t n = 0; n < 3; n++)
            bits = bits << 8 | (i + n < size ? bytes[i + n] : 0);
        for (size_t n = 0; n < 4; n++)
            fputc(i + n <= size ? digits[bits >> (18 - 6 * n) & 63] : '=', stream);
    }
}

double markup_number(const char *text)
{
    char *end = NULL;
    const double number = strtod(text, &end);

    return end > text && !*end && isfinite(number) ? number : NAN;
}

static void write_cell(FILE *stream, const char *guard, const char *text)
{
    const char first = text[strspn(text, " \t\r\n")];
    const bool formula = first && strchr("=+-@", first) && isnan(markup_number(text));
    const char *quote = strpbrk(text, ",;\"\t\r\n") ? "\"" : "";

    fprintf(stream, "%s%s", quote, formula ? guard : "");
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', stream);
        fputc(*text, stream);
    }
    fputs(quote, stream);
}

void markup_csv(FILE *stream, const char *text)
{
    write_cell(stream, "'", text);
}

void markup_csv_path(FILE *stream, const char *path)
{
    write_cell(stream, "./", path);
}
