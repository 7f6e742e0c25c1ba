#include "app/files/time_of_day.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* One or two digits below `limit`. Returns what follows, or NULL. */
static const char *read_field(const char *text, int limit, int *value)
{
    if (!text || !isdigit((unsigned char)*text))
        return NULL;
    *value = *text++ - '0';
    if (isdigit((unsigned char)*text))
        *value = 10 * *value + *text++ - '0';
    return *value < limit ? text : NULL;
}

const char *time_zone_read(const char *text, double *zone_s)
{
    const bool named = strncasecmp(text, "GMT", 3) == 0 || strncasecmp(text, "UTC", 3) == 0;
    int hours = 0, minutes = 0;

    *zone_s = 0;
    if (*text == 'Z')
        return text + 1;
    if (named)
        text += 3 + strspn(text + 3, " ");
    if (*text != '+' && *text != '-')
        return named ? text : NULL;

    const char *end = read_field(text + 1, 15, &hours);
    if (end && (*end == ':' || isdigit((unsigned char)*end)))
        end = read_field(end + (*end == ':'), 60, &minutes);
    *zone_s = (*text == '-' ? -60.0 : 60.0) * (60 * hours + minutes);
    return end;
}

bool time_of_day_read(const char *text, struct time_of_day *time)
{
    int hours = 0, minutes = 0, seconds = 0;
    const char *end = read_field(text + strspn(text, " "), 24, &hours);

    end = end && *end == ':' ? read_field(end + 1, 60, &minutes) : NULL;
    if (end && *end == ':')
        end = read_field(end + 1, 61, &seconds);
    *time = (struct time_of_day){.clock_s = 3600.0 * hours + 60.0 * minutes + seconds};
    if (!end)
        return false;
    if (*end == '.') {
        double place_s = 1;

        while (isdigit((unsigned char)*++end)) {
            place_s /= 10;
            time->clock_s += place_s * (*end - '0');
        }
    }
    end += strspn(end, " ");
    time->has_zone = *end != '\0';
    if (time->has_zone)
        end = time_zone_read(end, &time->zone_s);
    return end && !*end;
}

struct clock_text time_of_day_text(double clock_s)
{
    const int seconds = ((int)lround(fmod(clock_s, DAY_S)) + DAY_S) % DAY_S;
    struct clock_text out;

    snprintf(out.text, sizeof out.text, "%02d:%02d:%02d", seconds / 3600, seconds / 60 % 60,
             seconds % 60);
    return out;
}
