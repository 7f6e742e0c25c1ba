/* The whole C interface of libpetrecon. */
#ifndef PETRECON_PETRECON_H
#define PETRECON_PETRECON_H

#include <petrecon/base.h>
#include <petrecon/penalty.h>
#include <petrecon/projector.h>

#endif
