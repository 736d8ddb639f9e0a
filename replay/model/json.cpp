#include "replay/model/json.h"

#include "common/base/error.h"
#include "common/json/json.h"

namespace vkr {
namespace {

Json number_json(const Number& number) {
  return std::visit([](auto some) { return Json(some); }, number);
}

class JsonWriter : public Fields {
 public:
  explicit JsonWriter(Json& root) : path_{&root} {}

  void why_not(const char* name, std::string& reason) override {
    if (!reason.empty()) current()["unmeasured"][name] = reason;
  }
  void stored(const std::function<Json()>& write,
              const std::function<void(const Field&)>&) override {
    current() = write();
  }
  void value(std::string& text) override { current() = text; }
  std::vector<std::string> object() override {
    current() = Json::object();
    return {};
  }

 private:
  bool enter_key(const char* name, bool) override {
    path_.push_back(&current()[name]);
    return true;
  }
  void enter_item(size_t index) override { path_.push_back(&current()[index]); }
  void leave() override { path_.pop_back(); }
  bool null(bool is_null) override { return is_null; }
  size_t list(size_t size) override {
    current() = Json::array();
    return size;
  }
  void number(Number& number) override { current() = number_json(number); }
  Json& current() { return *path_.back(); }

  std::vector<Json*> path_;
};

class JsonReader : public Fields {
 public:
  JsonReader(const Json& root, const std::string& source) : path_{{&root, ""}}, source_(source) {}

  bool reads() const override { return true; }
  bool has(const char* name) const override { return current().contains(name); }
  void why_not(const char* name, std::string& reason) override {
    nested("unmeasured", [&] { key_or_default(name, reason); });
  }
  void stored(const std::function<Json()>&,
              const std::function<void(const Field&)>& read) override {
    read(Field(current(), place()));
  }
  void value(std::string& text) override {
    if (!current().is_string()) fail("is not a string");
    text = current().get<std::string>();
  }
  std::vector<std::string> object() override {
    if (!current().is_object()) fail("is not an object");
    std::vector<std::string> names;
    for (const auto& member : current().items()) names.push_back(member.key());
    return names;
  }

 private:
  struct Step {
    const Json* json;
    std::string name;
  };

  bool enter_key(const char* name, bool required) override {
    const auto found = current().find(name);
    if (found == current().end()) {
      if (required) fail(strf("lacks the key \"{}\"", name));
      return false;
    }
    path_.push_back({&*found, (path_.size() > 1 ? "." : "") + std::string(name)});
    return true;
  }
  void enter_item(size_t index) override {
    path_.push_back({&current().at(index), strf("[{}]", index)});
  }
  void leave() override { path_.pop_back(); }
  bool null(bool) override { return current().is_null(); }
  size_t list(size_t) override {
    // A struct takes far more memory than the shortest JSON that could stand for it.
    constexpr size_t kMaxItems = 1 << 20;
    if (!current().is_array()) fail("is not a list");
    if (current().size() > kMaxItems) fail(strf("has more than {} items", kMaxItems));
    return current().size();
  }
  void number(Number& number) override {
    const Json& json = current();
    if (json.is_boolean())
      number = json.get<bool>();
    else if (json.is_number_unsigned())
      number = json.get<uint64_t>();
    else if (json.is_number_integer())
      number = json.get<int64_t>();
    else if (json.is_number())
      number = json.get<double>();
    else
      fail("is not a number or a boolean");
  }
  std::string place() const override {
    std::string keys;
    for (const Step& step : path_) keys += step.name;
    return strf("{}: {}", source_, keys.empty() ? "the top level" : keys);
  }
  const Json& current() const { return *path_.back().json; }

  std::vector<Step> path_;
  const std::string& source_;
};

class TextRewriter : public Fields {
 public:
  explicit TextRewriter(const TextRewrite& rewrite) : rewrite_(rewrite) {}

  void why_not(const char*, std::string& reason) override { value(reason); }
  void stored(const std::function<Json()>&, const std::function<void(const Field&)>&) override {}
  void value(std::string& text) override { text = rewrite_(text); }
  std::vector<std::string> object() override { return {}; }

 private:
  bool enter_key(const char*, bool) override { return true; }
  void enter_item(size_t) override {}
  void leave() override {}
  bool null(bool is_null) override { return is_null; }
  size_t list(size_t size) override { return size; }
  void number(Number&) override {}

  const TextRewrite& rewrite_;
};

}  // namespace

std::string write_json(const FieldList& fields, JsonLayout layout) {
  Json json = Json::object();
  JsonWriter writer(json);
  fields(writer);
  return layout == JsonLayout::kIndented ? json_text(json) : json_line(json);
}

JsonDocument::JsonDocument(std::string_view text, std::string source)
    : json_(std::make_shared<Json>(parse_json(text, source))), source_(std::move(source)) {}

void JsonDocument::expect_format(std::string_view format, uint64_t newest_version) const {
  Field(*json_, source_).expect_format(format, newest_version);
}

void JsonDocument::read(const FieldList& fields) const {
  JsonReader reader(*json_, source_);
  reader.object();
  fields(reader);
}

void rewrite_text(const FieldList& fields, const TextRewrite& rewrite) {
  TextRewriter rewriter(rewrite);
  fields(rewriter);
}

std::string number_text(const Number& number) { return number_json(number).dump(); }

std::string valid_utf8(const std::string& text) {
  return Json::parse(json_line(text)).get<std::string>();
}

}  // namespace vkr
