// HTML that is safe by construction: text becomes Html only by being escaped.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace vkr::report {

class Html {
 public:
  using Attributes = std::vector<std::pair<const char*, std::string>>;

  Html() = default;
  Html(const std::string& text);
  Html(const char* text) : Html(std::string(text)) {}
  static Html tag(const char* name, const Attributes& attributes, const Html& inside = {});
  static Html tag(const char* name, const Html& inside) { return tag(name, {}, inside); }

  Html& operator+=(const Html& more);
  friend Html operator+(Html first, const Html& second) { return first += second; }
  const std::string& markup() const { return markup_; }

 private:
  std::string markup_;
};

// A heading that starts with '>' aligns its column to the right.
Html html_table(const std::vector<std::string>& headings,
                const std::vector<std::vector<Html>>& rows);
enum class Tone { kGood, kNeutral, kBad };
// A word in bold, in the colour of its tone.
Html html_badge(const std::string& word, Tone tone);
Html html_diff(const std::string& diff);
std::string html_page(const std::string& title, const Html& body);

}  // namespace vkr::report
