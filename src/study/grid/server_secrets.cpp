#include "study/grid/server_secrets.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <string_view>
#include <utility>

#include "base/names.hpp"
#include "base/text.hpp"
#include "config/secrets.hpp"
#include "study/grid/server_command.hpp"
#include "url/url.hpp"

namespace inferometer::study {
namespace {

constexpr std::string_view blanks = " \t\r\n";
constexpr std::string_view field_ends = " \t\r\n\"',]}";

std::string_view until_any(std::string_view text, std::string_view ends) {
  return text.substr(0, text.find_first_of(ends));
}

std::string_view past_any(std::string_view text, std::string_view skipped) {
  return text.substr(std::min(text.find_first_not_of(skipped), text.size()));
}

std::string_view past_scheme(std::string_view value) {
  for (const std::string_view scheme : {"Bearer ", "Basic "}) {
    if (equal_ignoring_case(value.substr(0, scheme.size()), scheme)) return value.substr(scheme.size());
  }
  return value;
}

// A switch, a place where a credential is kept, or a token of the model's.
bool names_setting(std::string_view name) {
  constexpr auto starts = name_list("-allow-", "-enable-", "-disable-", "-no-");
  constexpr auto ends =
      name_list("-file", "-path", "-dir", "-mode", "-type", "-first-token", "-per-token", "-output-token",
                "-eos-token", "-bos-token", "-pad-token", "-stop-token", "-cache-key", "-routing-key");
  std::string plain = '-' + lower_case(past_any(name, "-"));
  std::ranges::replace_if(plain, [](char c) { return c == '_' || c == '.'; }, '-');
  return std::ranges::any_of(starts, [&](std::string_view start) { return plain.starts_with(start); }) ||
         std::ranges::any_of(ends, [&](std::string_view end) { return plain.ends_with(end); });
}

bool names_secret(std::string_view name) {
  return config::is_credential_header(name) && !names_setting(name);
}

// Such as 512, 10ms or <|im_end|>.
bool looks_like_setting(std::string_view value) {
  const std::string_view unit = past_any(value, "-.0123456789");
  return value.starts_with('<') || (value.size() <= 8 && unit.size() < value.size() && unit.size() <= 2);
}

// Takes a quoted text, or else one that runs to any of `ends`, off the front of `rest`.
std::string_view take_value(std::string_view& rest, std::string_view ends) {
  const std::string_view bare = past_any(rest, "\\");
  if (!bare.starts_with('"') && !bare.starts_with('\'')) {
    const std::string_view value = until_any(rest, ends);
    rest.remove_prefix(value.size());
    return value;
  }
  // JSON within a script has a backslash before each quote.
  const std::string_view quote = rest.substr(0, rest.size() - bare.size() + 1);
  rest.remove_prefix(quote.size());
  std::size_t end = 0;
  while (end < rest.size() && !rest.substr(end).starts_with(quote)) end += rest[end] == '\\' ? 2 : 1;
  const std::string_view value = rest.substr(0, end);
  rest.remove_prefix(std::min(end + quote.size(), rest.size()));
  return value;
}

class SecretFinder {
 public:
  struct Found {
    std::size_t word;
    std::string_view text;  // Within that word.
    bool is_certain;
  };

  explicit SecretFinder(std::span<const std::string> command) {
    for (; word_ < command.size(); ++word_) {
      const std::string_view word = command[word_];
      const bool is_script = is_shell_code(command, word_) ||
                             (flag_.empty() && until_any(word, blanks) != word && word.find(" -") != npos);
      if (is_script) {
        read_script(word);
      } else {
        read_argument(word);
      }
      read_assignments(word, is_script);
      read_logins(word);
    }
  }

  std::vector<Found> found;

 private:
  void add(std::string_view name, std::string_view value, bool is_certain) {
    value = past_scheme(value);
    const std::string lower = lower_case(value);
    std::error_code ignored;
    if (value.empty() || lower == "true" || lower == "false" || lower == "null" ||
        (value.starts_with('/') && std::filesystem::exists(value, ignored)))
      return;
    const bool is_named_so = config::is_credential_field(name);
    if (!is_named_so && looks_like_setting(value)) return;
    // Other settings may follow within the value.
    found.push_back({word_, value, is_certain && is_named_so && until_any(value, " ,&") == value});
  }

