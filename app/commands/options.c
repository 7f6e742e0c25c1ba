#include "app/commands/options.h"

#include "app/config/reference.h"
#include "app/config/text.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define SEE_HELP "; see petrecon --help"

static const char help[] =
    "petrecon reconstructs PET scans into quantitative NIfTI volumes. For research only.\n"
    "\n"
    "Usage:\n"
    "  petrecon run CONFIG [OPTION]...  reconstruct as the config file says\n"
    "  petrecon simulate CONFIG         make noisy data of a phantom, and a config for them\n"
    "  petrecon init TEMPLATE           print a commented config to start from\n"
    "  petrecon info [FILE]             describe a data file, or the build and the devices\n"
    "  petrecon --help [settings]       print this, or every key of a config\n"
    "  petrecon --version\n"
    "\n"
    "Options of run (simulate takes all but --dry-run, --shard and --split):\n"
    "  --set KEY=VALUE    replace a setting, as in --set recon.iterations=6; may be repeated\n"
    "  --device DEVICE    auto (the default), cpu, cuda or cuda:N; cuda never falls back\n"
    "  --dry-run          check settings and headers; print geometry, units and memory\n"
    "  --force            replace a result that other settings or inputs made\n"
    "  --shard I/N        do share I (from 0) of N of the sweep's points and frames\n"
    "  --split WHAT       what MPI ranks divide: auto (the default), points or data\n"
    "  --quiet            print only warnings and errors\n"
    "\n"
    "Exit status: 0 done, 2 bad usage, settings or input, 1 any other failure.\n";

static int command_help(const struct arguments *arguments, struct error *err)
{
    (void)err;
    if (arguments->operand && strcmp(arguments->operand, "settings") == 0)
        reference_print(stdout);
    else
        fputs(help, stdout);
    return 0;
}

static int command_version(const struct arguments *arguments, struct error *err)
{
    (void)arguments;
    (void)err;
    puts("petrecon " PETRECON_VERSION);
    return 0;
}

enum option {
    OPTION_SET,
    OPTION_DEVICE,
    OPTION_SHARD,
    OPTION_SPLIT,
    OPTION_DRY_RUN, /* the first that takes no value */
    OPTION_FORCE,
    OPTION_QUIET,
};

static const char *const option_names[] = {"--set",     "--device", "--shard", "--split",
                                           "--dry-run", "--force",  "--quiet"};

struct command {
    const char *name;
    int (*function)(const struct arguments *arguments, struct error *err);
    bool needs_config;
    unsigned options; /* a bit for each that it takes */
};

static const struct command commands[] = {
    {"run", command_run, true, ~0U},
    {"simulate", command_simulate, true, ~(1U << OPTION_SHARD | 1U << OPTION_SPLIT)},
    {"init", command_init, false, 0},
    {"info", command_info, false, 0},
    {"--help", command_help, false, 0},
    {"--version", command_version, false, 0},
};

/* Returns what follows the digits, or NULL if there are none or too many. */
static const char *read_index(const char *text, int *index)
{
    char *end = NULL;
    const long number = strtol(text, &end, 10);

    if (!isdigit((unsigned char)*text) || number > INT_MAX)
        return NULL;
    *index = (int)number;
    return end;
}

static int read_device(const char *text, struct arguments *arguments, struct error *err)
{
    static const char *const names[] = {
        [DEVICE_AUTO] = "auto", [DEVICE_CPU] = "cpu", [DEVICE_CUDA] = "cuda"};

    arguments->cuda_device = -1;
    for (int n = 0; n < COUNT_OF(names); n++) {
        arguments->device = (enum device_choice)n;
        if (strcasecmp(text, names[n]) == 0)
            return 0;
    }
    const char *end =
        strncasecmp(text, "cuda:", 5) == 0 ? read_index(text + 5, &arguments->cuda_device) : NULL;
    if (!end || *end)
        return error_input(err, "--device %s: expected auto, cpu, cuda or cuda:N", text);
    return 0;
}

static int read_shard(const char *text, struct arguments *arguments, struct error *err)
{
    const char *end = read_index(text, &arguments->shard_index);

    end = end && *end == '/' ? read_index(end + 1, &arguments->shard_count) : NULL;
    if (!end || *end || arguments->shard_index >= arguments->shard_count)
        return error_input(err, "--shard %s: expected I/N with I from 0 to N - 1, such as 0/4",
                           text);
    return 0;
}

