/* The header's geometry and exam. Fields are found by name, so the versions need no telling apart.
 */
#include "app/formats/petsird/petsird.h"

static const struct transform identity = {{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0}};

static struct yardl_value modules_of(const struct petsird *p, int type)
{
    return yardl_item(yardl_field(p->scanner, "scannerGeometry.replicatedModules"), type);
}

static struct yardl_list energy_edges_of(const struct petsird *p, int type)
{
    const struct yardl_value all = yardl_field(p->scanner, "eventEnergyBinEdges");

    return yardl_items(yardl_field(yardl_item(all, type), "edges"));
}

static int count_crystals(struct petsird *p, struct error *err)
{
    const int64_t types =
        yardl_items(yardl_field(p->scanner, "scannerGeometry.replicatedModules")).count;

    if (types < 1 || types > PETSIRD_MAX_TYPES)
        return error_input(err, "it has %lld types of module; there must be 1 to %d",
                           (long long)types, PETSIRD_MAX_TYPES);
    p->type_count = (int)types;
    for (int t = 0; t < types; t++) {
        const struct yardl_value all = modules_of(p, t);
        const double modules = (double)yardl_items(yardl_field(all, "transforms")).count;
        const double elements =
            (double)yardl_items(yardl_field(all, "object.detectingElements.transforms")).count;
        const double windows = fmax(1, (double)energy_edges_of(p, t).count - 1);

        if (modules * elements == 0)
            return error_input(err, "its modules of type %d have no crystals", t);
        if (p->crystals + modules * elements > SCANNER_MAX_TABLE_CRYSTALS ||
            p->bins + modules * elements * windows > PETSIRD_MAX_BINS)
            return error_input(err, "it has more than %d crystals or %d detection bins",
                               SCANNER_MAX_TABLE_CRYSTALS, PETSIRD_MAX_BINS);
        p->types[t] = (struct module_type){(int)modules, (int)elements, (int)windows,
                                           p->modules,   p->crystals,   p->bins};
        p->modules += (int)modules;
        p->crystals += (int)(modules * elements);
        p->bins += module_type_bins(&p->types[t]);
    }
    return 0;
}

static bool read_lengths(struct yardl_value value, int count, float *values_mm)
{
    const struct yardl_list list = yardl_items(value);

    if (list.count != count)
        return false;
    yardl_floats(list, values_mm);
    for (int n = 0; n < count; n++)
        if (!(fabsf(values_mm[n]) <= SCANNER_MAX_REACH_MM))
            return false;
    return true;
}

int petsird_read_transform(struct yardl_value value, struct transform *transform, struct error *err)
{
    if (!read_lengths(yardl_field(value, "matrix"), 12, transform->matrix))
        return error_input(err, "it is damaged: a transform is not 3 x 4 sound numbers");
    return 0;
}

/* Before 0.10, one transform moves all types. */
int petsird_read_gantry(const struct petsird *p, struct yardl_value block, struct transform *gantry,
                        struct error *err)
{
    const struct yardl_value common = yardl_field(block, "transform");

    for (int t = 0; t < p->type_count; t++)
        if (petsird_read_transform(common.type ? common
                                               : yardl_item(yardl_field(block, "transforms"), t),
                                   &gantry[t], err))
            return -1;
    return 0;
}

/* A fault in the blocks is left to whoever reads the events. */
static int find_gantry(struct petsird *p, struct error *err)
{
    struct block_cursor cursor = {p->blocks, 0};
    struct yardl_value block;
    const char *tag = NULL;

    for (int t = 0; t < p->type_count; t++)
        p->gantry[t] = identity;
    while (block_cursor_next(&cursor, &block, &tag, &(struct error){0}) == 0 && tag &&
           strcmp(tag, "EventTimeBlock") != 0) {
        cursor.stream.at = yardl_skip(block);
        if (cursor.stream.at && strcmp(tag, "GantryMovementTimeBlock") == 0 &&
            petsird_read_gantry(p, block, p->gantry, err))
            return -1;
    }
    return 0;
}

