#include "core/host_limits.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* "max" and an absent number mean no limit. */
static int64_t limit_of(const char *text, int64_t unit_bytes)
{
    const long long number = text ? strtoll(text, NULL, 10) : 0;

    return number > 0 && number < INT64_MAX / unit_bytes ? number * unit_bytes : INT64_MAX;
}

/* A cgroup is bound by those above it too. A container sees only the top of the path. */
static int64_t cgroup_limit(const char *root, const char *mount, char *group, const char *name)
{
    int64_t least = INT64_MAX;

    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        char path[2 * PATH_MAX], text[32];

        *end = '\0';
        snprintf(path, sizeof path, "%s/sys/fs/cgroup%s%s/%s", root, mount, group, name);

        FILE *file = fopen(path, "re");
        if (file) {
            least = min_int64(least, limit_of(fgets(text, sizeof text, file), 1));
            fclose(file);
        }
    }
    return least;
}

static int64_t cgroups_limit(const char *root)
{
    char line[PATH_MAX];
    int64_t least = INT64_MAX;

    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);

    FILE *groups = fopen(line, "re");
    while (groups && fgets(line, sizeof line, groups)) {
        char *version_1 = strstr(line, ":memory:");

        line[strcspn(line, "\n")] = '\0';
        if (version_1)
            least = min_int64(least, cgroup_limit(root, "/memory", version_1 + strlen(":memory:"),
                                                  "memory.limit_in_bytes"));
        else if (strncmp(line, "0::", 3) == 0)
            least = min_int64(least, cgroup_limit(root, "", line + 3, "memory.max"));
    }
    if (groups)
        fclose(groups);
    return least;
}

/* Slurm may also enforce its limit by polling, without a cgroup. */
static int64_t slurm_limit(void)
{
    const int64_t cores = limit_of(getenv("SLURM_CPUS_ON_NODE"), 1), mib = 1 << 20;
    const int64_t of_node = limit_of(getenv("SLURM_MEM_PER_NODE"), mib);

    return of_node < INT64_MAX || cores > INT32_MAX
               ? of_node
               : limit_of(getenv("SLURM_MEM_PER_CPU"), cores * mib);
}

int64_t host_memory_limit_bytes(const char *root)
{
    int64_t least = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    struct rlimit cap = {RLIM_INFINITY, RLIM_INFINITY};

    getrlimit(RLIMIT_AS, &cap);
    if (cap.rlim_cur < (rlim_t)least)
        least = (int64_t)cap.rlim_cur;
    return min_int64(least, min_int64(cgroups_limit(root), slurm_limit()));
}