  void read_argument(std::string_view argument) {
    const bool is_first_value = !flag_.empty() && values_ == 0;
    if (argument.starts_with(is_first_value ? "--" : "-")) {
      flag_ = argument.find('=') == npos && names_secret(argument) ? argument : "";
      values_ = 0;
    } else if (!flag_.empty()) {
      add(flag_, argument, values_++ == 0);
      // vLLM's --api-key takes a list.
      if (flag_.find("key") == npos || !config::is_credential_field(flag_)) flag_ = {};
    }
  }

  void read_script(std::string_view rest) {
    while (!(rest = past_any(rest, " \t\r")).empty()) {
      if (rest.starts_with("\\\n")) {
        rest.remove_prefix(2);
      } else if (rest.find_first_of("\n;&|<>") == 0) {
        flag_ = {};
        rest.remove_prefix(1);
      } else {
        read_argument(take_value(rest, " \t\r\n;&|<>"));
      }
    }
    if (values_ > 0) flag_ = {};
  }

  // NAME=VALUE, NAME: VALUE and "NAME": ["VALUE", ...].
  void read_assignments(std::string_view word, bool is_script) {
    for (std::size_t at = 0; (at = word.find_first_of("=:", at + 1)) != npos;) {
      const std::size_t end = word.find_last_not_of("\\\"' ", at - 1) + 1;
      std::size_t start = end;
      while (start > 0 && (std::isalnum(static_cast<unsigned char>(word[start - 1])) != 0 ||
                           word[start - 1] == '-' || word[start - 1] == '_'))
        --start;
      const std::string_view name = word.substr(start, end - start);
      // "//auth:8000" is a host.
      if (!names_secret(name) || word.substr(0, start).ends_with('/')) continue;
      const bool is_field = word[at] == ':';
      const std::string_view rest = past_scheme(past_any(word.substr(at + 1), is_field ? blanks : ""));
      const std::string_view ends = is_field ? field_ends : " \t\r\n\"';&";
      read_values(name, rest, start == 0 && !is_script ? "" : ends);
    }
  }

  void read_values(std::string_view name, std::string_view rest, std::string_view ends) {
    if (!rest.starts_with('[')) {
      if (!rest.starts_with('{')) add(name, take_value(rest, ends), true);
      return;
    }
    while (rest.starts_with('[') || rest.starts_with(',')) {
      rest = past_any(rest.substr(1), blanks);
      add(name, take_value(rest, field_ends), true);
      rest = past_any(rest, blanks);
    }
  }

  void read_logins(std::string_view word) {
    for (std::size_t at = 0; (at = word.find("://", at + 1)) != npos;) {
      const std::string_view authority = until_any(word.substr(at + 3), "/ \t\r\n\"");
      if (authority.find('@') == npos) continue;
      const std::string_view login = authority.substr(0, authority.rfind('@'));
      // A name without a password may be a token.
      const std::size_t colon = login.find(':');
      add("password", colon == npos ? login : login.substr(colon + 1), colon != npos);
    }
  }

  std::size_t word_ = 0;
  std::string_view flag_;  // Whose values are secret.
  std::size_t values_ = 0;
};

}  // namespace

std::vector<std::string> secrets_of_command(std::span<const std::string> command) {
  std::vector<std::string> secrets;
  for (const SecretFinder::Found& one : SecretFinder{command}.found) {
    for (const std::string& spelling : {std::string{one.text}, percent_decoded(one.text)}) {
      if (std::ranges::count(secrets, spelling) == 0) secrets.push_back(spelling);
    }
  }
  return secrets;
}

std::vector<std::string> secrets_of_environment() {
  std::vector<std::string> secrets;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    for (std::string& secret : secrets_of_command(std::vector<std::string>{*variable}))
      secrets.push_back(std::move(secret));
  }
  return secrets;
}

std::vector<std::string> without_credentials(std::span<const std::string> command) {
  std::vector<std::string> words{command.begin(), command.end()};
  // No argument holds a null, so it marks what goes, however the finds overlap.
  for (const auto& [word, text, is_certain] : SecretFinder{command}.found) {
    const auto at = static_cast<std::size_t>(text.data() - command[word].data());
    if (is_certain) words[word].replace(at, text.size(), text.size(), '\0');
  }
  for (std::string& word : words) {
    for (std::size_t at = 0; (at = word.find('\0')) != npos;)
      word.replace(at, word.find_first_not_of('\0', at) - at, "[redacted]");
  }
  return words;
}

}  // namespace inferometer::study
