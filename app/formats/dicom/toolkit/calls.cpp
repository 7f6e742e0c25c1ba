#include "app/formats/dicom/toolkit/calls.h"

#include <dcmtk/config/osconfig.h>

#include <dcmtk/dcmdata/dcdatset.h>
#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcdict.h>
#include <dcmtk/dcmdata/dcfilefo.h>
#include <dcmtk/dcmdata/dcistrmb.h>
#include <dcmtk/dcmdata/dcistrmf.h>
#include <dcmtk/dcmdata/dcostrmb.h>
#include <dcmtk/dcmdata/dcpixel.h>
#include <dcmtk/dcmdata/dcpixseq.h>
#include <dcmtk/dcmdata/dcpxitem.h>
#include <dcmtk/dcmdata/dcrledrg.h>
#include <dcmtk/dcmjpeg/djdecode.h>
#include <dcmtk/dcmjpls/djdecode.h>
#include <openjpeg.h>

#include <algorithm>
#include <cstring>
#include <dlfcn.h>
#include <memory>
#include <string>
#include <unistd.h>
#include <vector>

struct toolkit_file : DcmFileFormat {
};

namespace
{

const Uint32 longest_loaded_value = 256;

/* A wheel brings its own beside this module, where DCMTK does not look. */
void load_own_dictionary()
{
    Dl_info module;

    if (dladdr(&longest_loaded_value, &module) == 0)
        return;

    std::string path = module.dli_fname;
    path.replace(path.rfind('/') + 1, std::string::npos, "dicom.dic");
    if (access(path.c_str(), R_OK) != 0)
        return;
    dcmDataDict.wrlock().loadDictionary(path.c_str());
    dcmDataDict.wrunlock();
}

const struct set_up {
    set_up()
    {
        OFLog::configure(OFLogger::OFF_LOG_LEVEL);
        load_own_dictionary();
        dcmEnableUnknownVRConversion.set(OFTrue); /* anonymisers forget the types of tags */
        DJDecoderRegistration::registerCodecs();
        DJLSDecoderRegistration::registerCodecs();
        DcmRLEDecoderRegistration::registerCodecs();
    }

    ~set_up()
    {
        DcmRLEDecoderRegistration::cleanup();
        DJLSDecoderRegistration::cleanup();
        DJDecoderRegistration::cleanup();
    }
} at_loading;

DcmItem *inner(toolkit_item *item)
{
    return reinterpret_cast<DcmItem *>(item);
}

toolkit_item *outer(DcmItem *item)
{
    return reinterpret_cast<toolkit_item *>(item);
}

DcmTagKey key(uint32_t tag)
{
    return {static_cast<Uint16>(tag >> 16), static_cast<Uint16>(tag)};
}

DcmElement *find(toolkit_item *item, uint32_t tag)
{
    DcmElement *element = nullptr;

    inner(item)->findAndGetElement(key(tag), element);
    return element;
}

bool fail(toolkit_cause *cause, const char *text)
{
    snprintf(cause->text, sizeof cause->text, "%s", text);
    return false;
}

bool succeeded(const OFCondition &status, toolkit_cause *cause)
{
    const bool cut =
        status == EC_StreamNotifyClient || status == EC_InvalidStream || status == EC_EndOfStream;

    return status.good() || fail(cause, cut ? "it ends within an element" : status.text());
}

toolkit_file *create()
{
    return new toolkit_file;
}

void close_file(toolkit_file *file)
{
    delete file;
}

toolkit_file *open_file(const char *path, toolkit_cause *cause)
{
    std::unique_ptr<toolkit_file> file(create());
    const OFCondition status =
        file->loadFile(path, EXS_Unknown, EGL_noChange, longest_loaded_value);

    return succeeded(status, cause) ? file.release() : nullptr;
}

/* DCMTK allocates whatever length an element claims, unless the stream lets it put off the reading.
 * It then finds that a value longer than all the bytes does not fit. */
struct bounded_stream : DcmInputBufferStream {
    DcmInputStreamFactory *newFactory() const override
    {
        return new DcmInputFileStreamFactory("", 0);
    }
};

toolkit_file *parse(const uint8_t *bytes, int64_t size, toolkit_cause *cause)
{
    std::unique_ptr<toolkit_file> file(create());
    bounded_stream stream;

    stream.setBuffer(bytes, size);
    stream.setEos();
    file->transferInit();
    const OFCondition status =
        file->read(stream, EXS_Unknown, EGL_noChange, static_cast<Uint32>(size));
    file->transferEnd();
    return succeeded(status, cause) ? file.release() : nullptr;
}

toolkit_item *data_set(toolkit_file *file)
{
    return outer(file->getDataset());
}

toolkit_item *item_at(toolkit_item *parent, uint32_t tag, int index)
{
    DcmItem *item = nullptr;

    inner(parent)->findAndGetSequenceItem(key(tag), item, index);
    return outer(item);
}

void text_of(toolkit_item *item, uint32_t tag, char *text, size_t size)
{
    OFString value;

    inner(item)->findAndGetOFStringArray(key(tag), value);
    snprintf(text, size, "%s", value.c_str());
}

int64_t locate(toolkit_item *item, uint32_t tag, int64_t *offset)
{
    DcmElement *element = find(item, tag);
    const auto *place = dynamic_cast<const DcmInputFileStreamFactory *>(
        element ? element->getInputStream() : nullptr);

    *offset = place ? place->getOffset() : -1;
    return element ? static_cast<int64_t>(element->getLengthField()) : -1;
}

bool copy(toolkit_item *item, uint32_t tag, void *bytes, int64_t size)
{
    DcmElement *element = find(item, tag);

    return element && element->isLeaf() &&
           element->getPartialValue(bytes, 0, static_cast<Uint32>(size)).good();
}

bool is_compressed(toolkit_file *file)
{
    return DcmXfer(file->getDataset()->getOriginalXfer()).isEncapsulated();
}

struct codestream {
    std::vector<uint8_t> bytes;
    size_t used = 0;
};

OPJ_SIZE_T read_codestream(void *out, OPJ_SIZE_T wanted, void *context)
{
    auto *code = static_cast<codestream *>(context);
    const size_t count = std::min(wanted, code->bytes.size() - code->used);

    if (count == 0)
        return static_cast<OPJ_SIZE_T>(-1);
    memcpy(out, &code->bytes[code->used], count);
    code->used += count;
    return count;
}

bool begins_with(const uint8_t *bytes, size_t size, const char (&start)[5], size_t at = 0)
{
    return size >= at + 4 && memcmp(bytes + at, start, 4) == 0;
}

bool decode_codestream(codestream &code, const toolkit_pixels &pixels, uint8_t *out)
{
    const bool boxed = begins_with(code.bytes.data(), code.bytes.size(), "jP  ", 4);
    opj_codec_t *codec = opj_create_decompress(boxed ? OPJ_CODEC_JP2 : OPJ_CODEC_J2K);
    opj_stream_t *stream = opj_stream_create(code.bytes.size() + 16, OPJ_TRUE);
    opj_image_t *image = nullptr;
    opj_dparameters_t parameters;

    opj_set_default_decoder_parameters(&parameters);
    opj_stream_set_read_function(stream, read_codestream);
    opj_stream_set_user_data(stream, &code, nullptr);
    opj_stream_set_user_data_length(stream, code.bytes.size());
    const bool good = opj_setup_decoder(codec, &parameters) &&
                      opj_read_header(stream, codec, &image) && image->numcomps == 1 &&
                      image->comps->w == static_cast<OPJ_UINT32>(pixels.columns) &&
                      image->comps->h == static_cast<OPJ_UINT32>(pixels.rows) &&
                      opj_decode(codec, stream, image) && image->comps->data;
    for (int64_t i = 0; good && i < int64_t{pixels.columns} * pixels.rows; i++)
        memcpy(out + i * pixels.bytes, &image->comps->data[i], pixels.bytes); /* the low bytes */
    opj_image_destroy(image);
    opj_stream_destroy(stream);
    opj_destroy_codec(codec);
    return good;
}

/* DCMTK has no decoder for JPEG 2000. A frame may be cut into several fragments. */
bool decode_jpeg_2000(DcmPixelData *data, E_TransferSyntax syntax, const toolkit_pixels &pixels,
                      uint8_t *out)
{
    const int64_t frame_bytes = int64_t{pixels.columns} * pixels.rows * pixels.bytes;
    DcmPixelSequence *fragments = nullptr;
    DcmPixelItem *fragment = nullptr;
    std::vector<codestream> frames;

    if (data->getEncapsulatedRepresentation(syntax, nullptr, fragments).bad())
        return false;
    for (unsigned long n = 1; fragments->getItem(fragment, n).good(); n++) {
        const size_t size = fragment->getLength();
        Uint8 *bytes = nullptr;

        if (fragment->getUint8Array(bytes).bad() || !bytes)
            return false;
        if (frames.empty() || begins_with(bytes, size, "\xFF\x4F\xFF\x51") ||
            begins_with(bytes, size, "jP  ", 4))
            frames.emplace_back();
        frames.back().bytes.insert(frames.back().bytes.end(), bytes, bytes + size);
    }
    bool good = frames.size() == static_cast<size_t>(pixels.frames);
    for (int n = 0; n < pixels.frames && good; n++)
        good = decode_codestream(frames[n], pixels, out + n * frame_bytes);
    return good;
}

bool decode(toolkit_file *file, const toolkit_pixels *pixels, uint8_t *out, toolkit_cause *cause)
{
    DcmDataset *set = file->getDataset();
    const E_TransferSyntax syntax = set->getOriginalXfer();
    const int64_t frame_bytes = int64_t{pixels->columns} * pixels->rows * pixels->bytes;
    auto *data = dynamic_cast<DcmPixelData *>(find(outer(set), 0x7FE00010));
    Uint32 fragment = 0;
    OFString colours;

    if (!data)
        return fail(cause, "there are none");
    if (syntax == EXS_JPEG2000LosslessOnly || syntax == EXS_JPEG2000)
        return decode_jpeg_2000(data, syntax, *pixels, out) ||
               fail(cause, "their JPEG 2000 data are damaged");
    for (int n = 0; n < pixels->frames; n++)
        if (!succeeded(data->getUncompressedFrame(set, n, fragment, out + n * frame_bytes,
                                                  frame_bytes + frame_bytes % 2, colours),
                       cause))
            return false;
    return true;
}

bool put_text(toolkit_item *item, uint32_t tag, const char *text)
{
    return (*text ? inner(item)->putAndInsertString(key(tag), text)
                  : inner(item)->insertEmptyElement(key(tag)))
        .good();
}

bool put_pixels(toolkit_item *item, const int16_t *values, int64_t count)
{
    return inner(item)
        ->putAndInsertUint16Array(DCM_PixelData, reinterpret_cast<const Uint16 *>(values), count)
        .good();
}

toolkit_item *add_item(toolkit_item *parent, uint32_t tag)
{
    const long append = -2;
    DcmItem *item = nullptr;

    inner(parent)->findOrCreateSequenceItem(key(tag), item, append);
    return outer(item);
}

int64_t encode(toolkit_file *file, uint8_t *bytes, int64_t capacity)
{
    DcmOutputBufferStream stream(bytes, capacity);
    offile_off_t size = 0;
    void *start = nullptr;

    file->transferInit();
    const OFCondition status =
        file->write(stream, EXS_LittleEndianExplicit, EET_ExplicitLength, nullptr, EGL_withoutGL);
    file->transferEnd();
    stream.flushBuffer(start, size);
    return status.good() ? size : -1;
}

} // namespace

extern "C" __attribute__((visibility("default"))) const dicom_calls petrecon_dicom_calls = {
    open_file, parse,         create, close_file, data_set,   item_at,  text_of, locate,
    copy,      is_compressed, decode, put_text,   put_pixels, add_item, encode,
};
