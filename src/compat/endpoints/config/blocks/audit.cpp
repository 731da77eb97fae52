#include <utility>

#include "compat/endpoints/config/blocks/blocks.hpp"

namespace inferometer::compat::endpoints {

Setting audit_block() {
  std::vector<Setting> keys{
      choice("test", "The audit to run.", {"output_caching_test"}).required(),
      integer("samples", "Distinct rows to send.").at_least(1).at_most(most_requests).required(),
      integer("audit_samples", "How often one row is then sent. Unset: as many times.")
          .at_least(1)
          .at_most(most_requests),
      integer("sample_index", "That row, from 0.").at_least(0).defaults_to("0"),
      number("threshold", "The share by which it may be faster, and by which requests may fail.")
          .above(0)
          .at_most(1)
          .defaults_to("0.1"),
      boolean("only", "Skips the benchmark itself.").defaults_to("false"),
  };
  return block("audit", "Checks that the server does not answer from a cache of replies.", std::move(keys));
}

std::optional<Audit> read_audit(const Node& root, Mode mode, Findings& findings) {
  const Node& audit = root["audit"];
  if (!audit.is_set()) return std::nullopt;
  const std::string& pattern = root["settings.load_pattern.type"].text;
  if (mode == Mode::acc) {
    findings.refuse(audit, "needs the performance dataset, which this mode leaves out", "use --mode both");
  } else if (pattern == "agentic_inference") {
    findings.refuse(audit, "repeats one row, which conversations cannot do",
                    "audit with a dataset of prompts");
  } else if (pattern == "poisson") {
    findings.warn(audit,
                  "cannot see a cache under poisson load unless the server is overloaded, as the "
                  "schedule sets both rates",
                  "audit under max_throughput or concurrency");
  }
  Audit result;
  result.distinct = static_cast<std::uint64_t>(audit["samples"].integer());
  result.repeats = static_cast<std::uint64_t>(
      audit["audit_samples"].optional_integer().value_or(audit["samples"].integer()));
  result.row = static_cast<std::uint64_t>(audit["sample_index"].integer());
  result.threshold = audit["threshold"].number();
  result.only = audit["only"].is_true();
  return result;
}

}  // namespace inferometer::compat::endpoints
