#pragma once

#include "sim/model/settings.hpp"
#include "sim/server/content.hpp"
#include "sim/server/job.hpp"

namespace inferometer::sim {

// Gives each choice that has prompt ids the hashes of its blocks, and drops the ids. Any thread may call it.
void hash_blocks(Job& job, const SchedulerSettings& settings, const WordPool& words);

}  // namespace inferometer::sim
