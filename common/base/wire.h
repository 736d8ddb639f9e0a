// Carries values between two processes of the same build. This is no stored format.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "common/base/members.h"
#include "common/base/range_set.h"
#include "platform.h"

namespace vkr {

// The same calls write a value and read it back. A struct goes member by member, unless there is a
// function carry_on(Wire&, T&) for it. A pointer means nothing in the other process.
class Wire {
 public:
  Wire() = default;
  explicit Wire(std::string_view bytes) : unread_(bytes), reads_(true) {}

  template <typename... Values>
  void operator()(Values&... values) {
    (carry(values), ...);
  }
  bool reads() const { return reads_; }
  std::string written() && { return std::move(written_); }

 private:
  void carry_bytes(void* data, size_t size_bytes);
  size_t carry_size(size_t size);

  void carry(std::string& text);
  void carry(fs::path& path);
  void carry(RangeSet& ranges);

  template <typename T>
  void carry(T& value) {
    static_assert(!std::is_pointer_v<T>);
    if constexpr (std::is_trivially_copyable_v<T>)
      carry_bytes(&value, sizeof value);
    else if constexpr (requires { carry_on(*this, value); })
      carry_on(*this, value);
    else
      visit_members(value, *this);
  }

  template <typename... Alternatives>
  void carry(std::variant<Alternatives...>& value) {
    size_t index = carry_size(value.index());
    ((index-- == 0
          ? carry(reads_ ? value.template emplace<Alternatives>() : std::get<Alternatives>(value))
          : void()),
     ...);
  }

  template <typename T>
  void carry(std::vector<T>& items) {
    items.resize(carry_size(items.size()));
    if constexpr (std::is_trivially_copyable_v<T>)
      carry_bytes(items.data(), items.size() * sizeof(T));
    else
      for (T& item : items) carry(item);
  }

  template <typename First, typename Second>
  void carry(std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }

  template <typename T>
  void carry(std::set<T>& items) {
    std::vector<T> list(items.begin(), items.end());
    carry(list);
    if (reads_) items = {list.begin(), list.end()};
  }

  template <typename Key, typename Value>
  void carry(std::map<Key, Value>& items) {
    std::vector<std::pair<Key, Value>> list(items.begin(), items.end());
    carry(list);
    if (reads_) items = {list.begin(), list.end()};
  }

  template <typename T>
  void carry(std::optional<T>& value) {
    if (carry_size(value ? 1 : 0) == 0)
      value.reset();
    else
      carry(value ? *value : value.emplace(T{}));
  }

  // An object goes once, however many pointers share it.
  template <typename T>
  void carry(std::shared_ptr<const T>& pointer) {
    const auto [place, is_new] = numbers_.emplace(pointer.get(), numbers_.size());
    const size_t number = carry_size(place->second);
    if (!reads_) {
      if (is_new) carry(const_cast<T&>(*pointer));
    } else if (number < objects_.size()) {
      pointer = std::static_pointer_cast<const T>(objects_[number]);
    } else {
      const auto object = std::make_shared<T>();
      objects_.push_back(pointer = object);
      carry(*object);
    }
  }

  std::string written_;
  std::string_view unread_;
  bool reads_ = false;
  std::map<const void*, size_t> numbers_{{nullptr, 0}};
  std::vector<std::shared_ptr<const void>> objects_{nullptr};
};

template <typename T>
std::string to_wire(const T& value) {
  Wire wire;
  wire(const_cast<T&>(value));
  return std::move(wire).written();
}

template <typename T>
T from_wire(std::string_view bytes) {
  T value{};
  Wire{bytes}(value);
  return value;
}

}  // namespace vkr
