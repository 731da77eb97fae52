#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "config/check.hpp"
#include "config/loading.hpp"
#include "support/errors.hpp"

namespace inferometer::config {
namespace {

void expect_sound(const Setting& setting) {
  for (const Setting& child : setting.children) {
    EXPECT_EQ(error_from([&] { default_of(child); }), "(nothing was thrown)");
    if (setting.type == Setting::Type::block) {
      EXPECT_EQ(setting.find(child.key), &child) << child.key << " is declared twice";
      EXPECT_TRUE(child.help.ends_with('.')) << child.key;
    }
    expect_sound(child);
  }
}

TEST(Schema, EachKeyIsUniqueHasHelpAndTakesItsOwnDefault) { expect_sound(schema()); }

std::string show_plan(const Plan& plan) {
  const LoadPlan& load = plan.load;
  const ServerPlan& server = plan.server;
  std::string text = fmt::format(
      "{} {} {} {} {} {} {} {} {} {} {} ", plan.seed, show_stages(plan), show_data(plan),
      name_of(load.arrival), load.burstiness, load.interval.count(), show(load.trace), show(load.threads),
      show(load.max_in_flight), show(load.request_timeout), name_of(plan.data.overflow));
  text += fmt::format("{} {} {} {} {} {} {} {} ", name_of(server.type), server.base_url, server.model,
                      server.cert_path, server.key_path, show(server.max_model_len), server.ignore_eos,
                      plan.tokenizer.name);
  text += fmt::format("{} {} {} {} {} {} {} {}", name_of(plan.api.type), plan.api.streaming,
                      plan.api.extra_body, plan.api.response_format, show(plan.report.header_ttft),
                      show(plan.report.goodput.tpot), plan.report.summary, show(plan.storage.folder));
  for (const Header& header : plan.api.headers) text += header.name + header.value;
  const ReportPlan& report = plan.report;
  for (const RunLabel& label : report.run_labels) text += label.key + label.value;
  for (const std::string& target : report.thresholds) text += target;
  if (load.warmup) text += show(load.warmup->num_requests) + show(load.warmup->duration);
  return fmt::format("{} {} {} {} {} {} {}", text, report.title, show(report.gpus), report.csv,
                     report.omits_log_blocks, show(report.goodput.itl), show(server.wait));
}

// Each flag, with values to choose from.
const std::vector<std::pair<std::string, std::vector<std::string>>> choices{
    {"--url", {"http://h/v1/", "https://h:1/a"}},
    {"--model", {"no", "1e3", "a: b"}},
    {"--tokenizer", {"~", "./t"}},
    {"--seed", {"0", "-5", "9223372036854775807"}},
    {"--out", {"null", "r-{timestamp}"}},
    {"--rate", {"0.29", "1e3"}},
    {"--concurrency", {"3"}},
    {"--trace", {"t.csv"}},
    {"--duration", {"100", "4500ms"}},
    {"--output-len", {"1", "5000"}},
    {"--warmup", {"0", "5", "1500ms"}},
    {"--header", {"Accept: a=b", "user-agent=me"}},
    {"--wait", {"", "90s"}},
    {"--slo", {"error_rate < 1%"}},
    {"--goodput", {"ttft=200ms,itl=1us"}},
    {"--title", {"null", "a: \"b\""}},
    {"--label", {"a.b=1", "on==off"}},
    {"--gpus", {"8"}},
    {"--csv", {"true", "false"}},
    {"--api.type", {"chat"}},
    {"--api.headers", {R"({"x-slo-ttft-ms": 5, "accept": "on"})"}},
    {"--api.extra_body", {R"({"a": null, "b": [1.0, "1", {}], "5": 1e-9})"}},
    {"--api.response_format.type", {"json_object", "json_schema"}},
    {"--data.type", {"mock", "random"}},
    {"--data.overflow", {"clip"}},
    {"--data.input_distribution.type", {"uniform", "fixed", "skew_normal", "poisson"}},
    {"--data.input_distribution.mean", {"4", "2000.5"}},
    {"--data.input_distribution.variance", {"2"}},
    {"--data.input_distribution.skew", {"-1"}},
    {"--load.interval", {"0", "1ms"}},
    {"--load.num_workers", {"0", "3"}},
    {"--load.worker_max_concurrency", {"7", "100"}},
    {"--load.request_timeout", {"0", "2.5"}},
    {"--report.goodput.constraints.tpot", {"0.02"}},
    {"--report.request_lifecycle.summary", {"null"}},
    {"--server.cert_path", {"c.pem"}},
    {"--server.max_model_len", {"4096"}},
    {"--server.ignore_eos", {"off"}},
};

TEST(SavedConfig, LoadsQuietlyToTheSamePlan) {
  EXPECT_TRUE(rc::check([] {
    Flags flags;
    for (const auto& [name, values] : choices) {
      if (*rc::gen::resize(100, rc::gen::inRange(0, 3)) == 0)
        flags.push_back({name, *rc::gen::elementOf(values)});
    }
    const Loaded first = load_file(minimal, flags);
    RC_PRE(first.errors.empty());
    const Loaded second = load_documents({{"config.yaml", first.saved}}, {}, true);
    RC_ASSERT(second.errors + second.warnings == std::string{});
    RC_ASSERT(show_plan(second.plan) == show_plan(first.plan));
    RC_ASSERT(second.saved == first.saved);
  }));
}

}  // namespace
}  // namespace inferometer::config
