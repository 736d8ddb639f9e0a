// A path whose text is UTF-8 and has forward slashes, as on other systems. Names that are stored or
// compared are then the same everywhere. Only native() has backslashes.
#pragma once

#include <compare>
#include <filesystem>
#include <string>
#include <string_view>

namespace vkr::fs {

class path {
 public:
  using value_type = wchar_t;

  // NOLINTBEGIN(*-explicit-*): it converts as std::filesystem::path does.
  path() = default;
  path(std::string_view text);
  path(const std::string& text) : path(std::string_view(text)) {}
  path(const char* text) : path(std::string_view(text)) {}
  path(std::wstring text) : standard_(std::move(text)) { standard_.make_preferred(); }
  operator std::string() const { return string(); }
  // NOLINTEND(*-explicit-*)

  std::string string() const;
  std::string generic_string() const { return string(); }
  const std::wstring& native() const { return standard_.native(); }
  const wchar_t* c_str() const { return standard_.c_str(); }

  bool empty() const { return standard_.empty(); }
  bool is_absolute() const { return standard_.is_absolute() || is_on_network(); }
  bool has_root_path() const { return standard_.has_root_path(); }
  bool has_relative_path() const { return standard_.has_relative_path(); }
  bool has_parent_path() const { return standard_.has_parent_path(); }
  bool has_filename() const { return standard_.has_filename(); }
  path relative_path() const { return standard_.relative_path().native(); }
  path parent_path() const { return standard_.parent_path().native(); }
  path filename() const { return standard_.filename().native(); }
  path stem() const { return standard_.stem().native(); }
  path extension() const { return standard_.extension().native(); }

  path lexically_normal() const;
  path lexically_relative(const path& base) const {
    return standard_.lexically_relative(base.standard_).native();
  }
  path lexically_proximate(const path& base) const {
    return standard_.lexically_proximate(base.standard_).native();
  }

  path& replace_extension(const path& extension = {}) {
    standard_.replace_extension(extension.standard_);
    return *this;
  }
  path& operator+=(const path& more) { return *this = native() + more.native(); }
  path& operator/=(const path& more) {
    return *this = more.is_absolute() ? more : path((standard_ / more.standard_).native());
  }
  friend path operator/(path first, const path& second) { return first /= second; }
  friend bool operator==(const path& first, const path& second) {
    return first.standard_ == second.standard_;
  }
  friend std::strong_ordering operator<=>(const path& first, const path& second) {
    return first.standard_.compare(second.standard_) <=> 0;
  }

  struct iterator {
    using iterator_category = std::input_iterator_tag;
    using value_type = path;
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = path;

    path operator*() const { return part->native(); }
    iterator& operator++() {
      ++part;
      return *this;
    }
    void operator++(int) { ++part; }
    bool operator==(const iterator&) const = default;

    std::filesystem::path::iterator part;
  };
  iterator begin() const { return {standard_.begin()}; }
  iterator end() const { return {standard_.end()}; }

 private:
  // MinGW's own class does not know \\server\share.
  bool is_on_network() const { return native().starts_with(LR"(\\)"); }

  std::filesystem::path standard_;
};

}  // namespace vkr::fs
