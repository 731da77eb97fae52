#include "config/secrets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "config/check.hpp"
#include "core/text.hpp"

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

// What follows "Bearer " or "Basic ", which a server may echo alone.
std::string_view after_scheme(std::string_view value) {
  const std::string_view scheme = value.substr(0, value.find(' '));
  const bool known = equal_ignoring_case(scheme, "bearer") || equal_ignoring_case(scheme, "basic");
  return known ? trim(value.substr(scheme.size())) : std::string_view{};
}

class Redactor {
 public:
  explicit Redactor(Findings& findings) : findings_{findings} {}

  std::vector<std::string> secrets;

  void walk(Node& node, const Setting& setting) {
    if (setting.secrecy == Secrecy::whole) {
      hide(node, fmt::format("give it with {}", setting.flag.empty() ? "--" + node.path : setting.flag));
    } else if (setting.secrecy == Secrecy::url) {
      hide_login(node);
    } else if (setting.secrecy != Secrecy::none) {
      hide_entries(node, setting.secrecy,
                   fmt::format(R"(give it with --{} '{{"NAME": "VALUE"}}')", node.path));
    } else {
      for (Node& child : node.children) {
        if (const Setting* declared = setting_of(child, node, setting)) walk(child, *declared);
      }
    }
  }

 private:
  void take(const Node& node, std::string_view secret, const std::string& remedy) {
    if (secret == placeholder) {
      findings_.refuse(node, "holds a secret that was left out when this config was saved",
                       remedy + ", or write it here");
    }
    secrets.emplace_back(secret);
    if (!after_scheme(secret).empty()) secrets.emplace_back(after_scheme(secret));
  }

  void hide(Node& node, const std::string& remedy) {
    for (Node& child : node.children) hide(child, remedy);
    if (trim(node.text).empty() || node.kind == Node::Kind::boolean) return;
    take(node, trim(node.text), remedy);
    node.assign(text_node(std::string{placeholder}));
  }

  void hide_login(Node& url) {
    const std::size_t scheme_end = url.text.find("://");
    const std::size_t end = url.text.rfind('@');
    if (scheme_end == std::string::npos || end == std::string::npos || end <= scheme_end + 3) return;
    const std::size_t start = scheme_end + 3;
    take(url, url.text.substr(start, end - start), fmt::format("give the whole URL with --{}", url.path));
    url.text.replace(start, end - start, placeholder);
  }

  void hide_entries(Node& node, Secrecy place, const std::string& remedy) {
    for (Node& child : node.children) {
      const bool has_scheme = place == Secrecy::headers && !after_scheme(child.text).empty();
      if (names_credential(child.key, place) || has_scheme || child.text == placeholder) {
        hide(child, remedy);
      } else if (child.key != "properties") {  // A JSON Schema only describes its "password".
        hide_entries(child, place, remedy);
      }
    }
  }

  Findings& findings_;
};

}  // namespace

std::vector<std::string> take_secrets(Node& root, const Setting& schema, Findings& findings) {
  Redactor redactor{findings};
  redactor.walk(root, schema);
  return std::move(redactor.secrets);
}

}  // namespace inferometer::config
