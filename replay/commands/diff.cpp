#include "replay/commands/diff.h"

#include <algorithm>
#include <cmath>

#include "replay/commands/profile.h"

namespace vkr {
namespace {

// Rows are paired by the first of these on which they agree. Another build changes the shader, and
// another driver often the constants and the grid too.
constexpr const char* kLevels[] = {"pipeline", "name and grid", "shader and grid", "name",
                                   "shader"};

struct Row {
  std::string name;
  std::string shader;
  Groups groups{};
  std::array<std::string, std::size(kLevels)> keys;  // Empty where the level does not apply.
  double count = 0;
  double total_ns = 0;
  double median_ns = 0;
  double invocations = 0;
};

struct Profile {
  Json about;
  std::vector<Row> rows;
};

Profile read_profile(const Path& path) {
  const Json json = parse_json(read_file(path, kMaxJsonBytes), path.string());
  const Field root(json, path.string());
  root.expect_format("vkreplay-profile", kProfileVersion);
  if (!root.find("total_ns")) root["total_ns"].fail("is null: the profile has no times");
  Profile profile{{{"path", path.string()},
                   {"mode", root["mode"].string()},
                   {"total_ns", root["total_ns"].real()},
                   {"devices", Json::array()}}};
  for (const Field& device : root["devices"].items())
    profile.about["devices"].push_back(
        {{"name", device["name"].string()}, {"driver_info", device["driver_info"].string()}});
  for (const Field& item : root["dispatches"].items()) {
    if (!item.find("total_ns")) continue;
    Row row{item["name"].string(), item["shader"].string(), groups_from_json(item["groups"])};
    const std::string grid = json_line({row.groups, item.json().value("push_constants", Json()),
                                        item.json().value("sizes_bytes", Json())});
    row.keys = {row.name + row.shader + grid + json_line(item["specialization"].json()),
                row.name.empty() ? "" : row.name + grid, row.shader + grid, row.name, row.shader};
    row.count = item["count"].real();
    row.total_ns = item["total_ns"].real();
    row.median_ns = item["median_ns"].real();
    if (const auto invocations = item.find("invocations")) row.invocations = invocations->real();
    profile.rows.push_back(row);
  }
  return profile;
}

Json side_json(const std::vector<Row>& rows) {
  double count = 0;
  double total_ns = 0;
  double steady_ns = 0;
  double invocations = 0;
  for (const Row& row : rows) {
    count += row.count;
    total_ns += row.total_ns;
    steady_ns += row.median_ns * row.count;
    invocations += row.invocations > 0 ? row.invocations * row.count : NAN;
  }
  return {{"name", rows[0].name},
          {"shader", rows[0].shader},
          {"groups", rows[0].groups},
          {"rows", rows.size()},
          {"count", static_cast<uint64_t>(std::min(count, 1e18))},
          {"total_ns", total_ns},
          {"dispatch_ns", steady_ns / std::max(count, 1.0)},
          {"invocation_ns", invocations > 0 ? Json(steady_ns / invocations) : Json()}};
}

// Takes what it pairs out of `a` and `b`.
std::vector<Json> pair_rows(std::vector<Row>& a, std::vector<Row>& b) {
  std::vector<Json> pairs;
  for (size_t level = 0; level < std::size(kLevels); ++level) {
    std::map<std::string, std::array<std::vector<Row>, 2>> alike;
    for (const Row& row : std::exchange(a, {})) alike[row.keys[level]][0].push_back(row);
    for (const Row& row : std::exchange(b, {})) alike[row.keys[level]][1].push_back(row);
    for (const auto& [key, sides] : alike) {
      if (!key.empty() && !sides[0].empty() && !sides[1].empty()) {
        pairs.push_back({{"name", sides[0][0].name},
                         {"paired_by", kLevels[level]},
                         {"a", side_json(sides[0])},
                         {"b", side_json(sides[1])}});
        continue;
      }
      a.insert(a.end(), sides[0].begin(), sides[0].end());
      b.insert(b.end(), sides[1].begin(), sides[1].end());
    }
  }
  return pairs;
}

// Totals go by the time that is gained or lost, and the others by the factor.
Json outliers(const std::vector<Json>& pairs, const char* key, const DiffRequest& request) {
  std::multimap<double, Json, std::greater<>> ranked;
  for (Json pair : pairs) {
    if (pair["a"][key].is_null() || pair["b"][key].is_null()) continue;
    const double a = pair["a"][key];
    const double b = pair["b"][key];
    if (a <= 0 || b <= 0 || a == b || std::max(a, b) < std::min(a, b) * (1 + request.threshold))
      continue;
    pair.update({{"ratio", b / a}, {"change_ns", b - a}});
    ranked.emplace(
        key == std::string_view("total_ns") ? std::abs(b - a) : std::abs(std::log(b / a)), pair);
  }
  Json list = Json::array();
  for (const auto& [weight, pair] : ranked)
    if (list.size() < request.count) list.push_back(pair);
  return list;
}

Json unpaired(std::vector<Row> rows, size_t count) {
  std::ranges::stable_sort(rows, std::greater(), &Row::total_ns);
  Json list = Json::array();
  for (size_t i = 0; i < std::min(count, rows.size()); ++i) list.push_back(side_json({rows[i]}));
  return list;
}

}  // namespace

Result diff(const DiffRequest& request) {
  Profile a = read_profile(request.a);
  Profile b = read_profile(request.b);
  const std::vector<Json> pairs = pair_rows(a.rows, b.rows);
  Result result{{{"a", a.about},
                 {"b", b.about},
                 {"paired", pairs.size()},
                 {"threshold", request.threshold},
                 {"by_total", outliers(pairs, "total_ns", request)},
                 {"by_dispatch", outliers(pairs, "dispatch_ns", request)},
                 {"by_invocation", outliers(pairs, "invocation_ns", request)},
                 {"only_in_a", unpaired(a.rows, request.count)},
                 {"only_in_b", unpaired(b.rows, request.count)},
                 {"notes", Json::array()}}};
  if (a.about["mode"] != b.about["mode"])
    add_notes(result.json, {"one profile is exact and the other light, so dispatches that overlap "
                            "differ for that alone"});
  return result;
}

}  // namespace vkr
