#include <algorithm>

#include "base/date_text.hpp"
#include "compat/endpoints/config/blocks/blocks.hpp"

// The keys at the top of a config.
namespace inferometer::compat::endpoints {

std::vector<Setting> run_keys() {
  return {
      text("name", "A label, kept in the saved config."),
      text("version", "A label, kept in the saved config.").defaults_to("'1.0'"),
      choice("type", "The kind of test.", {"offline", "online", "eval", "submission"}).required(),
      choice("benchmark_mode", "The load of a submission.", {"offline", "online"})
          .used_with("type", {"submission"}),
      text("report_dir", "The folder for reports. Unset: a new one in the system's temporary folder."),
      number("timeout", "Has no effect."),
      boolean("verbose", "Logs more. Also -v.").defaults_to("false"),
      boolean("enable_cpu_affinity", tunes_python).defaults_to("true"),
  };
}

Setting service_timeout_key() {
  return seconds("service_ready_timeout_s", tunes_python).defaults_to("30").alias("--service-ready-timeout");
}

Setting early_stopping_block() {
  return block("early_stopping", "Upper bounds on the percentiles.",
               {boolean("enabled", "Reports them.").defaults_to("true").alias("--early-stopping")})
      .always();
}

std::string_view load_kind(const Node& root) {
  return root[root["type"].text == "submission" ? "benchmark_mode" : "type"].text;
}

Mode read_test_type(Node& root, std::optional<Mode> asked, Findings& findings) {
  const std::string& type = root["type"].text;
  if (root["name"].text.empty()) root.at("name").assign(text_node(type + "_benchmark"));
  if (load_kind(root).empty())
    findings.refuse(root["benchmark_mode"], "is needed in a submission", "set it to offline or online");
  const auto is_measured = [](const Node& dataset) { return dataset["type"].text == "performance"; };
  if (type == "eval" && std::ranges::none_of(root["datasets"].children, is_measured))
    return asked.value_or(Mode::acc);
  return asked.value_or(type == "submission" ? Mode::both : Mode::perf);
}

void read_run(Node& root, const Sources& sources, Plan& plan, Findings& findings) {
  warn_unread(root["timeout"], "settings.runtime.max_duration_ms limits the measured phase", findings);
  note_python_keys(root, schema(), findings);
  note_python_keys(root["settings"], *schema().find("settings"), findings);
  const std::string& folder = root["report_dir"].text;
  plan.storage.timestamped = folder.empty();
  plan.storage.folder =
      folder.empty() ? (sources.temp_folder / local_text(sources.now, "reports_%Y%m%d_%H%M%S")).string()
                     : folder;
}

}  // namespace inferometer::compat::endpoints
