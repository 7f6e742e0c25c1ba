/* The input is a .npy file, or else a PETLINK header, a zero byte and the data file "d". */
#include "tests/fuzz/scratch.h"
#include "tests/support/formats.h"

enum {
    TOF_BINS = 5
};

static int64_t read_window(const struct listmode_file *file, const struct scanner *scanner,
                           enum event_kind kind, int64_t start_ms, int64_t end_ms)
{
    struct listmode_selection *selection = NULL;
    struct error err = {0};

    require(!listmode_select(file, kind, start_ms, end_ms, &selection, &err));
    const int64_t count = listmode_selection_count(selection);
    struct event *events = malloc((size_t)count * sizeof *events + 1);

    require(events);
    listmode_read(selection, 0, count / 2, events, NULL);
    listmode_read(selection, count / 2, count - count / 2, events + count / 2, NULL);
    for (int64_t i = 0; i < count; i++) {
        for (int end = 0; end < 2; end++)
            require(events[i].crystal[end] >= 0 &&
                    events[i].crystal[end] < scanner_crystals(scanner));
        require(abs(events[i].tof_bin) <= TOF_BINS / 2);
    }
    free(events);
    listmode_selection_destroy(selection);
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const struct scanner small = {.rings = 3, .crystals_per_ring = 8};
    const char *path = size > 0 && bytes[0] == 0x93 ? scratch_save("e.npy", bytes, size)
                                                    : scratch_save_two("e.l.hdr", "d", bytes, size);
    struct listmode_file *file = NULL;
    struct scan_header header;
    struct error err = {0};

    if (!accepted(scan_header_read(path, &header, &err), &err))
        return 0;
    const struct scanner *scanner = header.has_scanner ? &header.scanner : &small;
    if (!accepted(open_events_at(path, scanner, TOF_BINS, &file, &err), &err))
        return 0;

    /* Two windows that meet hold every event once. */
    const struct listmode_summary *summary = listmode_summary(file);
    const int64_t middle_ms = (summary->start_ms + summary->end_ms) / 2;
    for (enum event_kind kind = EVENT_PROMPT; kind <= EVENT_DELAYED; kind++)
        require(read_window(file, scanner, kind, summary->start_ms, middle_ms) +
                    read_window(file, scanner, kind, middle_ms, summary->end_ms) ==
                summary->events[kind] * (summary->has_times ? 1 : 2));
    listmode_close(file);
    return 0;
}
