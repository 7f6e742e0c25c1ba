#include "tests/support/petsird_sample.h"

#include <math.h>
#include <string.h>

/* Apostrophes stand for quotation marks. */
static const char schema[] =
    "{'protocol':{'sequence':[{'name':'header','type':'P.H'},{'name':'timeBlocks',"
    "'type':{'stream':{'items':[{'tag':'EventTimeBlock','type':'P.EB'},"
    "{'tag':'BedMovementTimeBlock','type':'P.BB'},{'tag':'GantryMovementTimeBlock',"
    "'type':'P.BB'},{'tag':'DeadTimeTimeBlock','type':'P.DB'}]}}}]},'types':[{'name':'M',"
    "'typeParameters':['T'],'type':{'vector':{'items':{'vector':{'items':'T'}}}}},{'name':'X',"
    "'fields':[{'name':'matrix','type':{'array':{'items':'float32','dimensions':[{'length':3},"
    "{'length':4}]}}}]},{'name':'C','fields':[{'name':'c','type':{'array':{'items':'float32',"
    "'dimensions':[{'length':3}]}}}]},{'name':'B','fields':[{'name':'corners',"
    "'type':{'vector':{'items':'P.C','length':8}}}]},{'name':'S','fields':[{'name':'shape',"
    "'type':'P.B'}]},{'name':'L','fields':[{'name':'object','type':'P.S'},{'name':'transforms',"
    "'type':{'vector':{'items':'P.X'}}}]},{'name':'D','fields':[{'name':'detectingElements',"
    "'type':'P.L'}]},{'name':'R','fields':[{'name':'object','type':'P.D'},{'name':'transforms',"
    "'type':{'vector':{'items':'P.X'}}}]},{'name':'G','fields':[{'name':'replicatedModules',"
    "'type':{'vector':{'items':'P.R'}}}]},{'name':'E','fields':[{'name':'edges',"
    "'type':{'array':{'items':'float32','dimensions':1}}}]},{'name':'W',"
    "'fields':[{'name':'values','type':{'name':'P.M','typeArguments':['float32']}}]},{'name':'F',"
    "'fields':[{'name':'calibrationFactor','type':'float32'},{'name':'detectionBinEfficiencies',"
    "'type':{'vector':{'items':{'vector':{'items':'float32'}}}}},{'name':'modulePairSGIDLUT',"
    "'type':{'name':'P.M','typeArguments':[{'name':'P.M','typeArguments':['int32']}]}},"
    "{'name':'modulePairEfficienciesVectors','type':{'name':'P.M',"
    "'typeArguments':[{'vector':{'items':'P.W'}}]}}]},{'name':'I','fields':[{'name':'modelName',"
    "'type':'string'},{'name':'scannerGeometry','type':'P.G'},{'name':'tofBinEdges',"
    "'type':{'name':'P.M','typeArguments':['P.E']}},{'name':'tofResolution','type':{'name':'P.M',"
    "'typeArguments':['float32']}},{'name':'eventEnergyBinEdges',"
    "'type':{'vector':{'items':'P.E'}}},{'name':'detectionEfficiencies','type':'P.F'}]},"
    "{'name':'H','fields':[{'name':'scanner','type':'P.I'}]},{'name':'T',"
    "'fields':[{'name':'start','type':'uint32'},{'name':'stop','type':'uint32'}]},{'name':'V',"
    "'fields':[{'name':'detectionBins','type':{'vector':{'items':'uint32','length':2}}},"
    "{'name':'tofIdx','type':'uint32'}]},{'name':'EB','fields':[{'name':'timeInterval',"
    "'type':'P.T'},{'name':'promptEvents','type':{'name':'P.M',"
    "'typeArguments':[{'vector':{'items':'P.V'}}]}},{'name':'delayedEvents','type':[null,"
    "{'name':'P.M','typeArguments':[{'vector':{'items':'P.V'}}]}]}]},{'name':'BB',"
    "'fields':[{'name':'transform','type':'P.X'}]},{'name':'A',"
    "'fields':[{'name':'singlesAliveTimeFractions',"
    "'type':{'vector':{'items':{'vector':{'items':'float32'}}}}},"
    "{'name':'modulePairAliveTimeFractions','type':{'name':'P.M',"
    "'typeArguments':[{'array':{'items':{'name':'P.M','typeArguments':['float32']}}}]}}]},"
    "{'name':'DB','fields':[{'name':'timeInterval','type':'P.T'},{'name':'aliveTimeFractions',"
    "'type':'P.A'}]}]}";

