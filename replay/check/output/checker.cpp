#include "replay/check/output/checker.h"

#include <algorithm>

#include "replay/worker/reads.h"

namespace vkr {
namespace {

constexpr int kRuns = 3;
constexpr const char* kNoOutputs =
    "the application lost its device in this dispatch, so its outputs are not known; in this "
    "replay the dispatch completed";

RangeSet changed_words(RegionMemory& region) {
  return region.changed().aligned(4) & RangeSet({0, region.size_bytes()});
}

// Returns the bytes that count as the dispatch's output. If some stores could not be tracked, the
// words that changed in the application are the best estimate of them.
Coverage output_of(Replayer& replayer, const Program& original, const Footprint& footprint) {
  Coverage output = footprint.written;
  if (!footprint.why_incomplete.empty())
    for (size_t i = 0; i < output.size(); ++i)
      output[i] = output[i] | (changed_words(replayer.regions()[i]) & original.writable[i]);
  return output;
}

bool overlap(const Coverage& a, const Coverage& b) {
  for (size_t i = 0; i < a.size(); ++i)
    if (!(a[i] & b[i]).empty()) return true;
  return false;
}

void set_verdict(OutputCheck& check, OutputVerdict verdict, const std::string& reason) {
  check.verdict = verdict;
  check.reason = reason;
}

}  // namespace

Checker::Checker(Replayer& replayer, const Program& original, const CheckOptions& options)
    : replayer_(replayer),
      original_(original),
      footprint_(find_footprint(replayer, original)),
      output_(output_of(replayer, original, footprint_)),
      comparer_(replayer, original, output_, options) {
  if (replayer.capture().lost_device)
    set_verdict(original_runs_.worst, OutputVerdict::kNotChecked, kNoOutputs);
  else
    check_original();
  // On another device, the captured shader may touch other bytes than it did when the capture was
  // trimmed.
  if (replayer.capture().trimmed && original_check().verdict == OutputVerdict::kDiffers)
    check_dropped_bytes(original, Coverage(output_.size()), original_runs_.worst);
  excuse_subgroup_size(original, original_runs_.worst);
}

void Checker::excuse_subgroup_size(const Program& program, OutputCheck& check) const {
  if (check.verdict != OutputVerdict::kDiffers) return;
  const ReplayDevice& device = replayer_.replay_device();
  std::string mismatch = device.subgroup_mismatch(program.shader);
  // The captured shader's run is the reference for the bytes that a variant must write.
  if (mismatch.empty() && !original_check().passed())
    mismatch = device.subgroup_mismatch(original_.shader);
  if (!mismatch.empty())
    set_verdict(check, OutputVerdict::kNotChecked,
                "the output differs here, which the subgroup size may explain: " + mismatch);
}

// Returns the bytes that the program may write, plus the whole of every region that the captured
// shader may write or that changed in the application.
Coverage Checker::bytes_to_compare(const Program& program) const {
  Coverage coverage = program.writable;
  for (size_t i = 0; i < coverage.size(); ++i) {
    const Region& region = replayer_.capture().regions[i];
    if (!original_.writable[i].empty() || !region.changes().empty())
      coverage[i].add({0, region.size_bytes});
  }
  return coverage;
}

void Checker::run_and_compare(const Program& program, int count, Runs& runs) {
  const Coverage coverage = bytes_to_compare(program);
  const process::OwnTime stopwatch;
  uint64_t total_runs = runs.worst.runs;
  for (int run = 0; run < count || (run < 4 * count && stopwatch.elapsed_s() < 0.01 * count);
       ++run) {
    replayer_.run_once(program, coverage);
    ++total_runs;
    const std::string fingerprint = comparer_.fingerprint(coverage);
    if (!runs.fingerprints.insert(fingerprint).second || fingerprint.empty()) continue;
    OutputCheck check = comparer_.compare(coverage);
    if (check.verdict > runs.worst.verdict ||
        (check.verdict == runs.worst.verdict && runs.worst.only_order_differs))
      runs.worst = std::move(check);
  }
  runs.worst.runs = total_runs;
}

void Checker::check_original() {
  run_and_compare(original_, kRuns, original_runs_);
  OutputCheck& check = original_runs_.worst;
  // A data race may give the same output for a few runs. More runs keep it from being reported as a
  // reproducible difference.
  if (!check.passed() && original_runs_.fingerprints.size() == 1)
    run_and_compare(original_, kRuns, original_runs_);
  if (!check.passed()) {
    // Vulkan does not define the order of invocations, so it may be another than in the application
    // even if it is the same in every replay.
    if (check.only_order_differs)
      check.verdict = OutputVerdict::kNondeterministic;
    else if (original_runs_.fingerprints.size() > 1)
      set_verdict(check, OutputVerdict::kNondeterministic,
                  strf("the captured shader gave {} different outputs in {} runs",
                       original_runs_.fingerprints.size(), check.runs));
    return;
  }
  bool has_stored_footprint = false;
  for (size_t i = 0; i < output_.size() && footprint_.why_incomplete.empty(); ++i) {
    const std::optional<WrittenDigest>& stored = replayer_.capture().regions[i].written;
    has_stored_footprint = has_stored_footprint || stored;
    if (stored && !replayer_.has_derived_input() && *stored != footprint_.digest(i))
      return set_verdict(check, OutputVerdict::kDiffers,
                         strf("it writes {} bytes of region {} in this replay, which are not the "
                              "same as the {} bytes that it wrote when it was captured",
                              footprint_.digest(i).size_bytes, i, stored->size_bytes));
  }
  if (is_empty(output_) && !has_stored_footprint)
    set_verdict(
        check, OutputVerdict::kNotChecked,
        "the dispatch writes nothing that vkreplay can detect, so there is nothing to compare");
}

OutputCheck Checker::check(const Program& variant) {
  if (replayer_.capture().lost_device) return original_check();
  Coverage rewritten(output_.size());
  OutputCheck check = check_on_kept_bytes(variant, rewritten);
  if (replayer_.capture().trimmed) check_dropped_bytes(variant, rewritten, check);
  excuse_subgroup_size(variant, check);
  return check;
}

// A trimmed capture does not record what the dropped bytes held, so a variant that reads them
// cannot pass. Reads that cannot be tracked are detected by filling the dropped bytes with other
// values and seeing whether the output changes.
void Checker::check_dropped_bytes(const Program& variant, const Coverage& rewritten,
                                  OutputCheck& check) {
  const Capture& capture = replayer_.capture();
  Coverage dropped;
  for (const Region& region : capture.regions)
    dropped.push_back(RangeSet({0, region.size_bytes}) - bytes_in(region.before) -
                      bytes_in(region.after) - rewritten[dropped.size()]);
  const auto explain = [&](const std::string& action) {
    check.reason = strf(
        "{}{}it {}, which the captured shader does not touch and the capture has dropped; capture "
        "again with --no-trim to test it",
        check.reason, check.reason.empty() ? "" : "; ", action);
  };
  const auto first_dropped_place = [&](const Coverage& touched) {
    for (size_t i = 0; i < dropped.size(); ++i)
      if (const RangeSet both = touched[i] & dropped[i]; !both.empty())
        return describe_place(capture, variant.shader, i, both.begin()->begin);
    return std::string();
  };
  if (!check.passed() && overlap(variant.writable, dropped))
    if (const std::string place = first_dropped_place(find_footprint(replayer_, variant).written);
        !place.empty())
      return explain("writes to memory such as " + place);
  if (!overlap(variant.readable, dropped)) return;
  const Reads reads = find_reads(replayer_, variant);
  if (const std::string place = first_dropped_place(reads.seen); !place.empty()) {
    check.verdict = std::max(check.verdict, OutputVerdict::kNotChecked);
    return explain("reads memory such as " + place);
  }
  if (!overlap(reads.unseen, dropped)) return;
  Coverage coverage = bytes_to_compare(variant);
  for (size_t i = 0; i < dropped.size(); ++i) dropped[i] = dropped[i] & reads.unseen[i];
  const auto fill = [&](uint32_t word) {
    replayer_.run([&](VkCommandBuffer cmd) {
      for (size_t i = 0; i < dropped.size(); ++i)
        if (!dropped[i].empty()) replayer_.regions()[i].record_fill(cmd, dropped[i], word);
    });
  };
  replayer_.run_once(variant, coverage);
  const std::string fingerprint_with_filler = comparer_.fingerprint(coverage);
  for (const uint32_t word : {0U, 0x7B7B7B7BU, UINT32_MAX}) {
    replayer_.run_once(
        variant, coverage, [&] { fill(word); }, [&] { fill(RegionMemory::kFiller); });
    if (comparer_.fingerprint(coverage) == fingerprint_with_filler ||
        (check.passed() && comparer_.compare(coverage).passed()))
      continue;
    check.verdict = std::max(check.verdict, OutputVerdict::kNotChecked);
    return explain("depends on memory such as " + first_dropped_place(reads.unseen));
  }
  if (check.passed())
    check.reason =
        "some of its reads cannot be tracked; it passed with each of four values in the bytes "
        "that the capture has dropped";
}

OutputCheck Checker::check_on_kept_bytes(const Program& variant, Coverage& rewritten) {
  Runs runs;
  run_and_compare(variant, kRuns, runs);
  OutputCheck& check = runs.worst;
  if (!check.passed()) {
    if (original_check().passed()) {
      check_original();
      excuse_subgroup_size(original_, original_runs_.worst);
    }
    if (original_check().only_order_differs)
      set_verdict(check, OutputVerdict::kNondeterministic,
                  check.only_order_differs ? check.reason
                                           : "for the captured shader, " + original_check().reason);
    else if (original_check().verdict == OutputVerdict::kNondeterministic)
      set_verdict(
          check, OutputVerdict::kNondeterministic,
          original_check().reason + ", so there is no single output that a variant must match");
    else if (original_check().verdict == OutputVerdict::kDiffers && check.reason.empty())
      check.reason = strf(
          "the captured shader's output also differs from the application's in this replay, {}",
          runs.fingerprints == original_runs_.fingerprints ? "in just the same way"
                                                           : "but in another way");
    else if (runs.fingerprints.size() > 1 && check.reason.empty())
      check.reason = strf("it gave {} different outputs in {} runs, which points to a data race",
                          runs.fingerprints.size(), check.runs);
    return check;
  }

  const Footprint footprint = find_footprint(replayer_, variant, StoreCheck::kBounds);
  const std::string& why_incomplete =
      footprint_.why_incomplete.empty() ? footprint.why_incomplete : footprint_.why_incomplete;
  std::string problem = compare_stray_stores(footprint);
  if (problem.empty() && why_incomplete.empty())
    problem = compare_footprints(variant, footprint, rewritten);
  if (!problem.empty()) {
    set_verdict(check, OutputVerdict::kDiffers, problem);
    return check;
  }
  const bool may_depend_on_old_output =
      overlap(variant.readable, output_) && !is_empty(poisonable_bytes());
  for (const uint8_t poison : may_depend_on_old_output ? kPoisons : std::span<const uint8_t>()) {
    run_poisoned(variant, poisonable_bytes(), poison);
    OutputCheck poisoned = comparer_.compare(bytes_to_compare(variant));
    poisoned.runs = ++check.runs;
    poisoned.reason =
        "it is right only while the output buffer already holds the answer, or another value that "
        "the shader relies on";
    if (!poisoned.passed()) return poisoned;
    check.verdict = std::max(check.verdict, poisoned.verdict);
  }
  if (!why_incomplete.empty())
    set_verdict(check, OutputVerdict::kNotChecked,
                "the outputs match, but vkreplay cannot verify that all of them were written: " +
                    why_incomplete);
  else if (is_empty(output_))
    set_verdict(check, OutputVerdict::kNotChecked,
                "the dispatch writes nothing, so this capture cannot test a variant");
  return check;
}

OutputCheck Checker::check_once(const Program& program) { return check_briefly(program, {}); }

OutputCheck Checker::check_briefly(const Program& program, const Coverage& stale) {
  if (is_empty(stale))
    replayer_.run_once(program, bytes_to_compare(program));
  else
    run_poisoned(program, stale, kPoisons[0]);
  if (replayer_.capture().lost_device) return original_check();
  OutputCheck check = comparer_.compare(bytes_to_compare(program));
  check.runs = 1;
  if (!check.passed() && original_check().verdict == OutputVerdict::kNondeterministic)
    set_verdict(check, OutputVerdict::kNondeterministic, original_check().reason);
  excuse_subgroup_size(program, check);
  return check;
}

std::string Checker::compare_stray_stores(const Footprint& variant) {
  if (variant.stray_stores.empty()) return "";
  if (!stray_stores_)
    stray_stores_ = find_footprint(replayer_, original_, StoreCheck::kBounds).stray_stores;
  for (const auto& [place, stray] : variant.stray_stores) {
    const StrayStores allowed = (*stray_stores_)[place];
    const std::string range =
        "the bound range of " + original_.shader.describe_binding(place.first, place.second);
    const char* const risk = "some drivers discard such stores, and others overwrite other memory";
    if (stray.before_start && !allowed.before_start)
      return strf("it writes before {}, or gigabytes past it; {}", range, risk);
    if (stray.past_end_bytes > allowed.past_end_bytes)
      return strf("it writes up to {} past the end of {}; {}",
                  count_text(stray.past_end_bytes, "byte"), range, risk);
  }
  return "";
}

std::string Checker::compare_footprints(const Program& variant, const Footprint& footprint,
                                        Coverage& rewritten) {
  if (footprint.overrun_region && !footprint_.overrun_region)
    return strf(
        "it writes past the end of a bound range, near {}; this driver discards such stores, but "
        "other drivers do not",
        describe_place(replayer_.capture(), original_.shader, *footprint.overrun_region,
                       replayer_.capture().regions[*footprint.overrun_region].size_bytes - 1));
  // A shader that reads its output may update one byte by storing the whole word back, so its
  // footprint is compared in 4-byte words.
  const uint64_t unit = footprint_.reads_what_it_writes || footprint.reads_what_it_writes ? 4 : 1;
  Coverage extra(output_.size());
  std::string problem;
  bool may_keep_values = true;
  for (size_t i = 0; i < output_.size(); ++i) {
    const RangeSet expected = output_[i].aligned(unit);
    const RangeSet actual = footprint.written[i].aligned(unit);
    const auto place = [&](const RangeSet& bytes) {
      return describe_place(replayer_.capture(), original_.shader, i, bytes.begin()->begin);
    };
    if (const RangeSet missed = expected - actual; !missed.empty())
      return strf(
          "it leaves {} of {} bytes of output unwritten, from {}; the buffer already held the "
          "right values",
          missed.size_bytes(), expected.size_bytes(), place(missed));
    extra[i] = footprint.written[i] - expected;
    if (extra[i].empty()) continue;
    if (problem.empty())
      problem = strf("it writes {} outside the captured shader's output, from {}",
                     count_text(extra[i].size_bytes(), "byte"), place(extra[i]));
    may_keep_values = may_keep_values && !holds_addresses(replayer_.capture(), i) &&
                      (extra[i] - (variant.readable[i] & original_.writable[i])).empty();
  }
  if (problem.empty() || !may_keep_values) return problem;
  if (!keeps_values(variant, extra))
    return problem + "; it is right only while they hold the values that they have in the capture";
  rewritten = std::move(extra);
  return "";
}

bool Checker::keeps_values(const Program& variant, const Coverage& where) {
  const Coverage coverage = bytes_to_compare(variant);
  // Returns whether the program kept the poison. The captured values are then put back, so that the
  // rest of the output can be compared.
  const auto run = [&](const Program& program, Poison poison) {
    bool kept = false;
    replayer_.run_once(
        program, coverage, [&] { apply_poison(replayer_, where, poison); },
        [&] {
          kept = holds_poison(replayer_, where, poison);
          replayer_.run([&](VkCommandBuffer cmd) {
            for (size_t i = 0; i < where.size(); ++i)
              replayer_.regions()[i].record_restore(cmd, where[i]);
          });
        });
    return kept;
  };
  const auto is_right_with = [&](Poison poison) {
    if (!run(variant, poison)) return false;
    if (comparer_.compare(coverage).passed()) return true;
    // The bytes may be input of the captured shader too.
    const std::string fingerprint = comparer_.fingerprint(coverage);
    return run(original_, poison) && comparer_.fingerprint(coverage) == fingerprint;
  };
  // Arbitrary values in the captured shader's input could hang the GPU.
  if (!run(original_, std::nullopt) || !gave_original_output()) return is_right_with(std::nullopt);
  // The NaN is left out, because adding zero to a NaN may change its bits.
  return std::ranges::all_of(std::span(kPoisons).subspan(1), is_right_with);
}

bool Checker::gave_original_output() const {
  const Coverage coverage = bytes_to_compare(original_);
  if (original_runs_.fingerprints.contains(comparer_.fingerprint(coverage))) return true;
  // A shader whose sums or lists depend on the order of its invocations has many right outputs.
  const bool varies =
      original_runs_.fingerprints.size() > 1 ||
      std::ranges::any_of(original_.shader.interface.resources,
                          [](const auto& resource) { return resource.access.atomic; });
  return varies && comparer_.compare(coverage).passed();
}

MemoryEffects Checker::effects() {
  MemoryEffects effects = MemoryEffects::of(original_, footprint_);
  // Looking for stale output would take too long in a whole sequence.
  if (replayer_.capture().lost_device ||
      (original_.passes && replayer_.runs_only_captured_shader()))
    return effects;
  effects.stale.resize(output_.size());
  for (size_t i = 0; i < output_.size(); ++i) {
    // A word that the application's dispatch did not change may have held the answer already.
    const bool may_hold_answer =
        !output_[i].empty() && !(output_[i] - changed_words(replayer_.regions()[i])).empty();
    if (may_hold_answer) effects.stale[i] = poisonable_bytes()[i];
  }
  return effects;
}

const Coverage& Checker::poisonable_bytes() {
  if (poisonable_bytes_) return *poisonable_bytes_;
  return poisonable_bytes_.emplace(find_poisonable_bytes(replayer_, original_, output_,
                                                         [&](const Coverage& where, Poison poison) {
                                                           run_poisoned(original_, where, poison);
                                                           return gave_original_output();
                                                         }));
}

void Checker::run_poisoned(const Program& program, const Coverage& where, Poison poison) {
  replayer_.run_once(program, bytes_to_compare(program),
                     [&] { apply_poison(replayer_, where, poison); });
}

}  // namespace vkr
