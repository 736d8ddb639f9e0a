// Formats, splits, escapes and parses short pieces of text.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace vkr {

std::string vstrf(fmt::string_view format, fmt::format_args args);

// Works like fmt::format, but fmt's implementation is compiled only once, in text.cpp. Debian has
// no static fmt library, and the layer must not depend on a shared one.
template <typename... Args>
std::string strf(fmt::format_string<Args...> format, Args&&... args) {
  return vstrf(format, fmt::make_format_args(args...));
}

// Splits at any of the characters in `separators`, and leaves out empty pieces.
std::vector<std::string> split(std::string_view text, std::string_view separators);
// Splits at spaces that are outside quotes, as a shell does.
std::vector<std::string> split_words(std::string_view text, bool backslash_escapes = true);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string replace_all(std::string text, std::string_view from, std::string_view to);

// Replaces control characters with \xNN, so that text from a capture cannot control a terminal.
std::string printable(std::string_view text);
// Makes text safe for a file name. The result has at most 80 letters, digits, '_', '-' and '.', and
// never starts with '.' or '-'.
std::string file_name_part(std::string_view text);
// Whether a file may have this name, without a folder, on Windows as well as on Linux.
bool is_portable_name(std::string_view name);
// Quotes the text for a POSIX shell, if it needs quoting.
std::string shell_word(std::string_view text);

std::string to_hex(std::span<const uint8_t> bytes);
std::optional<std::vector<uint8_t>> from_hex(std::string_view text);
// Parses a decimal number, or a hexadecimal one that starts with 0x.
std::optional<uint64_t> parse_unsigned(std::string_view text);

std::string size_text(uint64_t size_bytes);
std::string time_text(double time_ns);
// Returns a count with its noun, such as "1 byte" or "2 bytes".
std::string count_text(uint64_t count, std::string_view noun);

}  // namespace vkr
