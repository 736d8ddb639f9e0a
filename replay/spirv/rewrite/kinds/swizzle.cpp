// `swizzle` starts the workgroups in another order. A GPU goes through a grid row by row. Here it
// goes through bands of rows, column by column, so that neighbours in y share the caches too.
#include "replay/spirv/rewrite/id_mapping.h"

namespace vkr {
namespace {

constexpr uint32_t kMostBandRows = 256;

std::vector<std::string> propose_band_heights(const RewriteInput& input) {
  // A smaller grid is resident all at once.
  constexpr double kLeastWorkgroups = 256;
  expect_free_workgroups(input, false);
  const Groups& groups = input.analysis.shader.groups;
  if (groups[0] < 4 || groups[1] < 4 || 1.0 * groups[0] * groups[1] < kLeastWorkgroups)
    throw Error::could_not("its grid has too few rows or columns to gain from it");
  if (groups[1] <= 8) return {"8"};
  return {"8", "32"};
}

Rewritten swizzle(const RewriteInput& input, const std::string& value) {
  const uint32_t rows = rewrite_number(value, 2, kMostBandRows);
  expect_free_workgroups(input, false);
  Rewriter out(input);
  IdMapping mapping(out, input.analysis);
  mapping.wrap([&] {
    const auto op = [&](spv::Op code, uint32_t a, uint32_t b) { return out.uint_op(code, {a, b}); };
    const Components counts = mapping.launched(spv::BuiltInNumWorkgroups);
    const auto [x, y, z] = mapping.launched(spv::BuiltInWorkgroupId);
    const uint32_t row_in_band = op(spv::OpUMod, y, out.constant(rows));
    const uint32_t first_row = op(spv::OpISub, y, row_in_band);
    // The last band may have fewer rows.
    const uint32_t height = out.minimum(op(spv::OpISub, counts[1], first_row), out.constant(rows));
    const uint32_t in_band = op(spv::OpIAdd, op(spv::OpIMul, row_in_band, counts[0]), x);
    const uint32_t new_x = op(spv::OpUDiv, in_band, height);
    const uint32_t new_y = op(spv::OpIAdd, first_row, op(spv::OpUMod, in_band, height));
    // In a wider grid `in_band` could wrap, so that keeps its order.
    const uint32_t fits =
        out.bool_op(spv::OpULessThanEqual, {counts[0], out.constant(UINT32_MAX / rows)});
    mapping.run_original(
        mapping.in_workgroup({out.select(fits, new_x, x), out.select(fits, new_y, y), z}, counts));
  });
  return out.finish_rewrite(
      strf("starts the workgroups column by column, in bands of {} rows", rows),
      strf("compute the workgroup's x and y from its position in a band of {} rows", rows));
}

}  // namespace

RewriteKind swizzle_rewrite() {
  return {"swizzle", "N", RewriteKind::kWorkgroupOrder, propose_band_heights, swizzle};
}

}  // namespace vkr
