#include "replay/report/html.h"

#include "common/base/text.h"

namespace vkr::report {
namespace {

constexpr const char* kStyle = R"(
:root { color-scheme: light dark; --page: #fff; --ink: #1c2128; --faint: #59636e; --line: #d8dee4;
  --panel: #f6f8fa; --plain: #3b6fd4; --good: #16793b; --bad: #c92a35; --hot: #e8590c; }
@media (prefers-color-scheme: dark) { :root { --page: #12161c; --ink: #e3e9ef; --faint: #9aa5b1;
  --line: #333b45; --panel: #1a2028; --plain: #6ea3f7; --good: #4ac26b; --bad: #ff7b81; --hot: #f08c3a; } }
body { background: var(--page); color: var(--ink); font: 15px/1.45 system-ui, sans-serif;
  max-width: 76rem; margin: 0 auto; padding: 1rem 1.5rem 4rem; overflow-wrap: anywhere; }
h2 { border-top: 2px solid var(--line); padding-top: 1.2rem; margin-top: 2.2rem; }
h3 { margin: 1.6rem 0 .3rem; } h4 { margin: 1rem 0 .2rem; } p { margin: .3rem 0; } a { color: var(--plain); }
.faint, th { color: var(--faint); font-weight: normal; } summary { cursor: pointer; margin: .4rem 0; }
.scroll { overflow-x: auto; } table { border-collapse: collapse; margin: .5rem 0; overflow-wrap: normal; }
th, td { padding: .2rem .6rem; text-align: left; border-bottom: 1px solid var(--line); }
.right { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap; }
.good { color: var(--good); } .bad { color: var(--bad); } b { white-space: nowrap; font-weight: 600; }
pre, .code { font: 13px/1.35 ui-monospace, monospace; } pre { background: var(--panel); padding: .6rem; white-space: pre-wrap; }
.code td { border: 0; padding: 0 .5rem; white-space: nowrap; vertical-align: top; }
.code td:last-child { white-space: pre-wrap; overflow-wrap: anywhere; } .lead { font-size: 1.3rem; }
.code td:nth-child(4) { white-space: normal; min-width: 15rem; } th.right { white-space: normal; }
 .dead { color: var(--faint); text-decoration: line-through; }
svg { display: block; fill: var(--plain); } svg text { fill: var(--faint); font-size: 11px; }
svg .good { fill: var(--good); } svg .bad { fill: var(--bad); } svg .faint { fill: var(--line); } svg .ink { fill: var(--ink); }
)";

}  // namespace

Html::Html(const std::string& text) {
  for (const char c : printable(text)) {
    if (std::string_view("&<>\"'").find(c) == std::string_view::npos)
      markup_ += c;
    else
      markup_ += strf("&#{};", static_cast<int>(c));
  }
}

Html Html::tag(const char* name, const Attributes& attributes, const Html& inside) {
  Html html;
  html.markup_ = strf("<{}", name);
  for (const auto& [key, value] : attributes)
    if (!value.empty()) html.markup_ += strf(" {}=\"{}\"", key, Html(value).markup_);
  html.markup_ += strf(">{}</{}>", inside.markup_, name);
  return html;
}

Html& Html::operator+=(const Html& more) {
  markup_ += more.markup_;
  return *this;
}

Html html_table(const std::vector<std::string>& headings,
                const std::vector<std::vector<Html>>& rows) {
  const auto cell = [&](const char* name, size_t column, const Html& inside) {
    return Html::tag(
        name,
        {{"class", column < headings.size() && headings[column].starts_with('>') ? "right" : ""}},
        inside);
  };
  Html head;
  for (size_t i = 0; i < headings.size(); ++i)
    head += cell("th", i, headings[i].substr(headings[i].starts_with('>') ? 1 : 0));
  Html all = headings.empty() ? Html() : Html::tag("tr", head);
  for (const std::vector<Html>& row : rows) {
    Html cells;
    for (size_t i = 0; i < row.size(); ++i) cells += cell("td", i, row[i]);
    all += Html::tag("tr", cells);
  }
  return Html::tag("div", {{"class", "scroll"}}, Html::tag("table", all));
}

Html html_badge(const std::string& word, Tone tone) {
  constexpr const char* kClasses[] = {"good", "faint", "bad"};
  return Html::tag("b", {{"class", kClasses[static_cast<size_t>(tone)]}}, word);
}

Html html_diff(const std::string& diff) {
  Html lines;
  for (const std::string& line : split(replace_all(diff, "\r", ""), "\n"))
    lines += Html::tag("span",
                       {{"class", line[0] == '+'   ? "good"
                                  : line[0] == '-' ? "bad"
                                  : line[0] == '@' ? "faint"
                                                   : ""}},
                       line + "\n");
  return Html::tag("pre", lines);
}

// The page has no script, and its policy would let none run and nothing be fetched.
std::string html_page(const std::string& title, const Html& body) {
  return strf(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
{}<style>{}</style></head>
{}</html>
)",
              Html::tag("title", title).markup(), kStyle, Html::tag("body", body).markup());
}

}  // namespace vkr::report
