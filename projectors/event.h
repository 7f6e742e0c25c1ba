#ifndef PETRECON_PROJECTORS_EVENT_H
#define PETRECON_PROJECTORS_EVENT_H

#include <stdint.h>

/* One coincidence. Swapping the crystals and negating the bin gives the same event. */
struct event {
    int32_t crystal[2];
    int32_t tof_bin; /* signed, positive towards crystal[0]; 0 without time of flight */
};

#endif
