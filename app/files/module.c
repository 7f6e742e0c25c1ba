#include "app/files/module.h"

#include "app/files/file.h"
#include "app/files/path.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

/* This code may be in the program, whose name the loader leaves empty, or in a shared library. */
static const char *own_file(void)
{
    static const char here = 0;
    struct link_map *object = NULL;
    Dl_info info;

    return dladdr1(&here, &info, (void **)&object, RTLD_DL_LINKMAP) && object->l_name[0]
               ? object->l_name
               : "/proc/self/exe";
}

const void *module_symbol(const char *file, const char *symbol, int flags, struct error *err)
{
    char own[PATH_MAX], installed[PATH_MAX], path[PATH_MAX];

    if (!realpath(own_file(), own)) {
        error_failure(err, "cannot find the program's own folder");
        return NULL;
    }
    snprintf(installed, sizeof installed, MODULE_FOLDER "/%s", file);
    if (path_beside(own, file, path, err) ||
        (!file_exists(path) && path_beside(own, installed, path, err)))
        return NULL;

    void *module = dlopen(path, flags);
    const void *found = module ? dlsym(module, symbol) : NULL;
    if (!found)
        error_failure(err, "%s", dlerror());
    return found;
}
