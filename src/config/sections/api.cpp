#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/header_name.hpp"
#include "base/json_text.hpp"
#include "base/text.hpp"
#include "config/secrets.hpp"
#include "config/sections/sections.hpp"
#include "config/writer.hpp"

namespace inferometer::config {

Setting api_section() {
  const Words session_data{"shared_prefix",     "conversation_replay",   "otel_trace_replay",
                           "weka_trace_replay", "synthetic_agentic",     "file",
                           "shareGPT",          "billsum_conversations", "infinity_instruct"};
  Words with_documents{name_of(ApiType::embeddings)};
  for (const ApiTraits& api : api_table) {
    if (api.prompt == PromptForm::documents) with_documents.push_back(api.name);
  }
  std::vector<Setting> keys{
      choice("type", "The endpoint to call.", words_of<ApiType>()).defaults_to("completion"),
      boolean("streaming",
              "Streams replies, which TTFT, TPOT and ITL need. Off for an API that generates nothing, and "
              "in a file that asks for `mock` data.")
          .defaults_to("true"),
      map_of(text("headers", "Sent with every request.")).secret(Secrecy::headers),
      choice("slo_unit", "The unit of the SLO headers' values. Unset: ms.", {"s", "ms", "us"}),
      text("slo_tpot_header",
           "The header whose value is the TPOT limit for goodput. Unset: `x-slo-tpot-UNIT`."),
      text("slo_ttft_header",
           "The header whose value is the TTFT limit for goodput. Unset: `x-slo-ttft-UNIT`."),
      block("response_format", "Asks for replies in JSON, and checks them.",
            {
                choice("type", "JSON that fits a schema, or any object.", {"json_schema", "json_object"})
                    .defaults_to("json_schema"),
                text("name", "The schema's name.")
                    .defaults_to("structured_output")
                    .used_with("type", {"json_schema"}),
                object("json_schema", "The schema, sent as written.").used_with("type", {"json_schema"}),
            }),
      text("session_id_header_key", "The header that carries a session's id.")
          .used_with("data.type", session_data),
      text("session_token_header_key", "A reply header to send back in the session's later requests.")
          .used_with("data.type", session_data),
      text("request_id_header",
           "The reply header to record as a request's id. Unset: `x-request-id`, `request-id`, "
           "`x-litellm-call-id`, `x-amzn-requestid`, `apim-request-id` or `x-correlation-id`."),
      list_of(text("upstream_headers",
                   "The reply headers that say who served a request, to record and split the reports by. "
                   "Unset: `x-inference-pod`, `target-pod`, `x-pod-name`, `x-pod`, `x-replica`, "
                   "`x-replica-id`, `x-gateway-destination-endpoint`, `x-upstream`, `x-upstream-addr`, "
                   "`x-upstream-host`, `x-upstream-server`, `x-backend`, `x-backend-server`, "
                   "`x-litellm-model-api-base` or `x-served-by`.")),
      object("extra_body",
             "Merged into every request body, with types kept. A null removes that field, and "
             "the text `{adapter}` becomes the request's LoRA adapter.")
          .secret(Secrecy::body_fields),
      structured_output_block(),
      integer("documents",
              "Documents for each query, or random inputs in each embeddings request. Unset: 8, or 1 input.")
          .at_least(1)
          .at_most(10'000)
          .needs("type", with_documents),
      text("request_id_prefix",
           "Sends this and each request's number as `x-request-id`. `{run}` becomes a code for the run."),
  };
  return block("api", "What each request looks like.", std::move(keys)).always();
}

namespace {

bool frames_body(std::string_view header) {
  return equal_ignoring_case(header, "content-length") || equal_ignoring_case(header, "transfer-encoding");
}

std::vector<Header> read_headers(Node& map, Findings& findings) {
  // Names ignore case, so a flag's "authorization" replaces a file's "Authorization".
  std::vector<Node> entries;
  for (Node& entry : map.children) {
    std::erase_if(entries, [&](const Node& earlier) { return equal_ignoring_case(earlier.key, entry.key); });
    if (entry.is_set()) entries.push_back(std::move(entry));
  }
  map.children = std::move(entries);

  std::vector<Header> headers;
  for (const Node& entry : map.children) {
    check_header_name(entry, entry.key, findings);
    headers.push_back({entry.key, read_header_value(entry, findings)});
  }
  return headers;
}

std::optional<Duration> read_slo_header(Node& api, std::string_view metric, Findings& findings) {
  const std::string unit = api["slo_unit"].is_set() ? api["slo_unit"].text : "ms";
  Node& named = api.at(fmt::format("slo_{}_header", metric));
  const std::string name = named.is_set() ? named.text : fmt::format("x-slo-{}-{}", metric, unit);
  for (const Node& header : api["headers"].children) {
    if (!equal_ignoring_case(header.key, name)) continue;
    const auto limit =
        header.optional_number() ? parse_duration(fmt::format("{}{}", header.number(), unit)) : std::nullopt;
    if (!limit && header.text != "default") {
      findings.notes.push_back(fmt::format(
          "{} is not a number of {}, so it is sent but sets no goodput limit", header.path, unit));
    }
    return limit;
  }
  findings.drop(named, "unless api.headers has a header of that name");
  return std::nullopt;
}

std::string read_recorded_header(const Node& name, const ApiPlan& api, Findings& findings) {
  if (!is_header_name(name.text)) {
    findings.refuse(name, "is not a header name", "give only the name, such as x-upstream-addr");
  } else if (is_credential_header(name.text) || equal_ignoring_case(name.text, api.session_token_header)) {
    findings.refuse(name, "names a header that may hold a credential, which is never recorded",
                    "have the gateway send the value under another name");
  }
  return name.text;
}

std::string read_response_format(const Node& format) {
  if (!format.is_set()) return {};
  if (format["type"].text == "json_object") return R"({"type":"json_object"})";
  return fmt::format(R"({{"type":"json_schema","json_schema":{{"name":{},"schema":{}}}}})",
                     json_string(format["name"].text), to_json(format["json_schema"]));
}

}  // namespace

std::string read_header_name(const Node& name, Findings& findings) {
  if (!name.text.empty() && (!is_header_name(name.text) || frames_body(name.text))) {
    findings.refuse(name, "is not the name of a header that can be set", "such as x-session-id");
  }
  return name.text;
}

void check_header_name(const Node& node, std::string_view name, Findings& findings) {
  if (!is_header_name(name)) {
    findings.refuse(node, "is not a header name",
                    "a name has letters, digits and dashes, and no space or colon");
  } else if (frames_body(name)) {
    findings.refuse(node, "cannot be set, since it depends on each request's body");
  }
}

std::string read_header_value(const Node& node, Findings& findings) {
  const std::string_view value = trim(node.text);
  if (std::ranges::any_of(value, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7F; })) {
    findings.refuse(node, "has a line break or a control character, which a header cannot carry");
  }
  return std::string{value};
}

void read_api(Node& api, Plan& plan, Findings& findings) {
  plan.api.type = from_name<ApiType>(api["type"].text).value();
  const ApiTraits& traits = traits_of(plan.api.type);
  if (!traits.generates() && !api["streaming"].written) api.at("streaming").text = "false";
  plan.api.streaming = api["streaming"].is_true();
  plan.api.headers = read_headers(api.at("headers"), findings);
  plan.api.session_id_header = read_header_name(api["session_id_header_key"], findings);
  plan.api.session_token_header = read_header_name(api["session_token_header_key"], findings);
  if (const Node& name = api["request_id_header"]; name.is_set())
    plan.api.request_id_header = read_recorded_header(name, plan.api, findings);
  for (const Node& name : api["upstream_headers"].children)
    plan.api.upstream_headers.push_back(read_recorded_header(name, plan.api, findings));
  plan.api.response_format = read_response_format(api["response_format"]);
  plan.api.request_id_prefix = read_header_value(api["request_id_prefix"], findings);
  if (plan.api.type == ApiType::embeddings) plan.api.documents = 1;
  plan.api.documents = api["documents"].optional_integer().value_or(plan.api.documents);
  if (plan.api.streaming && !traits.generates())
    findings.refuse(api["streaming"], fmt::format("does not apply to {}, which come whole", traits.products));
  if (api["response_format"].is_set() && !traits.answers())
    findings.refuse(api["response_format"], fmt::format("does not apply to {}", traits.products));
  if (traits.needs_schema && api["response_format.type"].text == "json_object")
    findings.refuse(api["response_format.type"],
                    fmt::format("must be json_schema for api.type {}", traits.name));
  if (!api["extra_body"].children.empty()) plan.api.extra_body = to_json(api["extra_body"]);
  plan.report.header_ttft = read_slo_header(api, "ttft", findings);
  plan.report.header_tpot = read_slo_header(api, "tpot", findings);
}

}  // namespace inferometer::config
