#include "remote/prometheus/gpu_power.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace inferometer::remote {

bool GpuPower::read(const std::string& url, const SamplesByName& samples) {
  const auto power = samples.find("DCGM_FI_DEV_POWER_USAGE");
  if (power == samples.end()) return false;
  for (const Exposition::Sample& sample : power->second) {
    const auto label = [&](std::string_view name) { return label_of(sample.labels, name); };
    bool counts = chosen_.empty();
    for (const std::string& name : chosen_) {
      if (name != label("gpu") && name != label("UUID") && name != label("pod")) continue;
      counts = true;
      if (std::ranges::count(matched_, name) == 0) matched_.push_back(name);
    }
    // Each MIG slice of a GPU, and each pod that shares it, repeats the power of the whole.
    const std::string gpu = label("UUID").empty()
                                ? fmt::format("{} {} {}", url, label("Hostname"), label("gpu"))
                                : std::string{label("UUID")};
    if (counts) gpus_[gpu] = {url, sample.value};
  }
  double energy = 0;
  if (const auto counters = samples.find("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION"); counters != samples.end()) {
    for (const Exposition::Sample& sample : counters->second) energy += sample.value;
  }
  Exporter& exporter = exporters_[url];
  exporter = {energy, exporter.is_fresh || energy != exporter.energy};
  return true;
}

void GpuPower::start_stage() {
  for (auto& [url, exporter] : exporters_) exporter.is_fresh = false;
}

std::optional<double> GpuPower::watts() const {
  std::optional<double> sum;
  for (const auto& [name, gpu] : gpus_) {
    const Exporter& exporter = exporters_.at(gpu.url);
    if (exporter.energy > 0 && !exporter.is_fresh) return std::nullopt;
    sum = sum.value_or(0) + gpu.watts;
  }
  return sum;
}

std::optional<std::string> GpuPower::unmatched() const {
  for (const std::string& name : chosen_) {
    if (std::ranges::count(matched_, name) == 0) return name;
  }
  return std::nullopt;
}

}  // namespace inferometer::remote
