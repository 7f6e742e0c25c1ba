#include "app/config/conditions.h"

#include "app/io/path.h"

#include <string.h>

static bool is_pet(const struct settings *s)
{
    return s->recon.algorithm != ALGORITHM_FDK && s->recon.algorithm != ALGORITHM_SIRT;
}

static bool has_one_bed(const struct settings *s)
{
    return is_pet(s) && s->beds.count == 0;
}

static bool simulates(const struct settings *s)
{
    return s->command == SETTINGS_FOR_SIMULATE;
}

static bool has_events(const struct settings *s)
{
    const char *prompts = s->beds.count > 0 ? s->beds.items[0].prompts : s->data.prompts;
    const bool sinogram =
        prompts && (path_ends_with(prompts, ".hs") || path_ends_with(prompts, ".s.hdr"));

    return is_pet(s) && (simulates(s) || !sinogram);
}

static bool has_ct_map(const struct settings *s)
{
    return is_pet(s) && s->data.ct.file;
}

static bool has_crystal_table(const struct settings *s)
{
    return is_pet(s) && s->scanner.geometry.shape == SCANNER_TABLE;
}

static bool has_rings(const struct settings *s)
{
    return is_pet(s) && !has_crystal_table(s);
}

static bool has_polygon(const struct settings *s)
{
    return is_pet(s) && s->scanner.geometry.shape == SCANNER_POLYGON;
}

static bool has_own_grid(const struct settings *s)
{
    return !s->image.like.file;
}

static bool iterates(const struct settings *s)
{
    return s->recon.algorithm != ALGORITHM_FBP && s->recon.algorithm != ALGORITHM_FDK;
}

static bool has_pet_solver(const struct settings *s)
{
    return is_pet(s) && iterates(s);
}

static bool has_holdout(const struct settings *s)
{
    return has_pet_solver(s) && s->data.holdout.fraction > 0;
}

static bool is_svrg(const struct settings *s)
{
    return s->recon.algorithm == ALGORITHM_SVRG;
}

static bool has_prior(const struct settings *s)
{
    return s->recon.algorithm == ALGORITHM_OSL || is_svrg(s);
}

static bool has_potential(const struct settings *s, const char *name)
{
    return has_prior(s) && s->prior.potential && strcmp(s->prior.potential, name) == 0;
}

static bool has_rdp(const struct settings *s)
{
    return has_potential(s, "rdp");
}

static bool has_logcosh(const struct settings *s)
{
    return has_potential(s, "logcosh");
}

static bool has_huber(const struct settings *s)
{
    return has_potential(s, "huber");
}

static bool has_bowsher(const struct settings *s)
{
    return has_prior(s) && s->prior.bowsher.image.file;
}

#define CONDITION(name, function, words)                                                           \
    const struct condition name = {.holds = (function), .text = (words)}

CONDITION(with_pet, is_pet, "PET data");
CONDITION(with_one_bed, has_one_bed, "PET data without `beds`");
CONDITION(with_events, has_events, "prompts that are events (.l.hdr or .npy)");
CONDITION(with_ct_map, has_ct_map, "`data.ct`");
CONDITION(with_rings, has_rings, "a PET scanner that is a cylinder or a polygon");
CONDITION(with_polygon, has_polygon, "`scanner.shape = \"polygon\"`");
CONDITION(with_crystal_table, has_crystal_table, "`scanner.shape = \"table\"`");
CONDITION(with_own_grid, has_own_grid, "a grid that does not come from `image.like`");
CONDITION(with_holdout, has_holdout, "`data.holdout.fraction`");
CONDITION(with_iterations, iterates, "an iterative `recon.algorithm`");
CONDITION(with_pet_solver, has_pet_solver, "`recon.algorithm` \"osem\", \"osl\" or \"svrg\"");
CONDITION(with_svrg, is_svrg, "`recon.algorithm` \"svrg\"");
CONDITION(with_prior, has_prior, "`recon.algorithm` \"osl\" or \"svrg\"");
CONDITION(with_rdp, has_rdp, "the potential \"rdp\" under \"osl\" or \"svrg\"");
CONDITION(with_logcosh, has_logcosh, "the potential \"logcosh\" under \"osl\" or \"svrg\"");
CONDITION(with_huber, has_huber, "the potential \"huber\" under \"osl\" or \"svrg\"");
CONDITION(with_bowsher, has_bowsher, "`prior.bowsher.image` under \"osl\" or \"svrg\"");

const struct condition with_simulate = {simulates, "`petrecon simulate`", .harmless = true};
