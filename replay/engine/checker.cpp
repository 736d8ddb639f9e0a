#include "replay/engine/checker.h"

#include <algorithm>

#include "common/os/deadline.h"
#include "replay/engine/reads.h"

namespace vkr {
namespace {

constexpr int kRuns = 3;
// Bytes that make a NaN, zero, a small number and large ones of both signs, in every float type. No
// one of them will do, since each is what some of min, max, and, or and a test leave no trace of.
constexpr uint8_t kPoisons[] = {0xFF, 0x00, 0x3C, 0x7B, 0xFB};
constexpr const char* kNoOutputs =
    "the application lost its device in this dispatch, so its outputs are not known; here it ran "
    "to its end";

RangeSet changed_words(RegionMemory& region) {
  return region.changed().aligned(4) & RangeSet({0, region.size_bytes()});
}

// Where stores cannot be watched, what the application's run changed is the best that we know.
Coverage output_of(Replayer& replayer, const Program& original, const Footprint& footprint) {
  Coverage output = footprint.written;
  if (!footprint.obstacle.empty())
    for (size_t i = 0; i < output.size(); ++i)
      output[i] = output[i] | (changed_words(replayer.regions()[i]) & original.writable[i]);
  return output;
}

bool is_empty(const Coverage& coverage) { return std::ranges::all_of(coverage, &RangeSet::empty); }

bool overlap(const Coverage& a, const Coverage& b) {
  for (size_t i = 0; i < a.size(); ++i)
    if (!(a[i] & b[i]).empty()) return true;
  return false;
}

void demote(Check& check, OutputVerdict verdict, const std::string& reason) {
  check.verdict = verdict;
  check.reason = reason;
}

}  // namespace

Checker::Checker(Replayer& replayer, const Program& original, const CheckOptions& options)
    : replayer_(replayer),
      original_(original),
      footprint_(find_footprint(replayer, original)),
      output_(output_of(replayer, original, footprint_)),
      judge_(replayer, original.shader, output_, options) {
  if (replayer.capture().lost_device)
    demote(original_runs_.worst, OutputVerdict::kNotChecked, kNoOutputs);
  else
    check_original();
  // On another device it may go other ways than when it was trimmed.
  if (replayer.capture().trimmed && original_check().verdict == OutputVerdict::kDiffers)
    check_dropped_bytes(original, original_runs_.worst);
}

// What the program may write, and whatever the application's own run changed.
Coverage Checker::watched(const Program& program) const {
  Coverage coverage = program.writable;
  for (size_t i = 0; i < coverage.size(); ++i) {
    const Region& region = replayer_.capture().regions[i];
    if (!original_.writable[i].empty() || !region.changes().empty())
      coverage[i].add({0, region.size_bytes});
  }
  return coverage;
}

void Checker::run_plainly(const Program& program, int count, Runs& runs) {
  const Coverage coverage = watched(program);
  const Deadline quick(0.01 * count);
  uint64_t done = runs.worst.runs;
  for (int run = 0; run < count || (run < 4 * count && !quick.passed()); ++run) {
    replayer_.run_once(program, coverage);
    ++done;
    const std::string fingerprint = judge_.fingerprint(coverage);
    if (!runs.fingerprints.insert(fingerprint).second || fingerprint.empty()) continue;
    Check check = judge_.judge(coverage);
    if (check.verdict > runs.worst.verdict) runs.worst = std::move(check);
  }
  runs.worst.runs = done;
}

void Checker::check_original() {
  run_plainly(original_, kRuns, original_runs_);
  Check& check = original_runs_.worst;
  // A race may hide for a few runs, and must not be taken for a steady difference.
  if (!check.passed() && original_runs_.fingerprints.size() == 1)
    run_plainly(original_, kRuns, original_runs_);
  if (!check.passed()) {
    if (original_runs_.fingerprints.size() > 1)
      demote(check, OutputVerdict::kNondeterministic,
             strf("the captured shader gave {} different outputs in {} runs",
                  original_runs_.fingerprints.size(), check.runs));
    return;
  }
  bool proved = false;
  for (size_t i = 0; i < output_.size() && footprint_.obstacle.empty(); ++i) {
    const std::optional<WrittenDigest>& stored = replayer_.capture().regions[i].written;
    proved = proved || stored;
    if (stored && *stored != footprint_.digest(i))
      return demote(
          check, OutputVerdict::kDiffers,
          strf("it writes {} bytes of region {} here, and not the same {} as when it was captured",
               footprint_.digest(i).size_bytes, i, stored->size_bytes));
  }
  if (is_empty(output_) && !proved)
    demote(check, OutputVerdict::kNotChecked,
           "the dispatch writes nothing that we can see, so there is nothing to compare");
}

Check Checker::check(const Program& variant) {
  if (replayer_.capture().lost_device) return original_check();
  Check check = check_on_kept_bytes(variant);
  if (replayer_.capture().trimmed) check_dropped_bytes(variant, check);
  return check;
}

// What the application had there is not known, so a variant that reads it cannot pass. Reads that
// cannot be followed show when those bytes change.
void Checker::check_dropped_bytes(const Program& variant, Check& check) {
  const Capture& capture = replayer_.capture();
  Coverage dropped;
  for (const Region& region : capture.regions)
    dropped.push_back(RangeSet({0, region.size_bytes}) - bytes_in(region.before) -
                      bytes_in(region.after));
  const auto blame = [&](const std::string& deed) {
    check.reason = strf(
        "{}{}it {}, which the captured shader does not touch and the capture has dropped; capture "
        "again with --no-trim to test it",
        check.reason, check.reason.empty() ? "" : "; ", deed);
  };
  const auto first_in = [&](const Coverage& touched) {
    for (size_t i = 0; i < dropped.size(); ++i)
      if (const RangeSet both = touched[i] & dropped[i]; !both.empty())
        return describe_place(capture, variant.shader, i, both.begin()->begin);
    return std::string();
  };
  if (!check.passed() && overlap(variant.writable, dropped))
    if (const std::string place = first_in(find_footprint(replayer_, variant).written);
        !place.empty())
      return blame("writes to memory such as " + place);
  if (!overlap(variant.readable, dropped)) return;
  const Reads reads = find_reads(replayer_, variant);
  if (const std::string place = first_in(reads.seen); !place.empty()) {
    check.verdict = std::max(check.verdict, OutputVerdict::kNotChecked);
    return blame("reads memory such as " + place);
  }
  if (!overlap(reads.unseen, dropped)) return;
  Coverage coverage = watched(variant);
  for (size_t i = 0; i < dropped.size(); ++i) dropped[i] = dropped[i] & reads.unseen[i];
  const auto fill = [&](uint32_t word) {
    replayer_.run([&](VkCommandBuffer cmd) {
      for (size_t i = 0; i < dropped.size(); ++i)
        if (!dropped[i].empty()) replayer_.regions()[i].record_fill(cmd, dropped[i], word);
    });
  };
  replayer_.run_once(variant, coverage);
  const std::string usual = judge_.fingerprint(coverage);
  for (const uint32_t word : {0U, 0x7B7B7B7BU, UINT32_MAX}) {
    replayer_.run_once(
        variant, coverage, [&] { fill(word); }, [&] { fill(RegionMemory::kFiller); });
    if (judge_.fingerprint(coverage) == usual ||
        (check.passed() && judge_.judge(coverage).passed()))
      continue;
    check.verdict = std::max(check.verdict, OutputVerdict::kNotChecked);
    return blame("depends on memory such as " + first_in(reads.unseen));
  }
  if (check.passed())
    check.reason =
        "some of its reads cannot be followed; it passed with each of four values in the bytes "
        "that the capture has dropped";
}

Check Checker::check_on_kept_bytes(const Program& variant) {
  Runs runs;
  run_plainly(variant, kRuns, runs);
  Check& check = runs.worst;
  if (!check.passed()) {
    if (original_check().passed()) check_original();
    if (original_check().verdict == OutputVerdict::kNondeterministic)
      demote(check, OutputVerdict::kNondeterministic,
             original_check().reason + ", so a variant cannot be held to one");
    else if (original_check().verdict == OutputVerdict::kDiffers && check.reason.empty())
      check.reason = strf("the captured shader differs from the application here too, {}",
                          runs.fingerprints == original_runs_.fingerprints ? "in just the same way"
                                                                           : "but in another way");
    else if (runs.fingerprints.size() > 1 && check.reason.empty())
      check.reason = strf("it gave {} different outputs in {} runs, which points to a race",
                          runs.fingerprints.size(), check.runs);
    return check;
  }

  const Footprint footprint = find_footprint(replayer_, variant);
  const std::string& obstacle =
      footprint_.obstacle.empty() ? footprint.obstacle : footprint_.obstacle;
  if (const std::string problem = obstacle.empty() ? compare_footprints(footprint) : "";
      !problem.empty()) {
    demote(check, OutputVerdict::kDiffers, problem);
    return check;
  }
  const bool may_lean = overlap(variant.readable, output_) && !is_empty(poisonable());
  for (const uint8_t poison : may_lean ? kPoisons : std::span<const uint8_t>()) {
    run_poisoned(variant, poisonable(), poison);
    Check poisoned = judge_.judge(watched(variant));
    poisoned.runs = ++check.runs;
    poisoned.reason =
        "it is right only while the output buffer already holds the answer, or some other value "
        "that it counts on";
    if (!poisoned.passed()) return poisoned;
    check.verdict = std::max(check.verdict, poisoned.verdict);
  }
  if (!obstacle.empty())
    demote(check, OutputVerdict::kNotChecked,
           "the outputs match, but we cannot tell that all of them were written: " + obstacle);
  else if (is_empty(output_))
    demote(check, OutputVerdict::kNotChecked,
           "the dispatch writes nothing, so this capture cannot test a variant");
  return check;
}

Check Checker::check_once(const Program& program) {
  replayer_.run_once(program, watched(program));
  if (replayer_.capture().lost_device) return original_check();
  Check check = judge_.judge(watched(program));
  check.runs = 1;
  if (!check.passed() && original_check().verdict == OutputVerdict::kNondeterministic)
    demote(check, OutputVerdict::kNondeterministic, original_check().reason);
  return check;
}

std::string Checker::compare_footprints(const Footprint& variant) const {
  if (variant.overrun && !footprint_.overrun)
    return strf(
        "it writes past the end of a bound range, near {}; this driver drops such stores, and "
        "others do not",
        describe_place(replayer_.capture(), original_.shader, *variant.overrun,
                       replayer_.capture().regions[*variant.overrun].size_bytes - 1));
  // A shader that reads its output may update a byte by storing its whole word back.
  const uint64_t unit = footprint_.reads_what_it_writes || variant.reads_what_it_writes ? 4 : 1;
  for (size_t i = 0; i < output_.size(); ++i) {
    const RangeSet expected = output_[i].aligned(unit);
    const RangeSet actual = variant.written[i].aligned(unit);
    const auto place = [&](const RangeSet& bytes) {
      return describe_place(replayer_.capture(), original_.shader, i, bytes.begin()->begin);
    };
    if (const RangeSet missed = expected - actual; !missed.empty())
      return strf(
          "it leaves {} of {} bytes of output unwritten, from {}; the buffer already held the "
          "right values",
          missed.size_bytes(), expected.size_bytes(), place(missed));
    if (const RangeSet extra = actual - expected; !extra.empty())
      return strf("it writes {} outside the captured shader's output, from {}",
                  count_text(extra.size_bytes(), "byte"), place(extra));
  }
  return "";
}

MemoryEffects Checker::effects() {
  MemoryEffects effects = MemoryEffects::of(original_, footprint_);
  if (replayer_.capture().lost_device) return effects;
  for (size_t i = 0; i < output_.size(); ++i)
    effects.in_place[i] = effects.in_place[i] - poisonable()[i];
  return effects;
}

// The output that is not also input. The code says so for write-only memory. The rest counts if the
// captured shader turns out not to mind its loss; failing that, the words that already held the
// answer. A small change is tried first, since garbage in a loop count or a lock could hang the
// GPU.
const Coverage& Checker::poisonable() {
  if (poisonable_) return *poisonable_;
  const Coverage atomic = reach(replayer_.capture(), original_.shader, &spirv::Access::atomic);
  std::vector<bool> steers_addresses(output_.size());
  for (const View& view : replayer_.capture().views)
    if (view.region && view.holds_addresses) steers_addresses[*view.region] = true;
  Coverage safe(output_.size());
  for (size_t i = 0; i < safe.size(); ++i) {
    const auto is_harmless = [&](const RangeSet& bytes) {
      Coverage trial(safe.size());
      trial[i] = bytes;
      const auto bears = [&](std::optional<uint8_t> poison) {
        run_poisoned(original_, trial, poison);
        return original_runs_.fingerprints.contains(judge_.fingerprint(watched(original_)));
      };
      return bytes.empty() || (bears(std::nullopt) && std::ranges::all_of(kPoisons, bears));
    };
    RangeSet doubtful = (output_[i] & original_.readable[i]) - atomic[i];
    // Garbage might be followed, or added to what is.
    if (steers_addresses[i]) doubtful = {};
    if (!is_harmless(doubtful)) {
      const RangeSet unchanged = doubtful - changed_words(replayer_.regions()[i]);
      doubtful = unchanged != doubtful && is_harmless(unchanged) ? unchanged : RangeSet();
    }
    safe[i] = (output_[i] - original_.readable[i]) | doubtful;
  }
  return poisonable_.emplace(std::move(safe));
}

void Checker::run_poisoned(const Program& program, const Coverage& where,
                           std::optional<uint8_t> poison) {
  replayer_.run_once(program, watched(program), [&] {
    for (size_t i = 0; i < where.size(); ++i) {
      if (where[i].empty()) continue;
      replayer_.regions()[i].edit(
          where[i].coarsened(1024), false, [&](Range piece, std::span<uint8_t> bytes, ByteView) {
            for (const Range& range : where[i] & RangeSet(piece))
              for (uint64_t at = range.begin - piece.begin; at < range.end - piece.begin; ++at)
                bytes[at] = poison.value_or(bytes[at] ^ ((piece.begin + at) % 4 == 0 ? 1 : 0));
          });
    }
  });
}

}  // namespace vkr
