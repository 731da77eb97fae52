#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "config/base_url.hpp"
#include "config/sections/sections.hpp"
#include "config/writer.hpp"
#include "model/servers.hpp"

namespace inferometer::config {

Setting server_section() {
  auto types = words_of<ServerType>();
  types.emplace_back("mock");
  std::vector<Setting> keys{
      choice("type",
             "The [kind of server](servers.md), which decides what a body holds. `sim` and `mock` both start "
             "the built-in simulator. Unset: detected.",
             std::move(types)),
      text("base_url",
           "The server's address, such as `http://localhost:8000`, or a route's. Several, joined by commas, "
           "take turns.")
          .alias("--url")
          .secret(Secrecy::url),
      text("model_name", "The model to ask for. Unset: the first that the server lists.").alias("--model"),
      boolean("ignore_eos",
              "Asks the server to write the full output length. False leaves the field out, as does a "
              "constraint.")
          .defaults_to("true"),
      text("api_key",
           "Sent as a bearer token, or in the header that the server or the API wants. INFEROMETER_API_KEY "
           "also sets it.")
          .alias("--api-key")
          .secret(),
      text("cert_path", "A client certificate in PEM. Without `key_path`, this file also holds the key."),
      text("key_path", "The client certificate's key."),
      text("ca_path", "Authorities in PEM, to trust in place of the system's."),
      boolean("verify_tls", "Checks the server's certificate and name.").defaults_to("true"),
      boolean("discover", "Asks the server what it is, and for the model and its context length.")
          .defaults_to("true"),
      seconds("wait",
              "How long to wait for a server that is still loading: one that takes no connection, answers "
              "with a 5xx status or lists no model. Unset: not at all.")
          .above(0),
      integer("max_model_len", "The context length in tokens. Unset: what the server reports.").at_least(1),
      block("profile", "Runs the server's profiler during each stage, by `/start_profile`.",
            {
                list_of(text("urls", "The servers to profile. Unset: the run's.")),
                object("body", "Sent to start it."),
                boolean("stop", "False leaves it to stop by itself.").defaults_to("true"),
            })
          .closed(),
      block("flush_cache", "Empties the server's prefix cache before each stage.",
            {
                text("path", "What to post to, such as `/reset_prefix_cache` or `/flush_cache`.").required(),
                text("api_key", "Sent there in place of the server's.").secret(),
            })
          .closed(),
      block("sim", "The built-in simulator.",
            {
                seconds("time_to_first_token", "The wait for a reply's first token. Unset: 50 ms."),
                seconds("inter_token_latency", "The wait for each later token. Unset: 10 ms."),
                text("profile", "The name or file of a batching model, in place of those waits."),
                integer("max_num_seqs",
                        "Requests served at once; the rest queue. Unset: 1,024, or the profile's.")
                    .within(1, 1e6),
            })
          .needs("type", {"sim", "mock"}),
  };
  return block("server", "The server to measure.", std::move(keys));
}

Setting tokenizer_section() {
  std::vector<Setting> keys{
      text("pretrained_model_name_or_path", "A hub id, folder or `tokenizer.json`. Unset: the model's.")
          .alias("--tokenizer"),
      boolean("trust_remote_code", "Changes nothing: a model's code is never run."),
      text("token", "The hub token. Unset: `HF_TOKEN`.").secret(),
      seconds("load_timeout", "The limit on fetching it from the hub; null is none.")
          .above(0)
          .defaults_to("300")
          .or_null(),
      text("chat_template", "A Jinja template, in place of the model's own."),
  };
  return block("tokenizer", "The tokenizer that builds prompts of an exact length.", std::move(keys));
}

namespace {

void read_simulator(Node& server, ServerPlan& plan, Findings& findings) {
  // inference-perf makes `mock` carry a URL that it never calls.
  if (server["type"].text == "mock") server.at("base_url").clear();
  for (const char* key : {"profile", "flush_cache"})
    findings.drop(server.at(key), "with the built-in simulator");
  findings.drop(server.at("base_url"), "with the built-in simulator");
  const Node& sim = server["sim"];
  plan.sim.profile = sim["profile"].text;
  plan.sim.max_num_seqs = sim["max_num_seqs"].optional_integer();
  const auto read_wait = [&](const Node& node, Duration& wait) {
    wait = node.optional_seconds().value_or(wait);
    if (node.is_set() && !plan.sim.profile.empty()) {
      findings.refuse(node, "does not apply with server.sim.profile",
                      "remove one of them, or set it to null");
    }
  };
  read_wait(sim["time_to_first_token"], plan.sim.time_to_first_token);
  read_wait(sim["inter_token_latency"], plan.sim.inter_token_latency);
}

void read_address(const Node& node, Plan& plan, Findings& findings) {
  if (!node.is_set()) {
    findings.refuse(node, "is missing",
                    "give it with --url, or use --server.type sim for the built-in simulator");
    return;
  }
  const std::vector<BaseUrl> urls = read_base_urls(node, findings);
  if (urls.empty()) return;
  const BaseUrl* url = &urls.front();
  take_addresses(urls, node, plan, findings);
  if (const auto hosted = hosted_at(url->address)) {
    plan.server.identity = ServerIdentity{*hosted};
    if (std::exchange(plan.server.detects_type, false)) plan.server.type = *hosted;
  }
  if (plan.server.model.empty()) plan.server.model = url->deployment;
  if (url->basic_credentials.empty()) return;
  const auto authorizes = [](const Header& header) {
    return equal_ignoring_case(header.name, "authorization");
  };
  if (!plan.server.api_key.empty() || std::ranges::any_of(plan.api.headers, authorizes)) {
    findings.refuse(node,
                    "has a login, and so does server.api_key, INFEROMETER_API_KEY or an Authorization header",
                    "keep one of them");
  }
  plan.api.headers.push_back({"Authorization", "Basic " + url->basic_credentials});
  plan.secrets.push_back(url->basic_credentials);
  if (!url->password.empty()) plan.secrets.push_back(url->password);
}

void read_hooks(const Node& server, ServerPlan& plan, Findings& findings) {
  if (const Node& profile = server["profile"]; profile.is_set()) {
    for (const Node& node : profile["urls"].children) {
      if (const auto url = read_service_url(node, findings)) plan.profiled_urls.push_back(url->address);
    }
    if (profile["urls"].children.empty()) plan.profiled_urls = all_urls(plan);
    if (profile["body"].is_set()) plan.profile_body = to_json(profile["body"]);
    plan.stops_profiler = profile["stop"].is_true();
  }
  const Node& flush = server["flush_cache"];
  plan.flush_path = flush["path"].text;
  plan.flush_key = read_header_value(flush["api_key"], findings);
  if (flush.is_set() && !plan.flush_path.starts_with('/'))
    findings.refuse(flush["path"], "must start with /");
}

void read_tls(Node& server, ServerPlan& plan, Findings& findings) {
  plan.verify_tls = server["verify_tls"].is_true();
  plan.ca_path = server["ca_path"].text;
  const auto is_plain = [](const std::string& url) { return url.starts_with("http:"); };
  if (plan.type == ServerType::sim || std::ranges::all_of(all_urls(plan), is_plain)) {
    for (const char* key : {"cert_path", "key_path"}) findings.drop(server.at(key), "without an https URL");
    if (!plan.ca_path.empty()) findings.refuse(server["ca_path"], "applies only to an https URL");
    if (!plan.verify_tls) findings.refuse(server["verify_tls"], "applies only to an https URL");
  } else if (!plan.verify_tls && !plan.ca_path.empty()) {
    findings.refuse(server["ca_path"], "is not used when server.verify_tls is false", "remove one of them");
  }
  plan.cert_path = server["cert_path"].text;
  if (plan.cert_path.empty()) findings.drop(server.at("key_path"), "without server.cert_path");
  plan.key_path = server["key_path"].text.empty() ? plan.cert_path : server["key_path"].text;
}

}  // namespace

void read_server(Node& server, Plan& plan, Findings& findings) {
  if (!server.is_set()) {
    findings.refuse(
        server, "is missing",
        "name one with --url http://HOST:PORT, or use --server.type sim for the built-in simulator");
    return;
  }
  const std::string& type = server["type"].text;
  plan.server.type =
      type == "mock" ? ServerType::sim : from_name<ServerType>(type).value_or(ServerType::generic);
  plan.server.detects_type = type.empty();
  plan.server.model = server["model_name"].text;
  plan.server.ignore_eos = server["ignore_eos"].is_true();
  plan.server.api_key = read_header_value(server["api_key"], findings);
  plan.server.discover = server["discover"].is_true();
  plan.server.wait = server["wait"].optional_seconds();
  plan.server.max_model_len = server["max_model_len"].optional_integer();
  if (plan.server.type == ServerType::sim) {
    read_simulator(server, plan.server, findings);
  } else {
    read_address(server["base_url"], plan, findings);
    if (!plan.server.discover && plan.server.model.empty()) {
      findings.refuse(server["model_name"], "is needed when server.discover is false",
                      "give it with --model");
    }
  }
  read_hooks(server, plan.server, findings);
  read_tls(server, plan.server, findings);
}

void read_tokenizer(const Node& tokenizer, Plan& plan, Findings& findings) {
  plan.tokenizer = {.name = tokenizer["pretrained_model_name_or_path"].text,
                    .hub_token = read_header_value(tokenizer["token"], findings),
                    .load_timeout = tokenizer["load_timeout"].optional_seconds(),
                    .chat_template = tokenizer["chat_template"].text};
}

}  // namespace inferometer::config
