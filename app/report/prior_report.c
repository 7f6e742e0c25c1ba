#include "app/report/prior_report.h"

#include "app/files/text.h"

#include <string.h>

static const struct {
    const char *key, *member;
} names[] = {{"beta", "Beta"}, {"epsilon", "Epsilon"}, {"scalar", "Scalar"}, {"delta", "Delta"}};

enum {
    LINE_BYTES = 160
};

int prior_report_to_json(const struct prior_scales *scales, json_t *entry)
{
    const double values[COUNT_OF(names)] = {scales->beta, scales->epsilon, scales->scalar,
                                            scales->delta};
    int status = 0;

    for (int n = 0; n < COUNT_OF(names); n++)
        if (n == 0 || values[n] > 0)
            status |= json_object_set_new(entry, names[n].member, result_number(values[n]));
    return status;
}

/* As they would be typed in the group `prior`. */
static void append_keys(char *text, size_t size, const json_t *entry)
{
    for (int n = 0; n < COUNT_OF(names); n++) {
        const json_t *value = json_object_get(entry, names[n].member);

        if (value)
            text_append(text, size, " %s = %.7g;", names[n].key, json_number_value(value));
    }
}

void prior_report_log(const struct settings *settings, const struct prior_scales *scales,
                      const struct log *log)
{
    char keys[LINE_BYTES] = "";

    if (!settings_given(settings, &settings->prior.strength))
        return;

    json_t *entry = json_object();
    if (prior_report_to_json(scales, entry) == 0) {
        append_keys(keys, sizeof keys, entry);
        log_info(log, "prior.strength = %g stands for%s", settings->prior.strength, keys);
    }
    json_decref(entry);
}

int prior_report_extend_record(const struct settings *settings, struct result *result,
                               struct error *err)
{
    const size_t parts = json_array_size(result->frames), size = (parts + 1) * LINE_BYTES;

    if (!settings_given(settings, &settings->prior.strength))
        return 0;

    char *comment = pool_host(&result->pool, (int64_t)size, 1, err);
    if (!comment)
        return -1;
    snprintf(comment, size, "# With these data, prior.strength stands for%s\n",
             parts > 1 ? ", in each frame or bed in turn:" : ":");
    char *line = comment;
    for (size_t n = 0; n < parts; n++) {
        line += strlen(line);
        text_append(line, LINE_BYTES, "#");
        append_keys(line, LINE_BYTES, json_array_get(result->frames, n));
        text_append(line, LINE_BYTES, "\n");
    }
    result->record = text_format(&result->pool, err, "%s%s", result->record, comment);
    return result->record ? 0 : -1;
}
