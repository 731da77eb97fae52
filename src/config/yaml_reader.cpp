#include "config/yaml_reader.hpp"

#include <fmt/core.h>
#include <yaml-cpp/anchor.h>
#include <yaml-cpp/emitterstyle.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <utility>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "base/yaml_escapes.hpp"
#include "config/scalar.hpp"
#include "config/source_text.hpp"

namespace inferometer::config {
namespace {

using Kind = Node::Kind;

constexpr std::size_t max_depth = 100;
constexpr std::size_t max_values = 200'000;
constexpr std::size_t max_keys = 10'000;
constexpr std::size_t max_key_bytes = 250;
constexpr std::string_view standard_tag = "tag:yaml.org,2002:";
constexpr std::string_view stage_tag = "tag:yaml.org,2002:python/object:inference_perf.";

Origin at_line(Origin source, std::uint64_t line) {
  if (!source.is_flag) source.line = line;
  return source;
}

[[noreturn]] void fail(const Origin& origin, std::string problem, std::string hint = {}) {
  Diagnostic diagnostic = origin.diagnostic(std::move(problem), std::move(hint));
  if (origin.is_flag) throw UsageError{std::move(diagnostic)};
  throw Error{std::move(diagnostic)};
}

// Word processors and web pages put these in, and YAML would take them as part of the value.
void refuse_typography(const Node& plain) {
  for (const std::string_view quote : {"\u201C", "\u201D", "\u201E", "\u2018", "\u2019"}) {
    if (plain.text.starts_with(quote))
      fail(plain.origin, "found a curly quote", "use straight quotes: \" or '");
  }
  for (const std::string_view space : {"\u00A0", "\u200B", "\u202F", "\u3000", "\uFEFF"}) {
    if (plain.text.starts_with(space) || plain.text.ends_with(space) ||
        plain.text.find(std::string{":"}.append(space)) != std::string::npos) {
      fail(plain.origin, "found a no-break or invisible space", "retype the line with ordinary spaces");
    }
  }
}

Kind kind_of_scalar(const Node& node, std::string_view tag) {
  if (tag == "?") {
    refuse_typography(node);
    return kind_of_plain(node.text);
  }
  if (tag == "!") return Kind::text;
  if (tag.starts_with(standard_tag)) {
    const std::string_view name = tag.substr(standard_tag.size());
    const Kind kind = kind_of_plain(node.text);
    if (name == "str") return Kind::text;
    if (name == "float" && (kind == Kind::integer || kind == Kind::real)) return Kind::real;
    if ((name == "int" && kind == Kind::integer) || (name == "bool" && kind == Kind::boolean) ||
        (name == "null" && kind == Kind::null)) {
      return kind;
    }
  }
  fail(node.origin, "found a YAML tag that cannot be read", "put a value that starts with ! in quotes");
}

// Builds the tree from the parser's events, since yaml-cpp's own tree allows cycles and has no limits.
class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(Origin source, bool is_utf8, Findings& findings)
      : source_{std::move(source)}, is_utf8_{is_utf8}, findings_{findings} {}

