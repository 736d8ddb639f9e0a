#include "replay/spirv/rewrite/rewrite.h"

#include <algorithm>

#include "common/base/error.h"

namespace vkr {

// The build lists each file NAME.cpp of kinds/ as VKR_REWRITE(NAME).
#define VKR_REWRITE(name) RewriteKind name##_rewrite();
#include "replay/spirv/rewrite/kind_list.inc"
#undef VKR_REWRITE

namespace {

void sort_by_stage(std::vector<Rewrite>& rewrites) {
  std::ranges::stable_sort(rewrites, {},
                           [](const Rewrite& one) { return &rewrite_kind(one.name); });
}

Shader with_one_rewrite(const Shader& shader, const Rewrite& rewrite,
                        const RewriteContext& context) {
  const RewriteKind& kind = rewrite_kind(rewrite.name);
  const Analysis analysis(shader);
  const RewriteInput input{context, analysis};
  std::string value = rewrite.value;
  if (value.empty())
    value = kind.adds_up_values ? join(kind.propose(input), ",") : kind.propose(input).at(0);
  Rewritten done = kind.apply(input, value);
  done.shader.rewriting.steps.push_back({rewrite.name, value, done.summary, done.hint});
  done.shader.read_interface();
  return std::move(done.shader);
}

}  // namespace

const std::vector<RewriteKind>& rewrite_kinds() {
  static const std::vector<RewriteKind> kinds = [] {
    std::vector<RewriteKind> all;
#define VKR_REWRITE(name) all.push_back(name##_rewrite());
#include "replay/spirv/rewrite/kind_list.inc"
#undef VKR_REWRITE
    std::ranges::stable_sort(all, {}, &RewriteKind::stage);
    return all;
  }();
  return kinds;
}

const RewriteKind& rewrite_kind(const std::string& name) {
  const auto found = std::ranges::find(rewrite_kinds(), name, &RewriteKind::name);
  if (found == rewrite_kinds().end())
    throw Error::bad_input("there is no rewrite \"{}\". There are: {}", name, rewrite_names_text());
  return *found;
}

std::string rewrite_names_text() {
  std::vector<std::string> names;
  for (const RewriteKind& kind : rewrite_kinds())
    names.push_back(Rewrite{kind.name, kind.value_name}.text());
  return join(names, ", ");
}

Rewrite Rewrite::parse(const std::string& text) {
  const size_t equals = std::min(text.find('='), text.size());
  Rewrite rewrite{lower_case(trim(text.substr(0, equals))),
                  std::string(trim(text.substr(std::min(equals + 1, text.size()))))};
  if (*rewrite_kind(rewrite.name).value_name == 0 && !rewrite.value.empty())
    throw Error::bad_input("the rewrite {} takes no value", rewrite.name);
  return rewrite;
}

std::vector<Rewrite> with_rewrite(std::vector<Rewrite> rewrites, const Rewrite& added) {
  std::erase_if(rewrites, [&](const Rewrite& one) { return one.name == added.name; });
  rewrites.push_back(added);
  sort_by_stage(rewrites);
  return rewrites;
}

Shader with_rewrites(Shader shader, const std::vector<Rewrite>& given,
                     const RewriteContext& context) {
  if (given.empty()) return shader;
  if (!shader.passes.empty())
    throw Error::bad_input("a rewrite is for one dispatch; choose a step with --steps");
  std::vector<Rewrite> rewrites = given;
  sort_by_stage(rewrites);
  shader.rewriting.original = std::make_shared<const Shader>(shader);
  for (const Rewrite& rewrite : rewrites) {
    try {
      shader = with_one_rewrite(shader, rewrite, context);
    } catch (const Error& error) {
      throw Error(error.status(), strf("{} does not apply: {}", rewrite.text(), error.what()));
    }
  }
  return shader;
}

}  // namespace vkr