static int read_split(const char *text, struct arguments *arguments, struct error *err)
{
    static const char *const names[] = {
        [RANKS_SHARE_AUTO] = "auto", [RANKS_SHARE_POINTS] = "points", [RANKS_SHARE_DATA] = "data"};

    for (int n = 0; n < COUNT_OF(names); n++) {
        arguments->ranks_share = (enum ranks_share)n;
        if (strcasecmp(text, names[n]) == 0)
            return 0;
    }
    return error_input(err, "--split %s: expected auto, points or data", text);
}

static int find_option(const struct command *command, const char *word, struct error *err)
{
    char name[64];
    int nearest = 0;

    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    for (int n = 0; n < COUNT_OF(option_names); n++)
        if (text_distance(name, option_names[n]) < text_distance(name, option_names[nearest]))
            nearest = n;
    if (strcmp(name, option_names[nearest]) != 0)
        return error_input(err, "unknown option %s; did you mean %s?", name, option_names[nearest]);
    if (!(command->options & 1u << nearest))
        return error_input(err, "%s does not take %s" SEE_HELP, command->name, name);
    return nearest;
}

/* Moves `at` past the option's value, which may also follow "=". */
static int read_option(const struct command *command, const char *const **at,
                       const char *const *end, struct arguments *arguments, struct error *err)
{
    const int option = find_option(command, **at, err);
    if (option < 0)
        return -1;

    const char *value = strchr(**at, '=') ? strchr(**at, '=') + 1 : NULL;
    if (option >= OPTION_DRY_RUN) {
        arguments->dry_run |= option == OPTION_DRY_RUN;
        arguments->force |= option == OPTION_FORCE;
        arguments->quiet |= option == OPTION_QUIET;
        return value ? error_input(err, "%s takes no value", option_names[option]) : 0;
    }
    if (!value && *at + 1 == end)
        return error_input(err, "%s needs a value" SEE_HELP, option_names[option]);
    if (!value)
        value = *++*at;
    if (option == OPTION_DEVICE)
        return read_device(value, arguments, err);
    if (option == OPTION_SHARD)
        return read_shard(value, arguments, err);
    if (option == OPTION_SPLIT)
        return read_split(value, arguments, err);
    arguments->overrides[arguments->override_count++] = value;
    return 0;
}

static const struct command *find_command(const char *name, struct error *err)
{
    const struct command *nearest = commands;

    for (int n = 0; n < COUNT_OF(commands); n++)
        if (text_distance(name, commands[n].name) < text_distance(name, nearest->name))
            nearest = &commands[n];
    if (strcmp(name, nearest->name) == 0)
        return nearest;
    if (strstr(name, ".cfg"))
        error_input(err, "the command is missing; did you mean petrecon run %s?", name);
    else if (text_distance(name, nearest->name) <= 2)
        error_input(err, "unknown command \"%s\"; did you mean \"%s\"?", name, nearest->name);
    else
        error_input(err, "expected a command first, but found \"%s\"" SEE_HELP, name);
    return NULL;
}

int command_line_parse(int argc, const char *const *argv, const char **overrides,
                       struct command_line *line, struct error *err)
{
    struct arguments *arguments = &line->arguments;
    bool options_ended = false;

    *arguments = (struct arguments){.overrides = overrides, .cuda_device = -1, .shard_count = 1};
    if (argc < 2)
        return error_input(err, "a command is missing\n\n%s", help);
    for (int n = 1; n < argc && strcmp(argv[n], "--") != 0; n++) {
        if (strcmp(argv[n], "--help") == 0 || strcmp(argv[n], "-h") == 0) {
            line->command = command_help;
            arguments->operand = n + 1 < argc ? argv[n + 1] : NULL;
            return 0;
        }
    }

    const struct command *command = find_command(argv[1], err);
    if (!command)
        return -1;
    line->command = command->function;
    for (const char *const *at = argv + 2; at < argv + argc; at++) {
        if (!options_ended && strcmp(*at, "--") == 0) {
            options_ended = true;
        } else if (!options_ended && **at == '-') {
            if (read_option(command, &at, argv + argc, arguments, err))
                return -1;
        } else if (arguments->operand) {
            return error_input(err, "%s takes one file, but \"%s\" follows \"%s\"%s", command->name,
                               *at, arguments->operand,
                               strchr(*at, '=') ? "; put --set before each KEY=VALUE" : "");
        } else {
            arguments->operand = *at;
        }
    }
    if (command->needs_config && !arguments->operand)
        return error_input(err, "%s needs a config file; petrecon init prints one", command->name);
    return 0;
}
