#include "app/files/text.h"

#include "app/files/file.h"

#include <ctype.h>
#include <string.h>

static bool starts_with(const struct mapped_file *file, const char *mark)
{
    return file->size >= (int64_t)strlen(mark) && memcmp(file->bytes, mark, strlen(mark)) == 0;
}

static int check_text(const char *path, const struct mapped_file *file, int64_t max_bytes,
                      struct error *err)
{
    if (starts_with(file, "\xff\xfe") || starts_with(file, "\xfe\xff"))
        return error_input(err, "%s is saved as UTF-16; save it as UTF-8", path);
    if (file->size > max_bytes)
        return error_input(err, "%s holds %.1f MB; a text file of this kind may have %lld MiB",
                           path, file->size / 1e6, (long long)(max_bytes >> 20));

    /* Text that was cut out of a DICOM file is padded with zeros. */
    int64_t length = file->size;
    while (length > 0 && file->bytes[length - 1] == 0)
        length--;
    if (memchr(file->bytes, 0, (size_t)length))
        return error_input(err, "%s holds binary data or UTF-16, where UTF-8 text was expected",
                           path);
    return 0;
}

char *text_decode(const char *path, const struct mapped_file *file, int64_t max_bytes,
                  struct pool *pool, struct error *err)
{
    if (check_text(path, file, max_bytes, err))
        return NULL;

    const int mark = starts_with(file, "\xef\xbb\xbf") ? 3 : 0;
    char *text = pool_host(pool, file->size + 1, 1, err);
    return text ? memcpy(text, file->bytes + mark, (size_t)(file->size - mark)) : NULL;
}

char *text_read(const char *path, int64_t max_bytes, struct pool *pool, struct error *err)
{
    struct mapped_file file;
    char *text = file_map(path, &file, err) ? NULL : text_decode(path, &file, max_bytes, pool, err);

    file_unmap(&file);
    return text;
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t end = strlen(text); end > 0 && isspace((unsigned char)text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

char *text_next_line(char **cursor)
{
    char *line = *cursor, *end = line + strcspn(line, "\r\n");

    if (!*line)
        return NULL;
    *cursor = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
    *end = '\0';
    return text_trim(line);
}

void text_copy_printable(char *copy, size_t size, const char *text)
{
    size_t length = 0;

    for (; text[length] && length + 1 < size; length++)
        copy[length] = (char)(text[length] >= ' ' && text[length] <= '~' ? text[length] : '?');
    copy[length] = '\0';
}
