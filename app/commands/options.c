/* The command line. */
#include "app/commands/commands.h"
#include "app/config/keys.h"
#include "app/files/text.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define SEE_HELP "; see petrecon --help"

static const char help[] =
    "petrecon reconstructs PET scans into quantitative NIfTI volumes. For research only.\n"
    "\n"
    "Usage:\n"
    "  petrecon run CONFIG [OPTION]...  reconstruct as the config file says; - is standard input\n"
    "  petrecon simulate CONFIG         make noisy data of a phantom, and a config for them\n"
    "  petrecon init TEMPLATE           print a commented config to start from\n"
    "  petrecon info [FILE] [--json]    describe a data file, or the build and the devices\n"
    "  petrecon --help [settings]       print this, or every key of a config\n"
    "  petrecon --version\n"
    "\n"
    "Options of run (simulate takes all but --shard and --split):\n"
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

enum {
    OPERAND = 1, /* what getopt_long returns for a word that is no option */
    SET,
    DEVICE,
    SHARD,
    SPLIT,
    DRY_RUN,
    FORCE,
    QUIET,
    JSON,
};

static const struct option options[] = {
    {"set", required_argument, NULL, SET},
    {"device", required_argument, NULL, DEVICE},
    {"shard", required_argument, NULL, SHARD},
    {"split", required_argument, NULL, SPLIT},
    {"dry-run", no_argument, NULL, DRY_RUN},
    {"force", no_argument, NULL, FORCE},
    {"quiet", no_argument, NULL, QUIET},
    {"json", no_argument, NULL, JSON},
    {0},
};

struct command {
    const char *name;
    int (*function)(const struct arguments *arguments, struct error *err);
    bool needs_config;
    unsigned options; /* a bit for each that it takes */
};

static const struct command commands[] = {
    {"run", command_run, true, ~(1U << JSON)},
    {"simulate", command_simulate, true, ~(1U << SHARD | 1U << SPLIT | 1U << JSON)},
    {"init", command_init, false, 0},
    {"info", command_info, false, 1U << JSON},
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

int arguments_read_device(const char *text, struct arguments *arguments, struct error *err)
{
    static const char *const names[] = {
        [DEVICE_AUTO] = "auto", [DEVICE_CPU] = "cpu", [DEVICE_CUDA] = "cuda", NULL};

    arguments->cuda_device = -1;
    arguments->device = (enum device_choice)text_nearest(text, names);
    if (strcasecmp(text, names[arguments->device]) == 0)
        return 0;
    arguments->device = DEVICE_CUDA;
    const char *end =
        strncasecmp(text, "cuda:", 5) == 0 ? read_index(text + 5, &arguments->cuda_device) : NULL;
    if (!end || *end)
        return error_input(err, "--device %s: expected auto, cpu, cuda or cuda:N", text);
    return 0;
}

static int read_shard(const char *text, struct arguments *arguments, struct error *err)
{
    const char *end = read_index(text, &arguments->shard_index);

    arguments->has_shard = true;
    end = end && *end == '/' ? read_index(end + 1, &arguments->shard_count) : NULL;
    if (!end || *end || arguments->shard_index >= arguments->shard_count)
        return error_input(err, "--shard %s: expected I/N with I from 0 to N - 1, such as 0/4",
                           text);
    return 0;
}

static int read_split(const char *text, struct arguments *arguments, struct error *err)
{
    static const char *const names[] = {[RANKS_SHARE_AUTO] = "auto",
                                        [RANKS_SHARE_POINTS] = "points",
                                        [RANKS_SHARE_DATA] = "data",
                                        NULL};

    arguments->ranks_share = (enum ranks_share)text_nearest(text, names);
    if (strcasecmp(text, names[arguments->ranks_share]) == 0)
        return 0;
    return error_input(err, "--split %s: expected auto, points or data", text);
}

/* Also refuses the abbreviations that getopt_long allows: a new option could break them. */
static int check_option(const struct command *command, const char *word, struct error *err)
{
    const struct option *nearest = options;
    char typed[64];

    snprintf(typed, sizeof typed, "%.*s", (int)strcspn(word, "="), word);
    const char *name = typed + strspn(typed, "-");
    for (int n = 1; n + 1 < COUNT_OF(options); n++)
        if (text_distance(name, options[n].name) < text_distance(name, nearest->name))
            nearest = &options[n];
    if (name != typed + 2 || strcmp(name, nearest->name) != 0)
        return error_input(err, "unknown option %s; did you mean --%s?", typed, nearest->name);
    if (!(command->options & 1U << nearest->val))
        return error_input(err, "%s does not take %s" SEE_HELP, command->name, typed);
    if (nearest->has_arg == no_argument && strchr(word, '='))
        return error_input(err, "%s takes no value", typed);
    return 0;
}

static int read_option(int option, const char *word, struct arguments *arguments, struct error *err)
{
    if (option == ':')
        return error_input(err, "%s needs a value" SEE_HELP, word);
    if (option == DEVICE)
        return arguments_read_device(optarg, arguments, err);
    if (option == SHARD)
        return read_shard(optarg, arguments, err);
    if (option == SPLIT)
        return read_split(optarg, arguments, err);
    if (option == SET)
        arguments->overrides[arguments->override_count++] = optarg;
    arguments->dry_run |= option == DRY_RUN;
    arguments->force |= option == FORCE;
    arguments->quiet |= option == QUIET;
    arguments->json |= option == JSON;
    return 0;
}

static int read_operand(const char *command, const char *word, struct arguments *arguments,
                        struct error *err)
{
    if (arguments->operand)
        return error_input(err, "%s takes one file, but \"%s\" follows \"%s\"%s", command, word,
                           arguments->operand,
                           strchr(word, '=') ? "; put --set before each KEY=VALUE" : "");
    arguments->operand = word;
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

int arguments_parse(int argc, char **argv, const char **overrides, struct arguments *arguments,
                    struct error *err)
{
    *arguments = (struct arguments){.overrides = overrides, .cuda_device = -1, .shard_count = 1};
    if (argc < 2)
        return error_input(err, "a command is missing\n\n%s", help);
    for (int n = 1; n < argc && strcmp(argv[n], "--") != 0; n++) {
        if (strcmp(argv[n], "--help") == 0 || strcmp(argv[n], "-h") == 0) {
            arguments->command = command_help;
            arguments->operand = n + 1 < argc ? argv[n + 1] : NULL;
            return 0;
        }
    }

    const struct command *command = find_command(argv[1], err);
    if (!command)
        return -1;
    arguments->command = command->function;
    /* "-" keeps the words in their order, and ":" leaves the messages to us. */
    for (optind = 2; optind < argc && strcmp(argv[optind], "--") != 0;) {
        const char *word = argv[optind];
        const int option = getopt_long(argc, argv, "-:", options, NULL);

        if (option == OPERAND && read_operand(command->name, word, arguments, err))
            return -1;
        if (option != OPERAND &&
            (check_option(command, word, err) || read_option(option, word, arguments, err)))
            return -1;
    }
    for (int n = optind + 1; n < argc; n++)
        if (read_operand(command->name, argv[n], arguments, err))
            return -1;
    if (command->needs_config && !arguments->operand)
        return error_input(err, "%s needs a config file; petrecon init prints one", command->name);
    return 0;
}
