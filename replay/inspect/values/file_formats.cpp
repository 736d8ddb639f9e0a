#include "replay/inspect/values/file_formats.h"

#include <algorithm>
#include <vector>

#include "common/base/error.h"
#include "common/os/files.h"

namespace vkr {
namespace {

struct EncodedFormat {
  const char* what;
  const char* remedy;
  const char* endings;
  // What such a file starts with. Each is long enough that raw values rarely start so by chance.
  std::vector<std::string_view> signatures;
};

const std::vector<EncodedFormat>& encoded_formats() {
  // The first is also that of a file which holds only decimal numbers.
  static const std::vector<EncodedFormat> formats{
      {"text", "read it with numpy.loadtxt or its own parser, and write it with numpy.save",
       ".csv .tsv .txt .json .jsonl .yaml .yml .xml"},
      {"compressed",
       "decompress it",
       ".gz .tgz .bz2 .xz .zst .lz4",
       {"\x1f\x8b\x08", "\xfd\x37zXZ", "\x28\xb5\x2f\xfd", "\x04\x22\x4d\x18"}},
      {"an archive",
       "load the array that you mean, and write it with numpy.save",
       ".npz .zip .tar .7z .safetensors .pt .pth .ckpt .pkl .pickle .gguf .onnx .h5 .hdf5 .mat "
       ".parquet .xlsx .xls",
       {"PK\3\4", "GGUF", "\x89HDF"}},
      {"an encoded image or sound",
       "decode it to an array, and write that with numpy.save",
       ".png .jpg .jpeg .gif .bmp .tif .tiff .webp .tga .ppm .pgm .pfm .exr .hdr .dds .ktx .ktx2 "
       ".wav .flac .mp3",
       {"\x89PNG", "\xff\xd8\xff\xe0", "\xff\xd8\xff\xe1", "GIF8", "RIFF", "\xabKTX"}}};
  return formats;
}

bool is_decimal_text(std::string_view contents) {
  return contents.ends_with('\n') &&
         contents.find_first_not_of("0123456789+-.eE,; \t\r\n") == std::string_view::npos &&
         contents.find_first_of("0123456789") != std::string_view::npos;
}

const EncodedFormat* encoded_format_of(const std::string& path, std::string_view contents) {
  const std::string ending = lower_case(Path(path).extension().string());
  for (const EncodedFormat& format : encoded_formats())
    if (std::ranges::count(split(format.endings, " "), ending) > 0 ||
        std::ranges::any_of(format.signatures,
                            [&](std::string_view start) { return contents.starts_with(start); }))
      return &format;
  return is_decimal_text(contents) ? encoded_formats().data() : nullptr;
}

}  // namespace

void expect_raw_bytes(const std::string& path, std::string_view contents) {
  if (const EncodedFormat* format = encoded_format_of(path, contents))
    throw Error::bad_input(
        "{0} is {1}, and not raw values; {2}. If the shader reads the file's own bytes, give "
        "raw:{0}",
        path, format->what, format->remedy);
}

}  // namespace vkr