static const double crystal_mm = 4;

static void put_number(FILE *file, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        fputc((int)(value & 0x7f) | 0x80, file);
    fputc((int)value, file);
}

static void put_float(FILE *file, double value)
{
    const float narrow = (float)value;

    fwrite(&narrow, sizeof narrow, 1, file);
}

static void put_transform(FILE *file, double angle_rad, double x_mm, double z_mm)
{
    const double c = cos(angle_rad), s = sin(angle_rad);
    const double matrix[12] = {c, -s, 0, c * x_mm, s, c, 0, s * x_mm, 0, 0, 1, z_mm};

    for (int n = 0; n < 12; n++)
        put_float(file, matrix[n]);
}

static void put_edges(FILE *file, int bins, double first, double last)
{
    put_number(file, bins + 1);
    for (int n = 0; n <= bins; n++)
        put_float(file, first + (last - first) * n / bins);
}

static double radius_mm(int type)
{
    return 100 + 20 * type;
}

static int module_bins(const struct petsird_sample *s, int type)
{
    return s->type[type].elements * s->type[type].windows;
}

/* The box has a corner at its origin. */
void petsird_sample_centre(const struct petsird_sample *s, int type, int crystal, double mm[3])
{
    const int module = crystal / s->type[type].elements;
    const double angle_rad = 2 * M_PI * module / s->type[type].modules;
    const double x_mm = radius_mm(type) + crystal_mm / 2, y_mm = crystal_mm / 2;

    mm[0] = x_mm * cos(angle_rad) - y_mm * sin(angle_rad);
    mm[1] = x_mm * sin(angle_rad) + y_mm * cos(angle_rad);
    mm[2] = crystal_mm * (crystal % s->type[type].elements + 0.5);
}

static double bin_value(int type, int bin)
{
    return 1 + type + bin / 64.0;
}

static int group_of(int module1, int module2)
{
    return module1 == module2 ? -1 : (module1 + module2) % 2;
}

static double table_value(int group, int row, int column)
{
    return 1 + group + row / 4.0 + column / 16.0;
}

double petsird_sample_efficiency(const struct petsird_sample *s, const int type[2],
                                 const int bin[2])
{
    const int rows = module_bins(s, type[0]), columns = module_bins(s, type[1]);
    const int group = group_of(bin[0] / rows, bin[1] / columns);

    return group < 0 ? 0
                     : s->calibration * bin_value(type[0], bin[0]) * bin_value(type[1], bin[1]) *
                           table_value(group, bin[0] % rows, bin[1] % columns);
}

static void put_modules(FILE *file, const struct petsird_sample *s, int type)
{
    for (int corner = 0; corner < 8; corner++)
        for (int axis = 0; axis < 3; axis++)
            put_float(file, (corner >> axis & 1) * crystal_mm);
    put_number(file, s->type[type].elements);
    for (int n = 0; n < s->type[type].elements; n++)
        put_transform(file, 0, 0, n * crystal_mm);
    put_number(file, s->type[type].modules);
    for (int n = 0; n < s->type[type].modules; n++)
        put_transform(file, 2 * M_PI * n / s->type[type].modules, radius_mm(type), 0);
}

struct entry {
    const struct petsird_sample *sample;
    int type1, type2;
    const struct sample_events *lists;
};

static void put_triangle(FILE *file, struct entry entry, void (*put)(FILE *, struct entry))
{
    put_number(file, entry.sample->types);
    for (entry.type1 = 0; entry.type1 < entry.sample->types; entry.type1++) {
        put_number(file, entry.type1 + 1);
        for (entry.type2 = 0; entry.type2 <= entry.type1; entry.type2++)
            put(file, entry);
    }
}

static void put_tof_edges(FILE *file, struct entry e)
{
    const double half_mm = e.sample->tof[e.type1 + e.type2].window_mm / 2;

    put_edges(file, e.sample->tof[e.type1 + e.type2].bins, -half_mm, half_mm);
}

