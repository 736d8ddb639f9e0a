// Making and reading short pieces of text.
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

// fmt::format, compiled once: Debian has no static fmt, and the layer may not need a shared one.
template <typename... Args>
std::string strf(fmt::format_string<Args...> format, Args&&... args) {
  return vstrf(format, fmt::make_format_args(args...));
}

// Empty pieces are left out.
std::vector<std::string> split(std::string_view text, std::string_view separators);
// At spaces outside quotes, as a shell does.
std::vector<std::string> split_words(std::string_view text);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string replace_all(std::string text, std::string_view from, std::string_view to);

// Control characters become \xNN, so that text from a capture cannot drive a terminal.
std::string printable(std::string_view text);
// At most 80 letters, digits, '_', '-' and '.', never starting with '.' or '-'.
std::string file_name_part(std::string_view text);
// Quoted for a POSIX shell, where that is needed.
std::string shell_word(std::string_view text);

std::string to_hex(std::span<const uint8_t> bytes);
std::optional<std::vector<uint8_t>> from_hex(std::string_view text);
// Decimal, or hexadecimal after 0x.
std::optional<uint64_t> parse_unsigned(std::string_view text);

std::string size_text(uint64_t size_bytes);
std::string time_text(double time_ns);
// "1 byte", "2 bytes".
std::string count_text(uint64_t count, std::string_view noun);

}  // namespace vkr
