#include <algorithm>

#include "compat/endpoints/config/blocks/blocks.hpp"
#include "config/base_url.hpp"
#include "config/sections/sections.hpp"

namespace inferometer::compat::endpoints {
namespace {

void read_addresses(const Node& list, Plan& plan, Findings& findings) {
  if (list.children.empty()) {
    findings.refuse(list, "is missing", "give it with --endpoints http://HOST:PORT");
    return;
  }
  Node joined = list;
  for (const Node& url : list.children) joined.text += (joined.text.empty() ? "" : ",") + url.text;
  const std::vector<BaseUrl> urls = read_base_urls(joined, findings);
  take_addresses(urls, joined, plan, findings);
  for (const BaseUrl& url : urls) {
    if (url.basic_credentials.empty()) continue;
    if (!plan.server.api_key.empty()) findings.refuse(list, "has a login beside api_key", "keep one of them");
    plan.api.headers.push_back({"Authorization", "Basic " + url.basic_credentials});
    plan.secrets.push_back(url.basic_credentials);
    if (!url.password.empty()) plan.secrets.push_back(url.password);
  }
}

}  // namespace

Setting endpoint_block() {
  std::vector<Setting> keys{
      list_of(text("endpoints", "A server's URL. Several, repeated or joined by commas, take turns.")
                  .secret(Secrecy::url))
          .alias("--endpoints"),
      text("api_key", "Sent as a bearer token.").alias("--api-key").secret(),
      choice("api_type", "The API.", {"openai", "openai_completions", "sglang", "videogen"})
          .defaults_to("openai")
          .alias("--api-type"),
  };
  return block("endpoint_config", "The servers to measure.", std::move(keys)).always();
}

void read_endpoint(const Node& endpoint, Plan& plan, Findings& findings) {
  ServerPlan& server = plan.server;
  server.api_key = read_header_value(endpoint["api_key"], findings);
  // Replies end by themselves, as they do in the runs that these are compared with.
  server.ignore_eos = false;
  const Node& api = endpoint["api_type"];
  if (api.text == "openai_completions") {
    plan.api.type = ApiType::completion;
    server.type = ServerType::generic;
  } else if (api.text == "sglang") {
    plan.api.type = ApiType::sglang_generate;
    server.type = ServerType::sglang;
  } else {
    plan.api.type = ApiType::chat;
    server.type = ServerType::openai;
  }
  read_addresses(endpoint["endpoints"], plan, findings);
  if (api.text == "videogen") {
    findings.refuse(api, "is videogen, but only text generation can be measured",
                    "use openai, openai_completions or sglang");
  }
}

}  // namespace inferometer::compat::endpoints