static void put_resolution(FILE *file, struct entry e)
{
    put_float(file, e.sample->tof[e.type1 + e.type2].fwhm_mm);
}

static void put_groups(FILE *file, struct entry e)
{
    put_number(file, e.sample->type[e.type1].modules);
    for (int row = 0; row < e.sample->type[e.type1].modules; row++) {
        const int columns = e.type1 == e.type2 ? row + 1 : e.sample->type[e.type2].modules;

        put_number(file, columns);
        for (int column = 0; column < columns; column++)
            put_number(file, group_of(row, column) < 0 ? 1 : 2 * group_of(row, column));
    }
}

static void put_tables(FILE *file, struct entry e)
{
    put_number(file, 2);
    for (int group = 0; group < 2; group++) {
        put_number(file, module_bins(e.sample, e.type1));
        for (int row = 0; row < module_bins(e.sample, e.type1); row++) {
            put_number(file, module_bins(e.sample, e.type2));
            for (int column = 0; column < module_bins(e.sample, e.type2); column++)
                put_float(file, table_value(group, row, column));
        }
    }
}

static void put_list(FILE *file, struct entry e)
{
    const struct sample_events *list = &e.lists[e.type1 + e.type2];

    put_number(file, list->count);
    for (int n = 0; n < 3 * list->count; n++)
        put_number(file, list->rows[n / 3][n % 3]);
}

/* A constant of 0 stands for the bins' efficiencies. */
static void put_bin_values(FILE *file, const struct petsird_sample *s, double constant)
{
    put_number(file, s->types);
    for (int type = 0; type < s->types; type++) {
        const int bins = s->type[type].modules * module_bins(s, type);

        put_number(file, bins);
        for (int bin = 0; bin < bins; bin++)
            put_float(file, constant > 0 ? constant : bin_value(type, bin));
    }
}

void petsird_sample_header(FILE *file, const struct petsird_sample *s)
{
    const struct entry entry = {.sample = s};

    fwrite("yardl\1\0\0", 1, 9, file);
    put_number(file, strlen(schema));
    for (const char *at = schema; *at; at++)
        fputc(*at == '\'' ? '"' : *at, file);
    fputs("\6sample", file);
    put_number(file, s->types);
    for (int type = 0; type < s->types; type++)
        put_modules(file, s, type);
    put_triangle(file, entry, put_tof_edges);
    put_triangle(file, entry, put_resolution);
    put_number(file, s->types);
    for (int type = 0; type < s->types; type++)
        put_edges(file, s->type[type].windows, 430, 650);
    put_float(file, s->calibration);
    if (s->calibration == 0) {
        fwrite("\0\0", 1, 3, file);
        return;
    }
    put_bin_values(file, s, 0);
    put_triangle(file, entry, put_groups);
    put_triangle(file, entry, put_tables);
}

enum block_kind {
    BLOCK_EVENTS = 0,
    BLOCK_BED = 1,
    BLOCK_DEAD_TIME = 3,
};

static void begin_block(FILE *file, enum block_kind kind)
{
    put_number(file, 1);
    put_number(file, kind);
}

void petsird_sample_events(FILE *file, const struct petsird_sample *s, int start_ms, int end_ms,
                           const struct sample_events *prompts,
                           const struct sample_events *delayeds)
{
    begin_block(file, BLOCK_EVENTS);
    put_number(file, start_ms);
    put_number(file, end_ms);
    put_triangle(file, (struct entry){.sample = s, .lists = prompts}, put_list);
    put_number(file, delayeds != NULL);
    if (delayeds)
        put_triangle(file, (struct entry){.sample = s, .lists = delayeds}, put_list);
}

void petsird_sample_bed(FILE *file, double z_mm)
{
    begin_block(file, BLOCK_BED);
    put_transform(file, 0, 0, z_mm);
}

void petsird_sample_dead_time(FILE *file, const struct petsird_sample *s, int start_ms, int end_ms,
                              float live)
{
    begin_block(file, BLOCK_DEAD_TIME);
    put_number(file, start_ms);
    put_number(file, end_ms);
    put_bin_values(file, s, live);
    put_number(file, 0);
}

int petsird_sample_end(FILE *file)
{
    put_number(file, 0);
    return fclose(file);
}
