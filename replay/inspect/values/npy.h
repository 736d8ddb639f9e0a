// Reads and writes NumPy's .npy files.
#pragma once

#include "common/base/bytes.h"
#include "common/base/scalar.h"

namespace vkr {

// Elements in C order, with the byte order of this machine.
struct TypedArray {
  Scalar type = Scalar::kU8;
  std::vector<uint64_t> shape;
  Bytes bytes;
  bool is_boolean = false;  // NumPy's bool, which is read as u8.
};

bool is_npy(ByteView file);
// Takes either order of elements and of bytes. `source` names the file in errors.
TypedArray parse_npy(ByteView file, const std::string& source);
// Such as "float32". NumPy has no bf16, whose bits it holds as uint16.
std::string dtype_name(Scalar type);
// Such as "(4, 64)".
std::string shape_text(const std::vector<uint64_t>& shape);
// NumPy has no bf16, so that is written as f32.
Bytes npy_file(const TypedArray& array);

}  // namespace vkr
