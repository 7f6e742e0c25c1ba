#include "app/formats/interfile/systems.h"

#include "app/formats/interfile/interfile.h"

#define DISCOVERY_MI(count, rings, aliases)                                                        \
    {                                                                                              \
        "GE Discovery MI " #count " rings", aliases, rings, 544, 371.1, 9.4, 5.52296, 2.206, 4, 9, \
            .preset = "ge-discovery-mi-" #count, .energy_resolution = 0.0944,                      \
            .tof = {377, 13, 375.4}, .view_offset_deg = -4.399                                     \
    }

/* A row ends where the facts do. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

/* clang-format off */
static const struct known_system systems[] = {
    /* Name, aliases, rings, crystals, radius, depth, ring pitch, arc-corrected bin, block. */
    {"ECAT 921", "ECAT EXACT|EXACT", 24, 384, 412.5, 7, 6.75, 3.375, 8, 8},
    {"ECAT 925", "ECAT ART", 24, 384, 412.5, 7, 6.75, 3.375, 8, 8},
    {"ECAT 931", NULL, 8, 512, 510, 7, 13.5, 3.129, 8, 4, .energy_resolution = 0.37},
    {"ECAT 951", NULL, 16, 512, 510, 7, 6.75, 3.12932, 8, 8},
    {"ECAT 953", NULL, 16, 384, 382.5, 7, 6.75, 3.12932, 8, 8},
    {"ECAT 961", "ECAT HR", 24, 784, 412, 7, 6.25, 1.65, 7, 8},
    {"ECAT 962", "ECAT HR+", 32, 576, 412, 7, 4.85, 2.25, 8, 8},
    {"ECAT EXACT 3D", "EXACT 3D|ECAT HR++|ECAT 966", 48, 576, 412, 7, 4.85, 2.25, 8, 8},
    {"ECAT 1080", "Biograph 16|1080", 41, 672, 412, 7, 4, 2, 14, 14,
     .virtual_crystals = 1, .virtual_rings = 1},
    {"PRT-1", "RPT", 16, 384, 373, 7, 6.75, 3.1088, 8, 8},
    {"HRRT", NULL, 104, 576, 234.765, 7, 2.4375, 1.21875, 0, 0},
    {"Siemens mMR", "mMR|2008", 64, 504, 328, 7, 4.0625, 2.08626, 9, 8,
     .preset = "siemens-mmr", .virtual_crystals = 1, .energy_resolution = 0.145},
    {"Siemens mCT", "mCT|1104|1094|2011", 55, 672, 421, 7, 4.054, 2.005, 14, 14,
     .preset = "siemens-mct", .virtual_crystals = 1, .virtual_rings = 1, .tof = {13, 312, 555}},
    {"Siemens Vision 600", "Vision 600|1208", 80, 798, 410, 7, 3.29114, 1.6, 21, 10,
     .preset = "siemens-vision-600", .virtual_crystals = 1, .tof = {264, 17.9039, 214}},
    {"Siemens Quadra", "Quadra|1232", 323, 798, 410, 7, 3.29114, 1.6, 21, 81,
     .preset = "siemens-quadra", .virtual_crystals = 1, .virtual_rings = 1,
     .tof = {264, 17.9039, 214}},

    {"GE Advance", "Advance", 18, 672, 463.475, 8.4, 8.5, 1.970177, 6, 6},
    {"GE Discovery LS", "Discovery LS", 18, 672, 463.475, 8.4, 8.5, 1.970177, 6, 6},
    {"GE Discovery ST", "Discovery ST", 24, 420, 443.1, 8.4, 6.54, 3.195, 6, 6},
    {"GE Discovery STE", "Discovery STE", 24, 560, 443.1, 8.4, 6.54, 2.397, 8, 6,
     .energy_resolution = 0.22},
    {"GE Discovery RX", "Discovery RX", 24, 630, 443.1, 9.4, 6.54, 2.13, 9, 6},
    {"GE Discovery 600", "Discovery 600", 24, 512, 404.95, 8.4, 6.54, 2.3974, 8, 6},
    {"GE Discovery 690", "Discovery 690|GE Discovery 710|Discovery 710", 24, 576, 405.1, 9.4, 6.54,
     2.1306, 9, 6, .tof = {55, 89, 550}},
    {"GE Signa PET/MR", "Signa PET/MR|PET/MR Signa", 45, 448, 311.8, 8.5, 5.56, 2.01565, 4, 9,
     .preset = "ge-signa", .energy_resolution = 0.105, .tof = {351, 13.02, 390},
     .view_offset_deg = -5.23},
    DISCOVERY_MI(3, 27, "Discovery MI3|Discovery MI"),
    DISCOVERY_MI(4, 36, "Discovery MI4"),
    DISCOVERY_MI(5, 45, "Discovery MI5"),
    DISCOVERY_MI(6, 54, "Discovery MI6"),

    {"Allegro", "Philips Allegro", 29, 644, 430.05, 12, 6.3, 4.3, 0, 29},
    {"GeminiTF", "Philips GeminiTF", 44, 644, 450.17, 8, 4, 4, 0, 0},
    {"Positron HZL/R", NULL, 32, 384, 780, 7, 5.1875, 2, 0, 0},
    {"UPENN_5rings", NULL, 280, 594, 382, 7, 3.9655, 2, 0, 8, .energy_resolution = 0.109},
    {"UPENN_6rings", NULL, 336, 594, 382, 7, 3.9655, 2.02035, 33, 8,
     .virtual_crystals = 1, .energy_resolution = 0.109},
    {"UPENN_5rings_no_gaps", NULL, 200, 576, 382, 7, 3.9655, 2.08349, 8, 8,
     .energy_resolution = 0.109},
    {"UPENN_6rings_no_gaps", NULL, 240, 576, 382, 7, 3.9655, 2.08, 8, 8,
     .energy_resolution = 0.109},
    {"RATPET", NULL, 8, 112, 57.5, 7, 6.25, 1.65, 7, 8},
    {"PANDA", NULL, 1, 2048, 37.75, 10, 3, 0.1, 1, 1},
    {"nanoPET", NULL, 81, 468, 174, 5, 1.17, 1.17, 0, 0},
    {"HYPERimage", NULL, 22, 490, 103.97, 3, 1.4, 1.4, 0, 0},
    {"SAFIRDualRingPrototype", NULL, 16, 180, 64.05, 5, 2.2, 1.1, 15, 8},
    {"test_scanner", NULL, 4, 504, 328, 7, 4.0625, 2.08626, 1, 4, .tof = {410, 10, 400}},
};
/* clang-format on */

struct known_system known_system_find(const char *name)
{
    for (const struct known_system *s = systems; s < systems + COUNT_OF(systems); s++) {
        const char *const patterns[] = {s->name, s->aliases, s->preset};

        for (int n = 0; n < COUNT_OF(patterns); n++)
            if (patterns[n] && interfile_matches(name, patterns[n]))
                return *s;
    }
    return (struct known_system){.name = name};
}

void known_system_imply_gaps(const struct known_system *system, struct scanner *s)
{
    s->virtual_crystals =
        s->block_crystals == system->block_crystals ? system->virtual_crystals : 0;
    s->virtual_rings = s->block_rings == system->block_rings ? system->virtual_rings : 0;
}
