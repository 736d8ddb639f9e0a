// Finds the space of a shader that no description covers. The SPIR-V says which settings may change
// only the speed. A few runs then show which of them do, and how the grid goes with each.
#pragma once

#include "replay/search/candidate_pool.h"
#include "replay/search/sources/space.h"

namespace vkr {

// The part of an inferred grid's formula that scales a count as the variable changes.
inline std::string grid_factor(const std::string& variable) {
  return strf("*captured_{0}/{0}", variable);
}

class SpaceInference {
 public:
  // Without `tries_switches`, constants of the role kSwitch are left alone.
  SpaceInference(const Capture& capture, const Shader& captured, bool tries_switches, Notes& notes);

  bool has_settings() const { return !settings_.empty(); }
  // Runs the experiments. Returns nothing if no setting passes them.
  std::optional<SpaceSpec> experiment(CandidatePool& pool);

 private:
  static constexpr size_t kSameGrid = 3;

  // Something that may be changed.
  struct Setting {
    SpaceSpec::Kind kind;
    std::string name;      // As a parameter.
    std::string variable;  // In formulas.
    std::string title;     // In notes.
    uint64_t captured = 0;
    std::vector<uint64_t> values;
    std::vector<uint64_t> probed_values;
    // The axes whose workgroup count may fall as the value rises, and kSameGrid.
    std::vector<size_t> grids{kSameGrid};
    bool must_be_exact = false;
  };
  struct Probe {
    size_t setting;
    size_t grid;
    VariantSpec spec;
    TriedCandidate* candidate = nullptr;
  };

  void add_constants(bool tries_switches);
  void add_dividing(Setting setting, std::optional<size_t> workgroup_axis);
  void add_subgroup_size();
  std::vector<Probe> make_probes() const;
  // Returns the grid with which the setting's probes are right most often, if any is.
  std::optional<size_t> choose_grid(size_t setting, const std::vector<Probe>& probes) const;
  bool passed(const Probe& probe) const;

  const Capture& capture_;
  const Shader& captured_;
  Notes& notes_;
  std::vector<Setting> settings_;
};

}  // namespace vkr