int petsird_parse(const struct mapped_file *file, struct pool *pool, struct petsird *p,
                  struct error *err)
{
    struct yardl_value steps;

    if (yardl_open(file, pool, &steps, err))
        return -1;

    const struct yardl_member *members = steps.type->members;
    if (steps.type->member_count != 2 || members[1].type->kind != YARDL_STREAM ||
        members[1].type->item->kind != YARDL_UNION)
        return error_input(err, "it was written with yardl, but is not a header followed by time "
                                "blocks, as in PETSIRD 0.7 to 0.12");

    const struct yardl_value header = {members[0].type, steps.at, steps.end};
    p->file_start = file->bytes;
    p->blocks = (struct yardl_value){members[1].type, yardl_skip(header), steps.end};
    if (!p->blocks.at)
        return error_input(err, "it is cut short or damaged within its header");
    p->scanner = yardl_field(header, "scanner");
    p->exam = yardl_field(header, "exam");
    if (!yardl_field(p->scanner, "scannerGeometry.replicatedModules").type ||
        !yardl_field(p->scanner, "eventEnergyBinEdges").type)
        return error_input(err, "its header lacks the modules or energy windows of PETSIRD 0.7 to "
                                "0.12; write it again with one of those versions");
    if (count_crystals(p, err) || find_gantry(p, err))
        return -1;
    return petsird_map_tof(p, pool, err);
}

static void move(const struct transform *transform, const float from_mm[3], float to_mm[3])
{
    for (size_t row = 0; row < 3; row++) {
        const float *m = &transform->matrix[4 * row];

        to_mm[row] = (float)((double)m[0] * from_mm[0] + (double)m[1] * from_mm[1] +
                             (double)m[2] * from_mm[2] + m[3]);
    }
}

/* The box need not be centred on its origin. */
static int find_box_centre(struct yardl_value elements, float centre_mm[3], struct error *err)
{
    struct yardl_list corners = yardl_items(yardl_field(elements, "object.shape.corners"));

    for (int n = 0; n < 8; n++) {
        float corner_mm[3];

        if (!read_lengths(yardl_field(yardl_next(&corners), "c"), 3, corner_mm))
            return error_input(err, "it is damaged: a crystal is not a box of 8 sound corners");
        for (int axis = 0; axis < 3; axis++)
            centre_mm[axis] += corner_mm[axis] / 8;
    }
    return 0;
}

static int place_crystals(const struct petsird *p, int t, struct pool *pool, float (*table_mm)[3],
                          struct error *err)
{
    const struct module_type *type = &p->types[t];
    const struct yardl_value all = modules_of(p, t);
    const struct yardl_value elements = yardl_field(all, "object.detectingElements");
    struct yardl_list transforms = yardl_items(yardl_field(elements, "transforms"));
    float(*in_module_mm)[3] = pool_host(pool, type->elements, sizeof *in_module_mm, err);
    float centre_mm[3] = {0};
    struct transform transform;

    if (!in_module_mm || find_box_centre(elements, centre_mm, err))
        return -1;
    for (int n = 0; n < type->elements; n++) {
        if (petsird_read_transform(yardl_next(&transforms), &transform, err))
            return -1;
        move(&transform, centre_mm, in_module_mm[n]);
    }
    transforms = yardl_items(yardl_field(all, "transforms"));
    for (int module = 0; module < type->modules; module++) {
        if (petsird_read_transform(yardl_next(&transforms), &transform, err))
            return -1;
        for (int n = 0; n < type->elements; n++) {
            move(&transform, in_module_mm[n], centre_mm);
            move(&p->gantry[t], centre_mm, *table_mm++);
        }
    }
    return 0;
}

