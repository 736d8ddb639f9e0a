// How a result struct maps to its JSON keys. A struct lists its keys once:
//
//   struct Frames {
//     uint64_t count = 0;
//     void fields(Fields& f) { f.key("count", count); }
//   };
//
// The same list writes the JSON, reads it back, and visits the struct's text (see results/json.h).
// A type from another folder gives its list by an overload of fields_of().
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "common/base/enum_names.h"
#include "common/json/json_fwd.h"

namespace vkr {

struct NotMeasured {
  std::string reason;
};

// A value, or the reason why there is none. With neither, nobody asked for the value.
template <typename T>
struct Measured {
  Measured() = default;
  Measured(T given) : value(std::move(given)) {}
  Measured(NotMeasured given) : why_not(std::move(given.reason)) {}

  explicit operator bool() const { return value.has_value(); }
  const T& operator*() const { return *value; }
  const T* operator->() const { return &*value; }
  bool was_asked_for() const { return value || !why_not.empty(); }

  std::optional<T> value;
  std::string why_not;
};

// A JSON object whose keys are data, in their order.
template <typename T>
struct Named : std::vector<std::pair<std::string, T>> {
  using std::vector<std::pair<std::string, T>>::vector;
};

using Number = std::variant<bool, int64_t, uint64_t, double>;

class Fields {
 public:
  virtual ~Fields() = default;

  // The key is always written, and must be there when reading. An empty optional is null.
  template <typename T>
  void key(const char* name, T& member) {
    if (enter_key(name, true)) value_and_leave(member);
  }
  // The same, for a key that files of an earlier version lack. The member then keeps its default.
  template <typename T>
  void key_or_default(const char* name, T& member) {
    if (enter_key(name, false)) value_and_leave(member);
  }
  // The key is left out while the optional is empty.
  template <typename T>
  void key_if_set(const char* name, std::optional<T>& member) {
    if (reads() ? has(name) : member.has_value()) key(name, member);
  }
  // An empty string is null.
  void key_or_null(const char* name, std::string& member);
  // JSON has no infinity, so an infinite value is null.
  void key_or_infinite(const char* name, double& member);
  // A missing value is null, and its reason goes under "unmeasured".
  template <typename T>
  void key(const char* name, Measured<T>& member) {
    key(name, member.value);
    if (!member.value) why_not(name, member.why_not);
  }
  template <typename T>
  void key_if_asked_for(const char* name, Measured<T>& member) {
    if (reads() ? has(name) : member.was_asked_for()) key(name, member);
  }
  // The key is written from other members, so it is not read back.
  template <typename T>
  void derived_key(const char* name, T computed) {
    if (!reads()) key(name, computed);
  }
  // Members that belong together but share the object of their parent.
  void nested(const char* name, const std::function<void()>& members);

  // For a struct whose keys depend on what it holds: whether it is being read, and from what.
  virtual bool reads() const { return false; }
  virtual bool has(const char* /*name*/) const { return false; }
  virtual void why_not(const char* name, std::string& reason) = 0;

  // For a part of a stored format, which has a JSON writer and reader of its own.
  virtual void stored(const std::function<Json()>& write,
                      const std::function<void(const Field&)>& read) = 0;

  virtual void value(std::string& text) = 0;
  void value(Number& number) { this->number(number); }
  void value(bool& flag);
  void value(double& real);

  template <std::integral T>
  void value(T& integer) {
    if constexpr (std::is_signed_v<T>)
      integer = static_cast<T>(signed_number(integer));
    else
      integer = static_cast<T>(unsigned_number(integer, std::numeric_limits<T>::max()));
  }

  template <typename T>
  void value(std::optional<T>& optional) {
    if (null(!optional)) return optional.reset();
    value(optional ? *optional : optional.emplace(T{}));
  }

  template <typename T>
  void value(std::vector<T>& items) {
    items.resize(list(items.size()));
    for (size_t i = 0; i < items.size(); ++i) item(i, items[i]);
  }

  template <typename T, size_t kSize>
  void value(std::array<T, kSize>& items) {
    if (list(kSize) != kSize) fail("has the wrong number of items");
    for (size_t i = 0; i < kSize; ++i) item(i, items[i]);
  }

  template <typename T>
  void value(Named<T>& members) {
    for (std::string& name : object()) members.emplace_back(std::move(name), T{});
    for (auto& [name, member] : members) key(name.c_str(), member);
  }

  template <typename T>
  void value(std::map<std::string, T>& members) {
    for (const std::string& name : object()) members[name];
    for (auto& [name, member] : members) key(name.c_str(), member);
  }

  template <typename T>
  requires(!std::integral<T>) void value(T& other) {
    if constexpr (requires { fields_of(*this, other); }) {
      fields_of(*this, other);
    } else if constexpr (std::is_enum_v<T>) {
      other = static_cast<T>(choice(static_cast<size_t>(other), names_of(other)));
    } else {
      object();
      other.fields(*this);
    }
  }

  // Starts an object. When reading, returns its keys.
  virtual std::vector<std::string> object() = 0;
  // Refuses the value that is being read.
  [[noreturn]] void fail(const std::string& problem) const;

 protected:
  // A pass keeps a current value. These move into a part of it, and back.
  virtual bool enter_key(const char* name, bool required) = 0;
  virtual void enter_item(size_t index) = 0;
  virtual void leave() = 0;
  // Each is given what the struct holds, and returns or stores what it is to hold.
  virtual bool null(bool is_null) = 0;
  virtual size_t list(size_t size) = 0;
  virtual void number(Number& number) = 0;
  // The file and the keys that lead to the current value, for errors.
  virtual std::string place() const { return "a result"; }

 private:
  template <typename T>
  void value_and_leave(T& member) {
    value(member);
    leave();
  }
  template <typename T>
  void item(size_t index, T& member) {
    enter_item(index);
    value_and_leave(member);
  }
  uint64_t unsigned_number(uint64_t given, uint64_t max);
  int64_t signed_number(int64_t given);
  size_t choice(size_t given, const EnumNames& names);
};

}  // namespace vkr
