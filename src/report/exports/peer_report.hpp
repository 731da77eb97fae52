#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "metrics/peers.hpp"
#include "model/run_info.hpp"
#include "report/layout.hpp"
#include "report/sections.hpp"

namespace inferometer::report {

// A run's figures as another tool defines them: for the whole run and, if there are several, for each stage.
struct PeerReport {
  std::vector<std::pair<std::string, std::string>> files;  // Each name, with its JSON.
  Screen screen;
};

PeerReport report_as(metrics::Peer peer, const RunInfo& info, const RunSections& sections,
                     const std::filesystem::path& log, bool colour);

}  // namespace inferometer::report