  Node take_root() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(start(mark, Kind::null), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Node node = start(mark, Kind::text);
    node.text = is_utf8_ ? with_escapes_in_utf8(value) : value;
    if (!is_valid_utf8(node.text))
      fail(node.origin, "found text that is not UTF-8", "save the file as UTF-8");
    node.kind = kind_of_scalar(node, tag);
    if (!node.is_set()) node.text.clear();
    if (!open_.empty() && !open_.back().key) open_.back().merging = tag == "?" && value == "<<";
    add(std::move(node), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) fail(origin_of(mark), "an alias is inside the block that it names");
    charge(found->second, open_.size(), origin_of(mark));
    add(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(start(mark, Kind::list), tag, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(start(mark, Kind::map), tag, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Collection {
    Node node;
    YAML::anchor_t anchor;
    bool is_python_object;
    std::optional<Node> key;  // Read, and waiting for its value.
    bool merging = false;     // That key is `<<`.
    std::vector<Node> merged;
  };

  Origin origin_of(const YAML::Mark& mark) const { return at_line(source_, mark.line + 1); }

  Node start(const YAML::Mark& mark, Kind kind) {
    Node node{.kind = kind, .origin = origin_of(mark)};
    charge(node, open_.size(), node.origin);
    return node;
  }

  // Counts a value, or a copy of one, against the limits.
  void charge(const Node& node, std::size_t depth, const Origin& where) {
    if (depth > max_depth) fail(where, fmt::format("nesting is deeper than the limit of {}", max_depth));
    bytes_ += node.text.size() + node.key.size();
    if (++values_ > max_values || bytes_ > 4 * max_config_bytes) {
      fail(where,
           fmt::format("with its aliases expanded, the config is over the limit of {} values or {} bytes",
                       with_commas(max_values), with_commas(4 * max_config_bytes)));
    }
    for (const Node& child : node.children) charge(child, depth + 1, where);
  }

  void open(Node node, std::string_view tag, YAML::anchor_t anchor) {
    const bool is_python_object = tag.starts_with(stage_tag);
    const std::string_view name = tag.starts_with(standard_tag) ? tag.substr(standard_tag.size()) : tag;
    if (!is_python_object && !name.empty() && name != "?" && name != "!" && name != "map" && name != "seq" &&
        name != "set") {
      fail(node.origin, fmt::format("the YAML tag \"{}\" cannot be read", excerpt(name, 60)), "remove it");
    }
    open_.push_back({.node = std::move(node), .anchor = anchor, .is_python_object = is_python_object});
  }

  void close() {
    Collection done = std::move(open_.back());
    open_.pop_back();
    // A map's own keys win, then those of the earliest merged map.
    for (Node& other : done.merged) {
      if (!other.is_map()) fail(other.origin, "<< takes a block or a list of blocks");
      for (Node& child : other.children) {
        if (!done.node.find(child.key)) put(done.node, std::move(child));
      }
    }
    if (done.is_python_object && done.node["__dict__"].is_map()) done.node.assign(done.node["__dict__"]);
    add(std::move(done.node), done.anchor);
  }

  void add(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      charge(node, 0, node.origin);
      anchors_[anchor] = node;
    }
    if (open_.empty()) {
      root_ = std::move(node);
    } else if (!open_.back().node.is_map()) {
      open_.back().node.children.push_back(std::move(node));
    } else if (open_.back().key) {
      add_value(open_.back(), std::move(node));
    } else if ((node.is_set() && !node.is_scalar()) || node.text.size() > max_key_bytes) {
      fail(node.origin, fmt::format("a key must be text of at most {} bytes", max_key_bytes),
           "put a value that starts with { in quotes, and fill in any {{ template }}");
    } else {
      open_.back().key = std::move(node);
    }
  }

  void add_value(Collection& map, Node value) {
    const Node key = *std::exchange(map.key, std::nullopt);
    if (std::exchange(map.merging, false)) {
      if (value.kind != Kind::list) value = {.children = {value}};
      std::ranges::move(value.children, std::back_inserter(map.merged));
      return;
    }
    value.key = key.is_set() ? key.text : "null";
    value.origin = key.origin;
    if (map.node.find(value.key)) {
      (findings_.refuses_unused ? findings_.errors : findings_.warnings)
          .push_back(key.origin.diagnostic(fmt::format(
              "the key \"{}\" is repeated, and only this last value counts", shown_key(value.key))));
    }
    put(map.node, std::move(value));
  }

  static void put(Node& map, Node child) {
    if (map.children.size() == max_keys) {
      fail(map.origin, fmt::format("a block is over the limit of {} keys", with_commas(max_keys)));
    }
    map.put(std::move(child));
  }

  Origin source_;
  bool is_utf8_;
  Findings& findings_;
  Node root_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  std::size_t values_ = 0, bytes_ = 0;
};

// yaml-cpp passes over these, or stops at them as if the file had ended.
void refuse_stray_characters(const std::string& text, const Origin& source) {
  const bool is_json = looks_like_json(text);
  std::istringstream lines{text};
  std::string line;
  for (std::uint64_t number = 1; std::getline(lines, line); ++number) {
    if (std::ranges::any_of(line, [](unsigned char c) { return c < ' ' && c != '\t'; })) {
      fail(at_line(source, number), "found a control character", "a config is YAML or JSON text");
    }
    if (line.starts_with("```")) fail(at_line(source, number), "found a Markdown fence", "remove this line");
    if (line.starts_with("//"))
      fail(at_line(source, number), "found a // comment", "a comment starts with #");
    if (!is_json && line.starts_with('\t') && !trim(line).empty() && !trim(line).starts_with('#')) {
      fail(at_line(source, number), "this line is indented with a tab", "YAML is indented with spaces");
    }
  }
}

}  // namespace

Node read_yaml(std::string_view bytes, const Origin& source, Findings& findings) {
  const std::string text = yaml_text(bytes);
  refuse_stray_characters(text, source);
  // yaml-cpp misses an unclosed quote unless the last line has something on it.
  std::istringstream stream{text + (text.ends_with('\n') ? "#" : "\n#")};
  try {
    YAML::Parser parser{stream};
    const bool is_utf8 = is_valid_utf8(text);
    TreeBuilder first{source, is_utf8, findings};
    TreeBuilder rest{source, is_utf8, findings};
    parser.HandleNextDocument(first);
    // A closing "---" is harmless. yaml-cpp reads a stray comma as empty documents without end.
    for (int extra = 0; parser.HandleNextDocument(rest); ++extra) {
      if (const Node next = rest.take_root(); next.is_set() || extra > 0) {
        fail(next.origin, "found more after the end of the config",
             "check the indentation and brackets; a file holds one YAML document");
      }
    }
    return first.take_root();
  } catch (const YAML::Exception& error) {
    const auto last_line = std::ranges::count(text, '\n') + (text.ends_with('\n') ? 0 : 1);
    fail(at_line(source, std::min<std::int64_t>(error.mark.line + 1, last_line)),
         "not valid YAML or JSON: " +
             (error.msg == YAML::ErrorMsg::EOF_IN_SCALAR ? "a quote is never closed" : error.msg),
         text.find("\u00A0") == std::string::npos
             ? "check the indentation, quotes and brackets up to here"
             : "the text has no-break spaces, which YAML does not count as spaces");
  }
}

}  // namespace inferometer::config
