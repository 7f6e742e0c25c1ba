/* Where the files of a BIDS data set lie, and those that the set as a whole needs. */
#include "app/report/bids.h"

#include "app/files/file.h"
#include "app/files/path.h"

#include <fnmatch.h>
#include <string.h>

/* Whether the image lies where a data set would have it; `root` then gets that set's folder. */
static bool find_root(const char *image_path, char root[PATH_MAX])
{
    if (fnmatch("sub-*_pet.nii*", path_name(image_path), 0) != 0)
        return false;
    snprintf(root, PATH_MAX, "%s", image_path);
    for (int level = 0; level < 4 && strrchr(root, '/'); level++) {
        static const char *const patterns[] = {"*", "pet", "s[ue][bs]-*", "sub-*"};
        char *slash = strrchr(root, '/');

        if (fnmatch(patterns[level], slash + 1, 0) != 0)
            return false;
        *slash = '\0';
        if (level >= 2 && fnmatch("sub-*", slash + 1, 0) == 0)
            return true;
    }
    return false;
}

int bids_private_path(const char *image_path, char path[PATH_MAX], struct error *err)
{
    char root[PATH_MAX];
    const int length =
        find_root(image_path, root)
            ? snprintf(path, PATH_MAX, "%s/sourcedata/petrecon%s", root, image_path + strlen(root))
            : snprintf(path, PATH_MAX, "%s", image_path);

    return length < PATH_MAX ? 0 : error_input(err, "the path of %s is too long", image_path);
}

static int add_if_absent(const char *root, const char *name, const char *text,
                         struct outputs *outputs, struct error *err)
{
    char path[PATH_MAX];

    if (snprintf(path, sizeof path, "%s/%s", root, name) >= PATH_MAX || file_exists(path) ||
        output_check(path, &(struct error){0}) != 0)
        return 0;
    return outputs_write(outputs, path, text, strlen(text), err);
}

int bids_complete_data_set(const char *image_path, struct outputs *outputs, struct error *err)
{
    static const char description[] = "{\n"
                                      "  \"Name\": \"PET images reconstructed by petrecon\",\n"
                                      "  \"BIDSVersion\": \"1.10.0\",\n"
                                      "  \"DatasetType\": \"raw\"\n"
                                      "}\n";
    /* The validator matches no pattern that has a star in its middle as well as at its start. */
    static const char ignored[] =
        "*_pet.csv\n*_pet.png\n*_pet_*\n*_sweep_*\n*_sweep.csv\n*_sweep.html\n";
    char root[PATH_MAX];

    if (!find_root(image_path, root))
        return 0;
    if (add_if_absent(root, "dataset_description.json", description, outputs, err))
        return -1;
    return add_if_absent(root, ".bidsignore", ignored, outputs, err);
}