/* The windows of all types together, and the first type's resolution. */
static void read_energies(const struct petsird *p, struct scanner *scanner)
{
    const double resolution =
        yardl_number(yardl_item(yardl_field(p->scanner, "energyResolutionAt511"), 0));
    double low_kev = INFINITY, high_kev = 0;

    for (int t = 0; t < p->type_count; t++)
        for (struct yardl_list edges = energy_edges_of(p, t); edges.count > 0;) {
            const double kev = yardl_number(yardl_next(&edges));

            low_kev = fmin(low_kev, kev);
            high_kev = fmax(high_kev, kev);
        }
    if (low_kev > 0 && low_kev < high_kev && high_kev <= 2000) {
        scanner->energy_window_kev[0] = low_kev;
        scanner->energy_window_kev[1] = high_kev;
    }
    if (resolution > 0 && resolution < 1)
        scanner->energy_resolution = resolution;
}

int petsird_read_scanner(const struct petsird *p, struct pool *pool, struct scanner *scanner,
                         struct error *err)
{
    float(*table_mm)[3] = pool_host(pool, p->crystals, sizeof *table_mm, err);

    if (!table_mm)
        return -1;
    for (int t = 0; t < p->type_count; t++)
        if (place_crystals(p, t, pool, table_mm + p->types[t].first_crystal, err))
            return -1;
    *scanner = scanner_of_table((const float(*)[3])table_mm, p->crystals);
    yardl_text(yardl_field(p->scanner, "modelName"), scanner->name, sizeof scanner->name);
    read_energies(p, scanner);
    return scanner_check(scanner, err);
}

static bool has_code(struct yardl_value record, const char *path, const char *code)
{
    char text[32];

    yardl_text(yardl_field(yardl_field(record, path), "codeValue"), text, sizeof text);
    return strcmp(text, code) == 0;
}

/* By the codes of SNOMED CT. */
static void read_position(struct yardl_value orientation, struct acquisition *acquisition)
{
    static const struct {
        const char *code;
        enum patient_position head_first, feet_first;
    } ways[] = {
        {"40199007", POSITION_HFS, POSITION_FFS},
        {"1240000", POSITION_HFP, POSITION_FFP},
        {"102535000", POSITION_HFDR, POSITION_FFDR},
        {"102536004", POSITION_HFDL, POSITION_FFDL},
    };
    const char *entering = "patientGantryRelationshipCodeSequence";
    const bool feet_first = has_code(orientation, entering, "102541007");
    const bool enters = feet_first || has_code(orientation, entering, "102540008");
    int way = COUNT_OF(ways) - 1;

    while (way >= 0 &&
           !has_code(orientation, "patientOrientationModifierCodeSequence", ways[way].code))
        way--;
    if (way < 0 && !enters)
        return;
    acquisition->position_is_partial = way < 0 || !enters;
    way = max_int(way, 0);
    acquisition->position = feet_first ? ways[way].feet_first : ways[way].head_first;
}

/* It takes no identifier and no date. Of several tracers, none describes the scan. */
void petsird_read_exam(const struct petsird *p, struct acquisition *acquisition)
{
    struct yardl_list tracers = yardl_items(yardl_field(p->exam, "radiopharmaceuticals"));

    read_position(yardl_field(p->exam, "patientOrientation"), acquisition);
    if (tracers.count != 1)
        return;

    const struct yardl_value tracer = yardl_next(&tracers);
    const double dose_mbq = yardl_number(yardl_field(tracer, "radionuclideTotalDose"));
    const double start_ns = yardl_number(yardl_field(p->exam, "startOfAcquisition"));
    const double injection_ns =
        yardl_number(yardl_field(tracer, "radiopharmaceuticalStartDateTime"));
    yardl_text(yardl_field(tracer, "radionuclideCodeSequence.codeMeaning"), acquisition->isotope,
               sizeof acquisition->isotope);
    yardl_text(yardl_field(tracer, "radiopharmaceuticalCodeSequence.codeMeaning"),
               acquisition->tracer, sizeof acquisition->tracer);
    acquisition->injected_bq = dose_mbq > 0 && isfinite(dose_mbq) ? 1e6 * dose_mbq : 0;
    acquisition->has_injection = start_ns > 0 && injection_ns > 0;
    if (acquisition->has_injection)
        acquisition->injection_s = round((injection_ns - start_ns) / 1e6) / 1e3;
}
