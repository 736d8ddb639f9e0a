// Visits the members of a plain struct without a list of them, so none can be forgotten.
#pragma once

#include <cstddef>

namespace vkr {

struct AnyMember {
  template <typename T>
  operator T() const;
};

// A base class counts as one.
template <typename Struct, typename... Counted>
constexpr size_t member_count() {
  if constexpr (requires { Struct{Counted{}..., AnyMember{}}; })
    return member_count<Struct, Counted..., AnyMember>();
  else
    return sizeof...(Counted);
}

// Calls `visit` once, with all members. The struct must have no base class.
template <typename Struct, typename Visit>
void visit_members(Struct& value, Visit& visit) {
  constexpr size_t kCount = member_count<Struct>();
  static_assert(kCount <= 24, "add a line below");
#define VKR_MEMBERS(count, ...)    \
  if constexpr (kCount == count) { \
    auto& [__VA_ARGS__] = value;   \
    visit(__VA_ARGS__);            \
  }
  VKR_MEMBERS(1, a)
  VKR_MEMBERS(2, a, b)
  VKR_MEMBERS(3, a, b, c)
  VKR_MEMBERS(4, a, b, c, d)
  VKR_MEMBERS(5, a, b, c, d, e)
  VKR_MEMBERS(6, a, b, c, d, e, f)
  VKR_MEMBERS(7, a, b, c, d, e, f, g)
  VKR_MEMBERS(8, a, b, c, d, e, f, g, h)
  VKR_MEMBERS(9, a, b, c, d, e, f, g, h, i)
  VKR_MEMBERS(10, a, b, c, d, e, f, g, h, i, j)
  VKR_MEMBERS(11, a, b, c, d, e, f, g, h, i, j, k)
  VKR_MEMBERS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  VKR_MEMBERS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  VKR_MEMBERS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  VKR_MEMBERS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  VKR_MEMBERS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
  VKR_MEMBERS(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
  VKR_MEMBERS(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
  VKR_MEMBERS(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
  VKR_MEMBERS(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
  VKR_MEMBERS(21, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u)
  VKR_MEMBERS(22, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v)
  VKR_MEMBERS(23, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w)
  VKR_MEMBERS(24, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x)
#undef VKR_MEMBERS
}

}  // namespace vkr
