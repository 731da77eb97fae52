#include <utility>

#include "config/sections/sections.hpp"
#include "config/targets.hpp"

namespace inferometer::config {
namespace {

Setting report_switch(std::string_view key, std::string_view help, bool on) {
  return boolean(key, help).defaults_to(on ? "true" : "false").or_null();
}

Setting price(std::string_view key, std::string_view help) {
  return number(key, help).at_least(0).at_most(1e15);
}

Setting request_lifecycle_block() {
  std::vector<Setting> keys{
      report_switch("summary", "Writes the report on the whole run.", true),
      report_switch("per_stage", "Writes a report on each stage.", true),
      report_switch("per_request", "Writes every request and reply.", false),
      block("per_request_fields", "Chooses what the per-request report holds.",
            {
                boolean("request", "The request's body.").defaults_to("true"),
                boolean("response", "The reply's body.").defaults_to("true"),
                boolean("info", "Token counts and times.").defaults_to("true"),
                boolean("response_chunks", "Each streamed chunk.").defaults_to("true"),
                boolean("computed_metrics", "The request's own latencies.").defaults_to("false"),
            })
          .always()
          .used_with("per_request", {"true"}),
      report_switch("per_adapter", "Writes a report on each LoRA adapter, if the run has any.", true),
      report_switch("per_adapter_stage", "The same for each stage.", false),
      report_switch("per_label", "Writes a report on each workload of a mix.", true),
      report_switch("per_label_stage", "The same for each stage.", false),
      report_switch("per_url", "Writes a report on each URL, if the run has several.", true),
      report_switch("per_url_stage", "The same for each stage.", false),
      report_switch("per_upstream", "Writes a report on each upstream that the replies' headers name.", true),
      report_switch("per_upstream_stage", "The same for each stage.", false),
      list_of(number("percentiles", "The percentiles to report.").at_least(0).at_most(100))
          .defaults_to("[0.1, 1, 5, 10, 25, 50, 75, 90, 95, 99, 99.9]"),
      boolean("use_server_output_tokens",
              "Changes nothing: the server's count of output tokens is always used when it gives one.")
          .defaults_to("true"),
      integer("max_error_messages", "Distinct messages kept for each kind of error.")
          .at_least(0)
          .defaults_to("100"),
  };
  return block("request_lifecycle", "Reports on requests. A null switch is off.", std::move(keys)).always();
}

void read_thresholds(const Node& thresholds, Plan& plan, Findings& findings) {
  for (const Node& threshold : thresholds.children) {
    try {
      if (const auto needed = setting_needed_for(expr::parse_target(threshold.text).figure, plan))
        findings.warn(threshold, "will have no data, and so will fail", "set " + *needed);
      plan.report.thresholds.push_back(threshold.text);
    } catch (const Error& error) {
      const Diagnostic& cause = error.diagnostics().front();
      findings.refuse(threshold, "cannot be read: " + cause.problem, cause.hint);
    }
  }
}

}  // namespace

Setting report_section() {
  static const std::string thresholds_help =
      "Targets that the run must meet, such as `ttft.p95 < 200ms`, on " +
      list_metrics([](Metric /*any*/) { return true; }) + ".";
  std::vector<Setting> keys{
      request_lifecycle_block(),
      block("prometheus", "Reports on the server's own metrics, if `metrics` collects any.",
            {
                report_switch("summary", "For the whole run.", true),
                report_switch("per_stage", "For each stage.", false),
            })
          .always()
          .or_null(),
      block("session_lifecycle", "Reports on sessions, if the run has any.",
            {
                report_switch("summary", "For the whole run.", true),
                report_switch("per_stage", "For each stage.", true),
                report_switch("per_session", "For each session.", false),
            })
          .always(),
      block("goodput", "Counts the requests that meet every limit.",
            {
                block("constraints", "The limits.",
                      {
                          seconds("ttft", "Time to first token."),
                          seconds("tpot", "Time per output token, after the first."),
                          seconds("itl", "Mean time between tokens."),
                          seconds("ntpot", "Request latency per output token."),
                          seconds("request_latency", "Time for the whole request."),
                      })
                    .always()
                    .closed(),
            })
          .closed(),
      list_of(text("thresholds", thresholds_help)),
      price("hourly_price", "What the servers cost an hour, for the cost of a million tokens."),
      block("token_prices", "What a hosted API charges for a million tokens, in place of `hourly_price`.",
            {
                price("input", "For prompt tokens.").required(),
                price("cached_input", "For those that it reports as cached. Default: as `input`."),
                price("output", "For output tokens, reasoning included.").required(),
            })
          .closed(),
      text("title", "Names the run, on the screen and in the reports.").alias("--title"),
      map_of(text("labels", "Facts to keep with the run, such as a commit or a GPU's model.")),
      integer("gpus", "How many GPUs the servers have in all, for throughput per GPU.")
          .within(1, 1e7)
          .alias("--gpus"),
      boolean("csv", "Also writes `per_request_metrics.csv` and `per_stage_metrics.csv`.")
          .defaults_to("false"),
      boolean(
          "log_blocks",
          "Off a terminal, first prints the JSON reports between lines such as `=== START_SUMMARY ===`, as "
          "inference-perf does, and writes its `validation.json` and partial reports. Unset: true for a run "
          "that could be inference-perf's, which is one with a config "
          "file whose `server.type` is not `sim`, with `--server.base_url`, or with `--server.type mock`."),
  };
  return block("report", "What is reported.", std::move(keys)).always();
}

void read_report(const Node& report, Plan& plan, Findings& findings) {
  const Node& requests = report["request_lifecycle"];
  plan.report.summary = requests["summary"].is_true();
  plan.report.per_stage = requests["per_stage"].is_true();
  plan.report.per_request = requests["per_request"].is_true();
  const Node& fields = requests["per_request_fields"];
  if (plan.report.per_request) {
    plan.report.per_request_fields = {.request = fields["request"].is_true(),
                                      .response = fields["response"].is_true(),
                                      .info = fields["info"].is_true(),
                                      .response_chunks = fields["response_chunks"].is_true(),
                                      .computed_metrics = fields["computed_metrics"].is_true()};
  }
  plan.report.adapters = {requests["per_adapter"].is_true(), requests["per_adapter_stage"].is_true()};
  plan.report.labels = {requests["per_label"].is_true(), requests["per_label_stage"].is_true()};
  plan.report.urls = {requests["per_url"].is_true(), requests["per_url_stage"].is_true()};
  plan.report.upstreams = {requests["per_upstream"].is_true(), requests["per_upstream_stage"].is_true()};
  const Node& sessions = report["session_lifecycle"];
  plan.report.sessions = {sessions["summary"].is_true(), sessions["per_stage"].is_true(),
                          sessions["per_session"].is_true()};
  plan.report.percentiles.clear();
  for (const Node& percentile : requests["percentiles"].children)
    plan.report.percentiles.push_back(percentile.number());
  plan.report.max_error_messages = static_cast<std::size_t>(requests["max_error_messages"].integer());
  if (const Node& use_server = requests["use_server_output_tokens"]; !use_server.is_true()) {
    findings.notes.push_back(use_server.path +
                             " changes nothing: the server's count is always used when it gives one");
  }
  const Node& limits = report["goodput.constraints"];
  plan.report.goodput = {.ttft = limits["ttft"].optional_seconds(),
                         .tpot = limits["tpot"].optional_seconds(),
                         .itl = limits["itl"].optional_seconds(),
                         .ntpot = limits["ntpot"].optional_seconds(),
                         .request_latency = limits["request_latency"].optional_seconds()};
  plan.report.hourly_price = report["hourly_price"].optional_number();
  if (const Node& prices = report["token_prices"]; prices.is_set()) {
    const double input = prices["input"].number();
    plan.report.token_prices = {input, prices["cached_input"].optional_number().value_or(input),
                                prices["output"].number()};
    if (plan.report.hourly_price)
      findings.refuse(prices, "cannot go with report.hourly_price", "keep one of them");
  }
  read_thresholds(report["thresholds"], plan, findings);
  if (limits.origin.source == "--goodput" && (plan.report.header_ttft || plan.report.header_tpot))
    findings.refuse(limits, "would give way to the SLO headers in api.headers",
                    "give the limits in one place");
  plan.report.title = report["title"].text;
  for (const Node& label : report["labels"].children) {
    if (label.is_set()) plan.report.run_labels.push_back({label.key, label.text});
  }
  plan.report.gpus = report["gpus"].optional_integer();
  plan.report.csv = report["csv"].is_true();
  plan.report.omits_log_blocks = !report["log_blocks"].is_true();
}

}  // namespace inferometer::config
