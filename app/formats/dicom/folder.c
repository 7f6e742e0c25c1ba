#include "app/formats/dicom/folder.h"

#include "app/files/path.h"
#include "app/formats/dicom/dicom.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int is_listed(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && strcasecmp(entry->d_name, "DICOMDIR") != 0;
}

/* A file that cannot be read may be a slice: its reader will name it. */
static bool may_be_dicom(const char *path)
{
    uint8_t start[DICOM_MAGIC_BYTES];

    if (path_ends_with(path, ".dcm") || path_ends_with(path, ".ima"))
        return true;

    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return true;
    const ssize_t size = read(descriptor, start, sizeof start);
    close(descriptor);
    return dicom_has_magic(start, size);
}

static int add_entry(const char *folder, const char *name, struct text_list *paths,
                     const char **subfolder, struct pool *pool, struct error *err)
{
    const char *path =
        text_format(pool, err, "%s%s%s", folder, path_ends_with(folder, "/") ? "" : "/", name);
    struct stat status;

    if (!path)
        return -1;
    const bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode) && subfolder && !*subfolder)
        *subfolder = path;
    if ((exists && !S_ISREG(status.st_mode)) || !may_be_dicom(path))
        return 0;
    return text_list_add(paths, path, pool, err);
}

int dicom_list_folder(const char *folder, struct text_list *paths, const char **subfolder,
                      struct pool *pool, struct error *err)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_listed, alphasort);
    int status = 0;

    if (subfolder)
        *subfolder = NULL;
    if (count < 0)
        return error_input(err, "cannot read the folder %s: %s", folder, strerror(errno));
    for (int n = 0; n < count; n++) {
        if (status == 0)
            status = add_entry(folder, entries[n]->d_name, paths, subfolder, pool, err);
        free(entries[n]);
    }
    free(entries);
    return status;
}
