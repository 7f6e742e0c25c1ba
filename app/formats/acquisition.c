#include "app/formats/acquisition.h"

#include <strings.h>

static const char *const position_names[] = {"", "HFS", "HFP", "FFS", "FFP"};

const char *patient_position_name(enum patient_position position)
{
    return position_names[position];
}

enum patient_position patient_position_of_name(const char *name)
{
    for (int position = POSITION_HFS; position < COUNT_OF(position_names); position++)
        if (strcasecmp(name, position_names[position]) == 0)
            return (enum patient_position)position;
    return POSITION_UNKNOWN;
}
