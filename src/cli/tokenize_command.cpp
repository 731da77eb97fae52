#include <fmt/core.h>
#include <simdjson.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <utility>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/json_text.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "cli/commands.hpp"
#include "inferometer/tokenizer.hpp"
#include "json/value.hpp"
#include "run/model_files.hpp"

namespace inferometer::cli {
namespace {

constexpr std::size_t max_line_size = std::size_t{60} << 20U;

// Prints a line of output for each line of a file.
class LineFilter {
 public:
  using Convert = std::function<void(std::string& out, std::string_view line)>;

  LineFilter(const std::string& path, Convert convert)
      : name_{path == "-" ? "standard input" : path}, convert_{std::move(convert)} {
    if (path != "-") file_.emplace(path);
  }

  void run() {
    try {
      std::array<char, 65536> block{};
      while (const std::size_t size = read(block)) {
        consume({block.data(), size});
        print(std::exchange(out_, {}));
      }
      if (!line_.empty()) finish_line();
    } catch (const Error&) {
      print(out_);
      throw;
    }
    print(out_);
  }

 private:
  // Opening /dev/stdin instead would fail when it is a socket.
  std::size_t read(std::span<char> block) {
    if (file_) return file_->read(block.data(), block.size());
    const ssize_t size = ::read(STDIN_FILENO, block.data(), block.size());
    if (size < 0) throw Error{fmt::format("cannot read standard input: {}", describe_errno(errno))};
    return static_cast<std::size_t>(size);
  }

  void consume(std::string_view block) {
    for (auto end = block.find('\n'); end != std::string_view::npos; end = block.find('\n')) {
      line_ += block.substr(0, end);
      finish_line();
      block.remove_prefix(end + 1);
    }
    line_ += block;
    if (line_.size() > max_line_size)
      throw Error{Diagnostic{name_, number_, "the line is longer than 60 MiB"}};
  }

  void finish_line() {
    if (number_ == 1 && line_.starts_with("\xEF\xBB\xBF")) line_.erase(0, 3);
    try {
      if (!trim(line_).empty()) convert_(out_, trim(line_));
    } catch (const Error& error) {
      const Diagnostic& cause = error.diagnostics().front();
      throw Error{Diagnostic{name_, number_, cause.problem, cause.hint}};
    }
    line_.clear();
    ++number_;
  }

  std::optional<InputFile> file_;
  std::string name_;
  Convert convert_;
  std::string line_, out_;
  std::uint64_t number_ = 1;
};

// The result lasts until the parser's next use.
std::string_view read_text(std::string_view line, simdjson::dom::parser& parser) {
  std::string_view text;
  if (line.starts_with('"') && parser.parse(line.data(), line.size()).get(text) == simdjson::SUCCESS)
    return text;
  if (!is_valid_utf8(line) || line.find('\0') != std::string_view::npos)
    throw Error{"the line is not UTF-8 text", "save the file as UTF-8"};
  throw Error{fmt::format("expected a JSON string, found {}", excerpt(line, 40)),
              R"(write each text in double quotes on one line, such as "Hello\nworld")"};
}

std::vector<TokenId> read_ids(std::string_view line, std::size_t vocabulary_size) {
  const bool flat = line.starts_with('[') && line.find_first_of("[{", 1) == std::string_view::npos;
  const auto list = flat ? json::try_parse(line, {.max_values = SIZE_MAX, .as_written = true}) : std::nullopt;
  if (!list) throw Error{fmt::format("expected a JSON array of ids, found {}", excerpt(line, 40))};
  std::vector<TokenId> ids;
  for (const json::Value& item : list->children) {
    const auto id = parse_number<TokenId>(item.text);
    if (!id || !item.is_number() || *id >= vocabulary_size)
      throw Error{
          fmt::format("{} is not an id from 0 to {}", excerpt(item.compact(), 40), vocabulary_size - 1)};
    ids.push_back(*id);
  }
  return ids;
}

void append_ids(std::string& out, const std::vector<TokenId>& ids) {
  constexpr std::size_t longest = 11;  // With its comma.
  const std::size_t start = out.size();
  out.resize(start + 2 + longest * ids.size());
  char* at = &out[start];
  *at++ = '[';
  for (const TokenId id : ids) {
    at = std::to_chars(at, at + longest, id).ptr;
    *at++ = ',';
  }
  if (!ids.empty()) --at;
  *at++ = ']';
  out.resize(static_cast<std::size_t>(at - out.data()));
}

}  // namespace

int tokenize_command(const Arguments& arguments) {
  std::string name;
  std::string path;
  bool decode = false;
  Options options{"tokenize", "Prints the token ids of each text, with special tokens, as a JSON array."};
  options.add("--tokenizer", "NAME", "A Hugging Face model id, a folder, or a tokenizer.json.", name)
      .is_required = true;
  options.add("--jsonl", "FILE", "A JSON string on each line; - reads standard input.", path).is_required =
      true;
  options.add_switch("--decode", "The reverse: read arrays of ids and print their texts.", decode);
  if (!options.parse(arguments)) return exit_ok;

  const Tokenizer tokenizer = run::load_tokenizer({.name = name});
  simdjson::dom::parser parser;
  LineFilter{path,
             [&](std::string& out, std::string_view line) {
               if (decode)
                 append_json_string(out, tokenizer.decode(read_ids(line, tokenizer.vocabulary_size()),
                                                          SpecialTokens::include));
               else
                 append_ids(out, tokenizer.encode(read_text(line, parser), SpecialTokens::include));
               out += '\n';
             }}
      .run();
  return exit_ok;
}

}  // namespace inferometer::cli
