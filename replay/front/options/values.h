// Reads the values of options. Each function throws an error that quotes a wrong value.
#pragma once

#include "common/base/enum_names.h"
#include "common/os/files.h"

namespace vkr::options {

using Value = const std::string&;

uint64_t whole_number(Value text, uint64_t min, uint64_t max);
// A finite number from 0 up.
double real_number(Value text);
double positive_number(Value text);
// "2" or "2%", as the share 0.02.
double percentage(Value text);
// Which of the names the text is, in any letter case.
size_t choice_index(Value text, const EnumNames& names);

Path path_value(Value text);
// A file to write. If it exists, it must have `mark` near its start, as an earlier output has.
Path output_value(Value text, std::string_view mark);

}  // namespace vkr::options
