#include "tests/support/containers.h"

#include "app/formats/dicom/dicom.h"

#include <string.h>

/* In explicit little endian, padded to an even length. */
static uint8_t *append(uint8_t *end, uint32_t tag, const char *type, const void *value, size_t size)
{
    const uint16_t numbers[2] = {(uint16_t)(tag >> 16), (uint16_t)tag};
    const uint32_t length = (uint32_t)(size + size % 2);
    const bool is_long = strcmp(type, "OB") == 0;

    end = mempcpy(mempcpy(end, numbers, sizeof numbers), type, 2);
    end = mempcpy(end + (is_long ? 2 : 0), &length, is_long ? 4 : 2);
    memcpy(end, value, size);
    return end + length;
}

#define APPEND_TEXT(end, tag, type, text) append(end, tag, type, text, strlen(text))

const char *container_suffix(enum test_container container)
{
    static const char *const suffixes[] = {".dcm", ".IMA", ".ptd"};

    return suffixes[container];
}

size_t container_wrap(enum test_container container, const char *header, const void *data,
                      size_t size, uint8_t *bytes)
{
    uint8_t *start = container == CONTAINER_PTD ? mempcpy(bytes, data, size) : bytes;
    uint8_t *end = mempcpy(start + 128, "DICM", 4);

    end = APPEND_TEXT(end, 0x00020010, "UI", "1.2.840.10008.1.2.1");
    end = APPEND_TEXT(end, TAG_SOP_CLASS, "UI", "1.3.12.2.1107.5.9.1");
    end = APPEND_TEXT(end, 0x00290010, "LO", "SIEMENS CSA NON-IMAGE ");
    end = APPEND_TEXT(end, 0x00290011, "LO", "SIEMENS CSA HEADER");
    end = APPEND_TEXT(end, 0x00291010, "OB", "SV10");
    end = APPEND_TEXT(end, 0x00291110, "OB", header);
    end = APPEND_TEXT(end, 0x7FE10010, "LO", "SIEMENS CSA NON-IMAGE ");
    end = append(end, 0x7FE11010, "OB", data, container == CONTAINER_IMA ? size : 352);
    if (container == CONTAINER_PTD)
        end = mempcpy(mempcpy(end, &(uint32_t){(uint32_t)(end - start)}, 4), "LARGE_PET_LM_RAWDATA",
                      20);
    return (size_t)(end - bytes);
}
