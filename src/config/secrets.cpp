#include "config/secrets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <initializer_list>
#include <set>
#include <utility>

#include "base/base64.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "config/check.hpp"
#include "url/url.hpp"

namespace inferometer::config {
namespace {

constexpr std::string_view placeholder = "<redacted>";

// In a body, "key" and "token" alone say too little: `eos_token` and `prompt_cache_key` are no secrets.
bool names_credential(std::string_view name, Secrecy place) {
  std::string letters = lower_case(name);
  std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
  const auto ends_with_any = [&](std::initializer_list<std::string_view> endings) {
    return std::ranges::any_of(endings, [&](std::string_view ending) { return letters.ends_with(ending); });
  };
  for (const std::string_view word : {"authorization", "authentication", "apikey", "accesskey", "privatekey",
                                      "secret", "password", "passwd", "passphrase", "credential", "cookie"}) {
    if (letters.find(word) != std::string::npos) return true;
  }
  if (ends_with_any({"auth", "jwt", "bearer"})) return true;
  if (place == Secrecy::headers) return ends_with_any({"key", "token", "signature", "assertion"});
  return letters == "token" || letters == "key" ||
         ends_with_any({"apitoken", "accesstoken", "authtoken", "bearertoken", "hftoken", "hubtoken",
                        "idtoken", "refreshtoken", "sessiontoken", "securitytoken", "authkey",
                        "subscriptionkey"});
}

// Any other header or query parameter may carry a credential, whatever its name.
bool is_known_harmless(std::string_view name) {
  constexpr auto names =
      name_list("accept", "accept-charset", "accept-encoding", "accept-language", "cache-control",
                "connection", "content-type", "host", "user-agent", "traceparent", "anthropic-beta",
                "anthropic-version", "openai-beta", "api-version", "x-title", "x-gateway-inference-objective",
                "x-gateway-inference-fairness-id", "x-gateway-model-name-rewrite");
  const std::string lower = lower_case(name);
  return lower.starts_with("x-slo-") || std::ranges::count(names, lower) > 0;
}

// What follows "Bearer " or "Basic ", which a server may echo alone.
std::string_view after_scheme(std::string_view value) {
  const std::string_view scheme = value.substr(0, value.find(' '));
  const bool known = equal_ignoring_case(scheme, "bearer") || equal_ignoring_case(scheme, "basic");
  return known ? trim(value.substr(scheme.size())) : std::string_view{};
}

class Redactor {
 public:
  Redactor(const Node& root, Findings& findings)
      : slo_headers_{root["api.slo_ttft_header"].text, root["api.slo_tpot_header"].text},
        findings_{findings} {}

  std::vector<std::string> secrets;

  void walk(Node& node, const Setting& setting) {
    if (setting.secrecy == Secrecy::whole) {
      hide(node, fmt::format("give it with {}", setting.flag.empty() ? "--" + node.path : setting.flag));
    } else if (setting.secrecy == Secrecy::url) {
      hide_query(node);
      hide_login(node);
    } else if (setting.secrecy == Secrecy::headers) {
      hide_headers(node);
    } else if (setting.secrecy == Secrecy::body_fields) {
      hide_fields(node, remedy_for_entries(node));
    } else {
      for (Node& child : node.children) {
        if (const Setting* declared = setting_of(child, node, setting)) walk(child, *declared);
      }
    }
  }

 private:
  static std::string remedy_for_entries(const Node& map) {
    return fmt::format(R"(give it with --{} '{{"NAME": "VALUE"}}')", map.path);
  }

  // A short value that only may be a secret, such as "prod", is too common a word to blank out of replies.
  void take(const Node& node, std::string_view secret, const std::string& remedy, bool is_certain = true) {
    if (secret == placeholder) {
      findings_.refuse(node, "holds a secret that was left out when this config was saved",
                       remedy + ", or write it here");
    }
    if (!is_certain && secret.size() < 8) return;
    secrets.emplace_back(secret);
    const std::string_view bare = after_scheme(secret);
    if (bare.empty()) return;
    secrets.emplace_back(bare);
    const std::string login = lower_case(secret).starts_with("basic") ? decode_base64(bare).value_or("") : "";
    if (const std::size_t colon = login.find(':'); colon != std::string::npos)
      secrets.push_back(login.substr(colon + 1));
  }

  // A server quotes what it decoded, and in a query a plus sign and a space may stand for each other.
  void take_from_url(const Node& url, const std::string& written, bool is_certain = true) {
    std::string as_form = written;
    std::ranges::replace(as_form, '+', ' ');
    std::string with_plus = percent_decoded(written);
    std::ranges::replace(with_plus, ' ', '+');
    const std::set<std::string> spellings{written, percent_decoded(written), percent_decoded(as_form),
                                          with_plus};
    for (const std::string& spelling : spellings)
      take(url, spelling, fmt::format("give the whole URL with --{}", url.path), is_certain);
  }

  void hide(Node& node, const std::string& remedy, bool is_certain = true) {
    for (Node& child : node.children) hide(child, remedy);
    if (trim(node.text).empty() || node.kind == Node::Kind::boolean) return;
    take(node, trim(node.text), remedy, is_certain);
    node.assign(text_node(std::string{placeholder}));
  }

  void hide_login(Node& url) {
    const std::size_t scheme_end = url.text.find("://");
    const std::size_t end = url.text.rfind('@');
    if (scheme_end == std::string::npos || end == std::string::npos || end <= scheme_end + 3) return;
    const std::size_t start = scheme_end + 3;
    take_from_url(url, url.text.substr(start, end - start));
    url.text.replace(start, end - start, placeholder);
  }

  void hide_query(Node& url) {
    std::string& text = url.text;
    for (std::size_t at = text.find('?'); at != std::string::npos; at = text.find_first_of("?&", at + 1)) {
      const std::size_t end = std::min(text.find_first_of("&,", at + 1), text.size());
      const std::size_t equals = text.find('=', at);
      if (equals == std::string::npos || equals + 1 >= end) continue;
      const std::string name = text.substr(at + 1, equals - at - 1);
      if (is_known_harmless(name)) continue;
      take_from_url(url, text.substr(equals + 1, end - equals - 1), names_credential(name, Secrecy::headers));
      text.replace(equals + 1, end - equals - 1, placeholder);
    }
  }

  void hide_headers(Node& map) {
    for (Node& header : map.children) {
      const bool is_certain = names_credential(header.key, Secrecy::headers) ||
                              !after_scheme(header.text).empty() || header.text == placeholder;
      const bool is_slo = std::ranges::any_of(
          slo_headers_, [&](const std::string& name) { return equal_ignoring_case(name, header.key); });
      if (is_certain || !(is_slo || is_known_harmless(header.key)))
        hide(header, remedy_for_entries(map), is_certain);
    }
  }

  void hide_fields(Node& node, const std::string& remedy) {
    for (Node& child : node.children) {
      if (names_credential(child.key, Secrecy::body_fields) || child.text == placeholder) {
        hide(child, remedy);
      } else if (child.key != "properties") {  // A JSON Schema only describes its "password".
        hide_fields(child, remedy);
      }
    }
  }

  std::array<std::string, 2> slo_headers_;
  Findings& findings_;
};

}  // namespace

bool is_credential_header(std::string_view name) { return names_credential(name, Secrecy::headers); }

bool is_credential_field(std::string_view name) { return names_credential(name, Secrecy::body_fields); }

std::vector<std::string> take_secrets(Node& root, const Setting& schema, Findings& findings) {
  Redactor redactor{root, findings};
  redactor.walk(root, schema);
  return std::move(redactor.secrets);
}

}  // namespace inferometer::config
