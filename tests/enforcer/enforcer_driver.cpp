// Lets the end-to-end tests use the enforcer. Each line of standard input is a JSON array
// of a command and its arguments. Each answer is a line of JSON, with "value" or "refused".

#include <iostream>
#include <nlohmann/json.hpp>

#include "base/file.hpp"
#include "enforcer/walks.hpp"

namespace {

using namespace inferometer;
using nlohmann::json;

JsonOptions options_of(const json& given) {
  JsonOptions options;
  options.max_whitespace = given.value("max_whitespace", options.max_whitespace);
  options.max_array_length = given.value("max_array_length", options.max_array_length);
  options.required_keys_first = given.value("required_keys_first", false);
  options.open_properties = given.value("open_properties", false);
  return options;
}

class Driver {
 public:
  json run(const json& words) {
    const std::string command = words.at(0);
    if (command == "walk") return walk(vocabulary_, *matcher_, words.at(1), Rng{words.at(2).get<Seed>()});
    if (command == "accepts") return accepts(words.at(1), Rng{words.at(2).get<Seed>()});
    if (command == "advance") return advance(words.at(1));
    const std::string argument = words.at(1);
    const std::filesystem::path folder = argument;
    if (command == "index") {
      vocabulary_.index = TokenIndex{Tokenizer::from_file(argument), {words.at(2).get<TokenId>()}};
    } else if (command == "schema" || command == "regex") {
      matcher_.reset();
      constraint_ = command == "regex" ? Constraint::regex(argument)
                                       : Constraint::json_schema(argument, options_of(words.at(2)));
      matcher_.emplace(vocabulary_.index, *constraint_);
    } else if (command == "save") {
      replace_file(folder / "index", vocabulary_.index.save());
      replace_file(folder / "constraint", constraint_->save());
      replace_file(folder / "matcher", matcher_->save());
    } else {
      constexpr std::size_t limit = std::size_t{1} << 30U;
      vocabulary_.index = TokenIndex::load(read_file(folder / "index", limit));
      constraint_ = Constraint::load(read_file(folder / "constraint", limit));
      matcher_ = Matcher::load(vocabulary_.index, *constraint_, read_file(folder / "matcher", limit));
    }
    return nullptr;
  }

 private:
  // Under a random tokenization, going by the masks alone.
  bool accepts(const std::string& text, Rng rng) const {
    Matcher matcher = *matcher_;
    for (std::string_view rest = text;;) {
      std::vector<TokenId> fitting;
      for (TokenId id = 0; id < vocabulary_.tokens.size(); ++id) {
        if (id == vocabulary_.end ? rest.empty() : rest.starts_with(vocabulary_.tokens[id]))
          fitting.push_back(id);
      }
      const TokenId id = fitting[rng.below(fitting.size())];
      if (!std::ranges::binary_search(vocabulary_.allowed(matcher), id)) return false;
      require(matcher.accept(id), "a token of the mask is refused");
      if (id == vocabulary_.end) return true;
      rest.remove_prefix(vocabulary_.tokens[id].size());
    }
  }

  // The mask before each token.
  std::vector<std::vector<std::uint32_t>> advance(const std::vector<TokenId>& tokens) {
    std::vector<std::vector<std::uint32_t>> masks;
    for (const TokenId id : tokens) {
      matcher_->fill_mask(masks.emplace_back(vocabulary_.index.mask_words()));
      require(matcher_->accept(id), "a token is refused");
    }
    return masks;
  }

  TestVocabulary vocabulary_ = awkward_vocabulary();  // "walk" and "accepts" work only with this one.
  std::optional<Constraint> constraint_;
  std::optional<Matcher> matcher_;
};

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): a broken promise should end the test.
int main() {
  Driver driver;
  for (std::string line; std::getline(std::cin, line);) {
    json answer;
    try {
      answer["value"] = driver.run(json::parse(line));
    } catch (const std::runtime_error& error) {
      answer = {{"refused", error.what()}};
    }
    std::cout << answer << '\n' << std::flush;
  }
}
