#include "core/host_limits.h"
#include "tests/support/program.h"
#include "tests/support/study.h"

#include <stdlib.h>

static void the_tightest_cgroup_above_the_process_decides(void **state)
{
    struct fixture *f = *state;

    unsetenv("SLURM_MEM_PER_NODE");
    unsetenv("SLURM_MEM_PER_CPU");
    test_shell(f, "mkdir -p proc/self sys/fs/cgroup/job/step sys/fs/cgroup/memory");
    assert_that(host_memory_limit_bytes(f->folder) > 3000000);

    test_write_text(f, "proc/self/cgroup", "0::/job/step\n");
    test_write_text(f, "sys/fs/cgroup/job/step/memory.max", "max\n");
    test_write_text(f, "sys/fs/cgroup/job/memory.max", "3000000\n");
    assert_int_equal(host_memory_limit_bytes(f->folder), 3000000);

    /* In a container of cgroup version 1, the path does not exist below the mount. */
    test_write_text(f, "proc/self/cgroup", "5:cpu:/a\n4:memory:/docker/abc\n");
    test_write_text(f, "sys/fs/cgroup/memory/memory.limit_in_bytes", "2500000\n");
    assert_int_equal(host_memory_limit_bytes(f->folder), 2500000);

    setenv("SLURM_MEM_PER_CPU", "1", 1);
    setenv("SLURM_CPUS_ON_NODE", "2", 1);
    assert_int_equal(host_memory_limit_bytes(f->folder), 2 << 20);
    setenv("SLURM_MEM_PER_NODE", "1", 1);
    assert_int_equal(host_memory_limit_bytes(f->folder), 1 << 20);
}

SUITE(TEST(the_tightest_cgroup_above_the_process_decides))
