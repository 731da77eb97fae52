#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

// MLPerf's TEST04: a server must not answer one repeated prompt faster than it answers distinct ones.
namespace inferometer::compat::endpoints {

struct AuditPhase {
  std::uint64_t requested = 0, completed = 0;
  double qps = 0;
};

struct AuditResult {
  AuditPhase distinct, repeated;
  double threshold = 0;
  bool passed = false;
  std::string reason;
};

AuditResult judge_audit(const AuditPhase& distinct, const AuditPhase& repeated, double threshold);

void write_audit_files(const AuditResult& result, const std::filesystem::path& folder);

}  // namespace inferometer::compat::endpoints
