/* Times of day, as headers and users write them. */
#pragma once

#include <stdbool.h>

enum {
    DAY_S = 86400
};

struct time_of_day {
    double clock_s; /* since midnight */
    bool has_zone;
    double zone_s; /* east of UTC */
};

/* Takes "16:07" or "16:07:00.5", alone or followed by a zone. Returns false for any other text. */
bool time_of_day_read(const char *text, struct time_of_day *time);
/* Takes "Z", "UTC", "GMT+02:00", "-0500" and the like. Returns what follows, or NULL. */
const char *time_zone_read(const char *text, double *zone_s);

/* As "hh:mm:ss", of any number of seconds since some midnight. */
struct clock_text {
    char text[16];
};
struct clock_text time_of_day_text(double clock_s);
