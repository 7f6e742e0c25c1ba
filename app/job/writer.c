#include "app/job/writer.h"

#include <string.h>

static void *write_result(void *context)
{
    struct writer *writer = context;

    writer->status = point_write(writer->point, &writer->result, &writer->err);
    result_release(&writer->result);
    return NULL;
}

int writer_start(struct writer *writer, struct point *point, struct result *result,
                 struct error *err)
{
    *writer = (struct writer){.point = point, .result = *result};

    const int status = pthread_create(&writer->thread, NULL, write_result, writer);
    if (status != 0) {
        *writer = (struct writer){0};
        return error_failure(err, "cannot start a thread: %s", strerror(status));
    }
    *result = (struct result){0};
    return 0;
}

int writer_finish(struct writer *writer, struct error *err)
{
    pthread_join(writer->thread, NULL);
    writer->point = NULL;
    *err = writer->err;
    return writer->status;
}
