#include "app/config/conditions.h"

#include "app/formats/format.h"

#include <string.h>

static bool has_cone(const struct settings *s)
{
    if (s->ct.beam != BEAM_UNSAID)
        return s->ct.beam == BEAM_CONE;
    return s->recon.algorithm == ALGORITHM_FDK || s->ct.vectors || s->ct.source_axis_mm > 0 ||
           s->ct.source_detector_mm > 0;
}

enum algorithm intended_algorithm(const struct settings *s)
{
    if (!s->ct.projections || s->recon.algorithm != ALGORITHM_OSEM)
        return s->recon.algorithm;
    return has_cone(s) ? ALGORITHM_FDK : ALGORITHM_FBP;
}

static bool is_sirt(const struct settings *s)
{
    return s->recon.algorithm == ALGORITHM_SIRT;
}

static bool is_fdk_or_sirt(const struct settings *s)
{
    return intended_algorithm(s) == ALGORITHM_FDK || is_sirt(s);
}

static bool is_ct(const struct settings *s)
{
    return s->ct.projections || is_fdk_or_sirt(s);
}

static bool is_pet(const struct settings *s)
{
    return !is_ct(s);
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

    if (!is_pet(s))
        return false;
    return simulates(s) || !prompts || !path_holds(prompts, CONTENT_SINOGRAM);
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
    return intended_algorithm(s) != ALGORITHM_FBP && intended_algorithm(s) != ALGORITHM_FDK;
}

static bool has_ramp(const struct settings *s)
{
    return !iterates(s);
}

static bool is_fbp(const struct settings *s)
{
    return intended_algorithm(s) == ALGORITHM_FBP;
}

static bool is_pet_fbp(const struct settings *s)
{
    return is_pet(s) && is_fbp(s);
}

static bool has_ct_flats(const struct settings *s)
{
    return is_ct(s) && s->ct.flats;
}

static bool has_ct_own_grid(const struct settings *s)
{
    return is_ct(s) && has_own_grid(s);
}

static bool has_cone_beam(const struct settings *s)
{
    return is_ct(s) && has_cone(s);
}

static bool has_ct_orbit(const struct settings *s)
{
    return is_ct(s) && !(has_cone_beam(s) && s->ct.vectors);
}

static bool has_cone_orbit(const struct settings *s)
{
    return has_cone_beam(s) && has_ct_orbit(s);
}

static bool has_ct_angles(const struct settings *s)
{
    return has_ct_orbit(s) && s->ct.angles;
}

static bool has_ct_arc(const struct settings *s)
{
    return has_ct_orbit(s) && !s->ct.angles;
}

static bool has_pet_solver(const struct settings *s)
{
    return is_pet(s) && iterates(s);
}

static bool has_regions(const struct settings *s)
{
    return s->metrics.regions.file;
}

static bool has_holdout(const struct settings *s)
{
    return has_pet_solver(s) && s->data.holdout.fraction > 0;
}

static bool has_cylinder(const struct settings *s)
{
    return is_pet(s) && s->corrections.cylinder.bq_per_ml > 0;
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

static bool has_rdp_start(const struct settings *s)
{
    return has_rdp(s) && s->image.initial.file && s->prior.epsilon == 0;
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
CONDITION(with_regions, has_regions, "`metrics.regions`");
CONDITION(with_holdout, has_holdout, "`data.holdout.fraction`");
CONDITION(with_cylinder, has_cylinder, "`corrections.cylinder.bq_per_ml`");
CONDITION(with_iterations, iterates, "an iterative `recon.algorithm`");
CONDITION(with_pet_solver, has_pet_solver, "`recon.algorithm` \"osem\", \"osl\" or \"svrg\"");
CONDITION(with_svrg, is_svrg, "`recon.algorithm` \"svrg\"");
CONDITION(with_prior, has_prior, "`recon.algorithm` \"osl\" or \"svrg\"");
CONDITION(with_rdp, has_rdp, "the potential \"rdp\" under \"osl\" or \"svrg\"");
CONDITION(with_rdp_start, has_rdp_start,
          "the potential \"rdp\" and `image.initial`, without a positive `prior.epsilon`");
CONDITION(with_logcosh, has_logcosh, "the potential \"logcosh\" under \"osl\" or \"svrg\"");
CONDITION(with_huber, has_huber, "the potential \"huber\" under \"osl\" or \"svrg\"");
CONDITION(with_bowsher, has_bowsher, "`prior.bowsher.image` under \"osl\" or \"svrg\"");
CONDITION(with_ct, is_ct, "CT data (`ct.projections`, or the algorithm \"fdk\" or \"sirt\")");
CONDITION(with_ct_flats, has_ct_flats, "`ct.flats`");
CONDITION(with_ct_orbit, has_ct_orbit, "CT data without `ct.vectors`");
CONDITION(with_ct_angles, has_ct_angles, "`ct.angles`");
CONDITION(with_ct_arc, has_ct_arc, "CT data without `ct.angles` or `ct.vectors`");
CONDITION(with_cone_beam, has_cone_beam, "`ct.beam = \"cone\"`");
CONDITION(with_cone_orbit, has_cone_orbit, "`ct.beam = \"cone\"` without `ct.vectors`");
CONDITION(with_ct_own_grid, has_ct_own_grid, "CT data without `image.like`");
CONDITION(with_ramp, has_ramp, "`recon.algorithm` \"fbp\" or \"fdk\"");
CONDITION(with_fbp, is_fbp, "`recon.algorithm` \"fbp\"");
CONDITION(with_pet_fbp, is_pet_fbp, "`recon.algorithm` \"fbp\" on PET data");
CONDITION(with_fdk_or_sirt, is_fdk_or_sirt, "`recon.algorithm` \"fdk\" or \"sirt\"");
CONDITION(with_sirt, is_sirt, "`recon.algorithm` \"sirt\"");

const struct condition with_simulate = {simulates, "`petrecon simulate`", .harmless = true};
