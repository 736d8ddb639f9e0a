#define FMT_HEADER_ONLY
#include "common/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <utility>

#include "common/base/error.h"

namespace vkr {
namespace {

// std::isalnum would depend on the locale, which in the layer is whatever the application has set.
bool is_alphanumeric(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

template <typename T>
std::optional<T> parse_whole(std::string_view text, int base) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::string vstrf(fmt::string_view format, fmt::format_args args) {
  return fmt::vformat(format, args);
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of(separators, start), text.size());
    if (end > start) pieces.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::vector<std::string> split_words(std::string_view text, bool backslash_escapes) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == 0 && (c == ' ' || c == '\t' || c == '\n')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    const char next = i + 1 < text.size() ? text[i + 1] : '\0';
    if (backslash_escapes && c == '\\' && next != 0 &&
        (quote == 0 || (quote == '"' && (next == '"' || next == '\\'))))
      words.back() += text[++i];
    else if (quote != 0 ? c == quote : c == '"' || c == '\'')
      quote = quote == 0 ? c : '\0';
    else
      words.back() += c;
  }
  if (quote != 0) throw Error::bad_input("{} lacks a closing quote", text);
  return words;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string out;
  for (size_t i = 0; i < pieces.size(); ++i) out.append(i > 0 ? separator : "").append(pieces[i]);
  return out;
}

std::string_view trim(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& c : out)
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  return out;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

std::string printable(std::string_view text) {
  std::string out;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<uint8_t>(text[i]);
    const auto next = static_cast<uint8_t>(i + 1 < text.size() ? text[i + 1] : 0);
    // These are the C1 control characters, encoded in UTF-8.
    if (byte == 0xC2 && next >= 0x80 && next < 0xA0) {
      out += strf("\\x{:02x}", next);
      ++i;
    } else if ((byte < 0x20 && byte != '\n' && byte != '\t') || byte == 0x7F) {
      out += strf("\\x{:02x}", byte);
    } else {
      out += text[i];
    }
  }
  return out;
}

// By "Naming Files, Paths, and Namespaces" in Microsoft's documentation.
bool is_portable_name(std::string_view name) {
  if (name.empty() || name == "." || name == "..") return true;
  const std::string stem = lower_case(trim(name.substr(0, name.find('.'))));
  const bool is_device =
      stem == "con" || stem == "prn" || stem == "aux" || stem == "nul" ||
      (stem.size() == 4 && (stem.starts_with("com") || stem.starts_with("lpt")) && stem[3] >= '0' &&
       stem[3] <= '9');
  return !is_device && !name.ends_with('.') && !name.ends_with(' ') &&
         name.find_first_of(R"(<>:"/\|?*)") == std::string_view::npos &&
         std::ranges::none_of(name, [](unsigned char c) { return c < ' '; });
}

std::string file_name_part(std::string_view text) {
  std::string out;
  for (const char c : text.substr(0, 80))
    out += is_alphanumeric(c) || (!out.empty() && (c == '.' || c == '-')) ? c : '_';
  if (out.ends_with('.')) out.back() = '_';
  return is_portable_name(out) ? out : '_' + out;
}

std::string shell_word(std::string_view text) {
  const auto plain = [](char c) {
    return is_alphanumeric(c) || std::string_view("_-+=.,/:@%").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  // PowerShell escapes an apostrophe in another way, but reads this form as other shells do.
  if (text.find('\'') != std::string_view::npos &&
      text.find_first_of("\"$`\\!") == std::string_view::npos)
    return strf("\"{}\"", text);
  std::string out = "'";
  for (const char c : text) out += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return out + "'";
}

std::string to_hex(std::span<const uint8_t> bytes) {
  std::string out;
  for (const uint8_t byte : bytes) {
    out += "0123456789abcdef"[byte >> 4];
    out += "0123456789abcdef"[byte & 15];
  }
  return out;
}

std::optional<std::vector<uint8_t>> from_hex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  std::vector<uint8_t> bytes;
  for (size_t i = 0; i < text.size(); i += 2) {
    const auto byte = parse_whole<uint8_t>(text.substr(i, 2), 16);
    if (!byte) return std::nullopt;
    bytes.push_back(*byte);
  }
  return bytes;
}

std::optional<uint64_t> parse_unsigned(std::string_view text) {
  text = trim(text);
  if (text.starts_with("0x") || text.starts_with("0X"))
    return parse_whole<uint64_t>(text.substr(2), 16);
  return parse_whole<uint64_t>(text, 10);
}

std::string size_text(uint64_t size_bytes) {
  const auto size = static_cast<double>(size_bytes);
  if (size < 1e4) return strf("{} B", size_bytes);
  if (size < 1e6) return strf("{:.1f} kB", size / 1e3);
  if (size < 1e9) return strf("{:.1f} MB", size / 1e6);
  return strf("{:.2f} GB", size / 1e9);
}

std::string time_text(double time_ns) {
  const double size = time_ns < 0 ? -time_ns : time_ns;
  if (size < 1e3) return strf("{:.0f} ns", time_ns);
  if (size < 1e6) return strf("{:.2f} µs", time_ns / 1e3);
  if (size < 1e9) return strf("{:.3f} ms", time_ns / 1e6);
  return strf("{:.3f} s", time_ns / 1e9);
}

std::string count_text(uint64_t count, std::string_view noun) {
  if (count == 1) return strf("1 {}", noun);
  return strf("{} {}{}", count, noun, noun.ends_with("ch") ? "es" : "s");
}

}  // namespace vkr
