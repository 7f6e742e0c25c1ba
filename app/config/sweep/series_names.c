/* The folders of a sweep's DICOM series: out/series becomes out/series/brain_beta-0.3. */
#include "app/config/sweep/sweep.h"
#include "app/files/path.h"

#include <stdlib.h>
#include <string.h>

struct folder {
    const char *path; /* "" for a point without a series */
    struct settings *settings;
};

/* Some file systems ignore case. */
static int compare_folders(const void *first, const void *second)
{
    return strcasecmp(((const struct folder *)first)->path, ((const struct folder *)second)->path);
}

/* Points that share a folder get one each inside it, if `may_nest`; otherwise that is an error. */
static int separate(struct config *config, bool may_nest, struct error *err)
{
    const int count = config->point_count;
    struct folder *folders = pool_host(&config->pool, count, sizeof *folders, err);
    char stem[PATH_MAX];

    if (!folders)
        return -1;
    for (int n = 0; n < count; n++) {
        struct settings *settings = &config->points[n].settings;

        folders[n] =
            (struct folder){settings->output.dicom ? settings->output.dicom : "", settings};
    }
    qsort(folders, (size_t)count, sizeof *folders, compare_folders);
    for (int n = 0; n < count; n++) {
        struct output_settings *output = &folders[n].settings->output;
        const bool shared = (n > 0 && compare_folders(&folders[n - 1], &folders[n]) == 0) ||
                            (n + 1 < count && compare_folders(&folders[n], &folders[n + 1]) == 0);

        if (!shared || !output->dicom)
            continue;
        if (!may_nest)
            return settings_error(folders[n].settings, &output->dicom, err,
                                  "two points of the sweep would write %s; give each row its own "
                                  "output.dicom, or the images different names",
                                  output->dicom);
        if (path_with_suffix(output->image, "", stem, err))
            return -1;
        output->dicom = text_format(&config->pool, err, "%s/%s", output->dicom, path_name(stem));
        if (!output->dicom)
            return -1;
    }
    return 0;
}

int sweep_name_series(struct config *config, struct error *err)
{
    return separate(config, true, err) ? -1 : separate(config, false, err);
}
