#pragma once

#include <cstdint>
#include <string>

#include "model/plan.hpp"

namespace inferometer::run {

// Reads each accuracy dataset through, and notes its rows in the plan.
void count_accuracy_rows(Plan& plan);

std::uint32_t accuracy_phase_count(const Plan& plan);
bool measures_performance(const Plan& plan);

// A plan of one stage, for the same server, that sends one accuracy dataset. The rows must have been counted.
Plan plan_of_accuracy_phase(const Plan& plan, std::uint32_t number);

std::string announce_accuracy_phase(const Plan& phase);

// In place of the workload's description, for a run that measures nothing.
std::string describe_accuracy(const Plan& plan);

}  // namespace inferometer::run
