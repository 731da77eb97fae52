#pragma once

#include <string>

#include "json/writer.hpp"
#include "model/run_info.hpp"
#include "report/sections.hpp"

namespace inferometer::report {

// Such as "fresh, by cache_salt; 49% hits, where the workload implies 50%".
std::string describe_prefix_cache(const RunInfo& info, const Section& summary);

// The members of a report's "prefix_cache".
void write_prefix_cache(json::Writer& json, const RunInfo& info, const Section& section);

}  // namespace inferometer::report
