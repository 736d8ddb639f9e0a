#include "replay/inspect/values/npy.h"

#include <algorithm>
#include <utility>

#include "common/base/error.h"

namespace vkr {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

const std::pair<Scalar, const char*> kNpyTypes[] = {
    {Scalar::kU8, "u1"},  {Scalar::kU16, "u2"}, {Scalar::kU32, "u4"}, {Scalar::kU64, "u8"},
    {Scalar::kI8, "i1"},  {Scalar::kI16, "i2"}, {Scalar::kI32, "i4"}, {Scalar::kI64, "i8"},
    {Scalar::kF16, "f2"}, {Scalar::kF32, "f4"}, {Scalar::kF64, "f8"}, {Scalar::kU8, "b1"}};

// Returns the text after a key of the header's dictionary, up to one of the characters in `ends`.
std::string_view header_value(std::string_view header, std::string_view key,
                              std::string_view starts, std::string_view ends) {
  const size_t colon = header.find(':', std::min(header.find(key), header.size()));
  const size_t begin = header.find_first_not_of(starts, colon);
  return begin == std::string_view::npos
             ? "?"
             : header.substr(begin, header.find_first_of(ends, begin) - begin);
}

Bytes in_c_order(const Bytes& bytes, const std::vector<uint64_t>& shape, uint64_t size) {
  Bytes out(bytes.size());
  for (uint64_t from = 0; from < bytes.size() / size; ++from) {
    uint64_t to = 0;
    for (uint64_t rest = from; const uint64_t length : shape)
      to = to * length + std::exchange(rest, rest / length) % length;
    std::memcpy(&out[to * size], &bytes[from * size], size);
  }
  return out;
}

}  // namespace

bool is_npy(ByteView file) {
  return file.size() >= kNpyMagic.size() &&
         std::memcmp(file.data(), kNpyMagic.data(), kNpyMagic.size()) == 0;
}

TypedArray parse_npy(ByteView file, const std::string& source) {
  constexpr size_t kLengthOffset = 8;
  if (!is_npy(file) || file.size() < kLengthOffset + 4)
    throw Error::bad_input("{} is not a .npy file; numpy.save writes one", source);
  const size_t length_bytes = file[kNpyMagic.size()] == 1 ? 2 : 4;
  const uint64_t data_offset =
      kLengthOffset + length_bytes + bits_of(file.subspan(kLengthOffset, length_bytes));
  if (data_offset > file.size()) throw Error::bad_input("{} ends within its header", source);
  const std::string_view header(reinterpret_cast<const char*>(file.data()), data_offset);

  const std::string_view descr = header_value(header, "descr", ": '\"", "'\"");
  if (descr.starts_with('['))
    throw Error::bad_input(
        "{} has a structured dtype; give it the block's offsets, and save its bytes with "
        ".view('uint8')",
        source);
  const auto* type =
      std::ranges::find(kNpyTypes, descr.substr(std::min<size_t>(1, descr.size())),
                        [](const auto& entry) { return std::string_view(entry.second); });
  if (type == std::end(kNpyTypes))
    throw Error::bad_input(
        "{} has the dtype {}, which is no plain integer or float; convert it with astype", source,
        descr);
  TypedArray array{.type = type->first, .is_boolean = descr.ends_with("b1")};
  const uint64_t size = scalar_bytes(array.type);
  const uint64_t data_bytes = file.size() - data_offset;
  uint64_t needed_bytes = size;
  for (const std::string& text : split(header_value(header, "shape", ": ", ")"), "(, L")) {
    const std::optional<uint64_t> length = parse_unsigned(text);
    if (!length) throw Error::bad_input("{} has no valid shape in its header", source);
    array.shape.push_back(*length);
    needed_bytes =
        *length != 0 && needed_bytes > data_bytes / *length ? UINT64_MAX : needed_bytes * *length;
  }
  if (needed_bytes != data_bytes)
    throw Error::bad_input("{} has {} of data, which does not fit its shape; it may be cut short",
                           source, count_text(data_bytes, "byte"));
  array.bytes.assign(file.begin() + static_cast<ptrdiff_t>(data_offset), file.end());
  for (uint64_t at = 0; descr[0] == '>' && at < data_bytes; at += size)
    std::reverse(&array.bytes[at], array.bytes.data() + at + size);
  if (header_value(header, "fortran_order", ": ", ",} ") == "True")
    array.bytes = in_c_order(array.bytes, array.shape, size);
  return array;
}

std::string dtype_name(Scalar type) {
  const char* kind = is_signed_integer(type)                   ? "int"
                     : is_float(type) && type != Scalar::kBF16 ? "float"
                                                               : "uint";
  return strf("{}{}", kind, 8 * scalar_bytes(type));
}

std::string shape_text(const std::vector<uint64_t>& shape) {
  std::vector<std::string> lengths;
  lengths.reserve(shape.size());
  for (const uint64_t length : shape) lengths.push_back(strf("{}", length));
  return strf("({})", join(lengths, ", "));
}

Bytes npy_file(const TypedArray& array) {
  constexpr size_t kAlignment = 64;
  if (array.type == Scalar::kBF16) {
    Bytes wide(2 * array.bytes.size());
    for (size_t at = 0; at < array.bytes.size(); at += 2)
      std::memcpy(&wide[2 * at + 2], &array.bytes[at], 2);
    return npy_file({Scalar::kF32, array.shape, std::move(wide)});
  }
  const auto* type =
      std::ranges::find(kNpyTypes, array.type, &std::pair<Scalar, const char*>::first);
  std::string shape;
  for (const uint64_t length : array.shape) shape += strf("{}, ", length);
  std::string header = strf(
      "{{'descr': '<{}', 'fortran_order': False, 'shape': ({}), }}",
      type != std::end(kNpyTypes) ? type->second : strf("u{}", scalar_bytes(array.type)), shape);
  const size_t lead_bytes = kNpyMagic.size() + 4;
  header.resize(
      (lead_bytes + header.size() + kAlignment) / kAlignment * kAlignment - lead_bytes - 1, ' ');
  header += '\n';
  header =
      std::string(kNpyMagic) +
      std::string{1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)} +
      header;
  Bytes file(header.begin(), header.end());
  file.insert(file.end(), array.bytes.begin(), array.bytes.end());
  return file;
}

}  // namespace vkr
